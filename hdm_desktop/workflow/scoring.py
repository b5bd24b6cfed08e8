"""Running the active model on cases."""

import time
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from hdm_desktop.decide.arrays import Floats, log
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.progress import Progress, quietly
from hdm_desktop.domain.records import ImageFile, ModelKind
from hdm_desktop.domain.words import count
from hdm_desktop.models.messages import Occlude, Score
from hdm_desktop.models.worker import Worker
from hdm_desktop.store import answers, cases, outputs
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow import modelling, reading, upkeep
from hdm_desktop.workflow.backlog import Backlog
from hdm_desktop.workflow.project import Project, persistently
from hdm_desktop.workflow.state import State

GRID = 6
WAIT_SECONDS = 0.5


@dataclass
class Scoring:
    scored: int = 0
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"Scored {count(self.scored, 'case')}" + (
            f"; {len(self.notes):,} failed." if self.notes else "."
        )


def score(
    project: Project, worker: Worker, progress: Progress = quietly, only: list[int] | None = None
) -> Scoring:
    """Run the active model on the cases that lack its output, giving way to any other request.

    Each batch is kept as it comes, so a run that is stopped resumes. Computers on one server share the work.
    """
    project.need_lead()
    key, question = modelling.active_scorer(project)
    with project.reading() as tx:
        waiting = _waiting(tx, key, only) if question else {}
    result, total = Scoring(), len(waiting)
    leased = project.shared and only is None  # someone is waiting for those, whoever else holds them
    with closing(Backlog(project, key, waiting, leased)) as backlog:
        while waiting and question:
            progress("Scoring", total - len(waiting), total)
            if not (share := persistently(backlog.take)):
                time.sleep(
                    WAIT_SECONDS if waiting else 0
                )  # the rest is with other computers, which may yet fail
                continue
            with closing(worker.ask(Score(question, share))) as replies:
                for reply in replies:
                    persistently(partial(backlog.keep, reply))
                    result.scored += len(reply.outputs.keys() - waiting.keys())
                    result.notes += [
                        f"Not scored: {share[case].path}: {why}." for case, why in reply.failures.items()
                    ]
                    progress("Scoring", total - len(waiting), total)
                    if worker.wanted:
                        break
    if result.scored and only is None:
        upkeep.recheck_references(project)
    return result


def is_due(project: Project) -> bool:
    """Whether a model that runs here has images to score, or may now be asked other things."""
    with project.reading() as tx:
        state = State(project, tx)
        if (
            (model := state.model("scorer")) is None
            or model.kind is ModelKind.TABLE
            or project.package_of
            or not project.lead
        ):
            return False
        return model.kind is not ModelKind.ENCODER or bool(_waiting(tx, state.settings["scorer"], None))


def _waiting(tx: Tx, model: int, only: list[int] | None) -> dict[int, ImageFile]:
    """First the cases that queues start with and that calibration needs."""
    done = outputs.scored_cases(tx, model, only)
    waiting = {
        row.case: row.file for row in cases.load_images(tx, only) if row.scored and row.case not in done
    }
    first = (
        [*cases.audit_keys(tx), *(row.case for row in answers.load_references(tx))]
        if len(waiting) > 1
        else []
    )
    return {key: waiting[key] for key in first if key in waiting} | waiting


def evidence(project: Project, worker: Worker, key: int, progress: Progress = quietly) -> dict[str, Floats]:
    """For each label, how far the log-odds fall when each square of a grid over the image is blurred out."""
    reading.reveal(project, key)
    question, images = modelling.active_scorer(project)[1], reading.case_images(project, key)
    with project.reading() as tx:
        fit = State(project, tx).fit
    if not (question and images and (fit or question.labels)):
        raise HdmError("A heat map needs an image, and a model that runs here and gives scores.")
    vectors: list[Floats] = []
    with closing(worker.ask(Occlude(question, images[0], GRID))) as replies:
        for reply in replies:
            vectors += reply
            progress("Mapping the evidence", len(vectors), GRID**2 + 1)
    found = np.array(vectors, float)
    p = (
        fit.calibration.predict(project.task, found).probabilities
        if fit
        else found[:, : len(question.labels)]
    )
    odds = log(p) - log(1 - p)
    return dict(zip(project.task.labels, (odds[0] - odds[1:]).T.reshape(-1, GRID, GRID), strict=True))
