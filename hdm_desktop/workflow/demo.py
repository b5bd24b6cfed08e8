"""The demo: phantoms, a simulated team, and real models."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hdm_desktop.domain import draws
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.progress import Progress, quietly
from hdm_desktop.domain.task import Kind, Task
from hdm_desktop.domain.worklist import Status
from hdm_desktop.exchange.sheets import write_sheet
from hdm_desktop.imaging.phantom.chest import FINDINGS, draw_chest
from hdm_desktop.models.catalogue import DEMO_VLM
from hdm_desktop.workflow import (
    advising,
    calibrating,
    importing_images,
    importing_tables,
    modelling,
    opening,
    queues,
    scoring,
    team,
)
from hdm_desktop.workflow.project import STORE_FILE, Project
from hdm_desktop.workflow.threads import in_threads

CASES, REFERENCED, PREVALENCE = 200, 0.8, 0.22
TASK = Task(
    "Demo: chest phantoms", Kind.MULTI, FINDINGS, ("Pneumothorax",), audit=0.12, subject="chest radiograph"
)
SPECIALITIES = {
    "Sim Cardiac": ("Cardiomegaly", "Support Devices"),
    "Sim Lung": ("Consolidation", "Lung Lesion"),
    "Sim Pleura": ("Pleural Effusion", "Pneumothorax"),
    "Sim Trainee": (),
}


@dataclass(frozen=True)
class Recipe:
    cases: int = CASES
    scorer: str = "dinov2-small"
    guide: str = DEMO_VLM


def open_demo(folder: Path) -> Project:
    """The demo project in this folder, made empty if need be. It takes no time; `fill` does."""
    if not opening.is_project(folder):
        if folder.exists() and any(not path.name.startswith(f"{STORE_FILE}.") for path in folder.iterdir()):
            raise HdmError(f"{folder} is not empty. Give the demo a folder of its own.")
        opening.set_options(project := opening.create(folder, TASK, synthetic=True), switching=True)
        return project
    if not (project := opening.open_project(folder)).synthetic:
        raise HdmError(f"{folder} is a real project. Give the demo a folder of its own.")
    return project


def fill(
    project: Project, worker: modelling.Worker, progress: Progress = quietly, recipe: Recipe | None = None
) -> None:
    """Do whatever is still missing, so that an interrupted demo picks up where it was."""
    recipe, models = recipe or Recipe(), modelling.models(project)
    worker.start()
    if not (project.folder / "reads.csv").exists():
        _invent(project.folder, recipe.cases, progress)
    if models.scorer is None:
        importing_images.import_images(project, [project.folder / "phantoms"], progress=progress)
        team.add_readers(project, SPECIALITIES, simulated=True)
        importing_tables.import_references(project, [project.folder / "references.csv"])
        importing_tables.import_reads(project, [project.folder / "reads.csv"])
        progress("Fetching the image model", 0, 0)
        modelling.choose_model(project, recipe.scorer)
    scoring.score(project, worker, progress)
    calibrating.keep_current(project, progress)
    if models.guide is None:
        progress("Fetching the guidance model", 0, 0)
        modelling.choose_model(project, recipe.guide, guidance=True)


def showpiece(project: Project) -> list[int]:
    """The queue's cases that open with findings flagged, rather than blind."""
    entries = [entry for entry in queues.list_cases(project).entries if entry.status is not Status.BLIND]
    found = advising.advise(project, [entry.name for entry in entries]) if entries else ()
    return [entry.key for entry, advice in zip(entries, found, strict=True) if advice.flagged]


def _invent(folder: Path, cases: int, progress: Progress) -> None:
    """Draw the phantoms. The team has read those with references, and two of them each of half the rest."""
    from hdm_desktop.imaging.phantom.writer import write_phantom  # pydicom is slow to import

    (folder / "phantoms").mkdir(exist_ok=True)
    rng, readers = np.random.default_rng(0), list(SPECIALITIES)
    references: list[list[object]] = [["case", *FINDINGS]]
    reads: list[list[object]] = [["case", "reader", *FINDINGS]]
    plans = [{f: rng.uniform(0.15, 1) for f in FINDINGS if rng.random() < PREVALENCE} for _ in range(cases)]

    def draw(number: int) -> str:
        name = f"phantom-{number + 1:03}"
        write_phantom(
            folder / "phantoms" / f"{name}.dcm", draw_chest(np.random.default_rng(number), plans[number])
        )
        return name

    names = in_threads(draw, range(cases), "Drawing phantoms", progress)
    for number, (name, planted) in enumerate(zip(names, plans, strict=True)):
        referenced = number >= round(cases * (1 - REFERENCED))
        if referenced:
            references.append([name, *(int(label in planted) for label in FINDINGS)])
        for reader in readers if referenced else readers[number // 4 % 3 :][: 2 * (number % 2)]:
            reads.append([name, reader, *_simulate(rng, reader, planted)])
        if not referenced and number % 2 and draws.draw(TASK.seed, "audit", name) < TASK.audit:
            reads[-1][2] = int(
                not reads[-2][2]
            )  # two readers differ on an audit case, so there is one to adjudicate
    write_sheet(folder / "references.csv", references, ",")
    write_sheet(folder / "reads.csv", reads, ",")


def _simulate(rng: np.random.Generator, reader: str, planted: Mapping[str, float]) -> list[int]:
    """Subtle findings are missed more often, and least often by their specialist."""
    ticks = []
    for label in FINDINGS:
        lapse = 0.15 if label in SPECIALITIES[reader] else 0.6 if SPECIALITIES[reader] else 0.9
        chance = 1 - lapse * (1.05 - planted[label]) if label in planted else 0.07 * lapse
        ticks.append(int(rng.random() < chance))
    return ticks
