"""Simulated chest projects of any size: scores for every case, six reads of most, and some references."""

from pathlib import Path

import numpy as np
from PIL import Image

from hdm_desktop.domain.layout import Layout
from hdm_desktop.exchange.sheets import write_sheet
from hdm_desktop.store import cases as stored_cases
from hdm_desktop.store import derived
from hdm_desktop.workflow import calibrating, importing_tables, opening
from hdm_desktop.workflow.importing_images import import_images
from hdm_desktop.workflow.project import Project

READERS, READS_A_CASE, UNREAD, REFERENCED, FEWEST_REFERENCES = 100, 6.25, 0.2, 0.05, 80


def write_tables(folder: Path, cases: int, readers: int = READERS) -> None:
    rng, labels = np.random.default_rng(0), opening.find_task("chest").labels
    truth, names = (
        rng.random((cases, len(labels))) < 0.1,
        np.array([f"c{number:06}" for number in rng.permutation(cases)]),
    )
    scores = 1 / (1 + np.exp(1.5 - 2.5 * truth + rng.standard_normal(truth.shape)))
    read = np.arange(round(cases * (1 - UNREAD) * READS_A_CASE))
    case, turn = read % round(cases * (1 - UNREAD)), read // round(cases * (1 - UNREAD))
    reader = (rng.integers(readers, size=cases)[case] + 13 * turn) % readers
    ticks = truth[case] ^ (
        rng.random((len(case), len(labels))) < rng.uniform(0.01, 0.08, readers)[reader, None]
    )
    tables = {
        "scores": (["case"], zip(names.tolist(), *scores.round(4).T.tolist(), strict=True)),
        "references": (
            ["case"],
            list(zip(names.tolist(), *truth.astype(int).T.tolist(), strict=True))[
                : max(round(cases * REFERENCED), FEWEST_REFERENCES)
            ],
        ),
        "reads": (
            ["case", "reader"],
            zip(names[case].tolist(), [f"r{r}" for r in reader], *ticks.astype(int).T.tolist(), strict=True),
        ),
    }
    for name, (first, rows) in tables.items():
        write_sheet(folder / f"{name}.csv", [[*first, *labels], *rows], ",")


def build(folder: Path, cases: int, readers: int = READERS) -> Project:
    """Calibrated. Its tables lie beside it."""
    project = opening.create(folder, opening.find_task("chest"))
    write_tables(folder.parent, cases, readers)
    for what in ("scores", "references", "reads"):
        importing_tables.import_table(project, what, [folder.parent / f"{what}.csv"], Layout())
    calibrating.calibrate(project)
    return project


def picture_open_cases(project: Project, folder: Path) -> None:
    """A tiny image for each, since a case without one is in nobody's queue."""
    with project.reading() as tx:
        waiting = stored_cases.load(tx, derived.open_cases(tx))
    folder.mkdir()
    for case in waiting:
        Image.frombytes("L", (4, 4), case.key.to_bytes(16)).save(folder / f"{case.name}.png")
    import_images(project, [folder])
