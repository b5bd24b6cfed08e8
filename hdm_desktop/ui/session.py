"""The open project as the pages share it, and the work that goes on behind them."""

import time
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from hdm_desktop.domain.progress import Progress
from hdm_desktop.domain.records import Answer
from hdm_desktop.ui.jobs import Job, Jobs, Lane
from hdm_desktop.ui.watch import Watch
from hdm_desktop.workflow import calibrating, keeping, modelling, scoring
from hdm_desktop.workflow.project import Project

T = TypeVar("T")
FIRST_SECONDS = 0.4
Unsaved = dict[tuple[str, int], Answer | None]
"""Drafts that the store has refused, by actor and case."""


class Session(QObject):
    changed = Signal()  # something in the store did
    actor_changed = Signal()
    keys_changed = Signal()
    closing = Signal()
    outdated = Signal()  # a lead elsewhere has changed the task
    progressed = Signal(str, int, int)  # an empty text when the work has ended
    said = Signal(str, list)  # a message and its details
    task_wanted = Signal(object)  # a changed Task, with which the window opens the project again
    review_wanted = Signal(str, list)  # a title, and the key and name of each case to show with its reads
    remarked = Signal(str)  # a line for the status bar

    def __init__(self, project: Project, worker: modelling.Worker, unsaved: Unsaved, parent: QObject) -> None:
        super().__init__(parent)
        self.project, self.worker, self.jobs = project, worker, Jobs(self)
        self.unsaved = unsaved
        self.keys: dict[str, list[str]] = {}  # each command's, for the pages to show
        if project.shared:
            Watch(self)

    def act_as(self, name: str) -> None:
        self.project = self.project.acting_as(name)
        self.actor_changed.emit()
        self.changed.emit()

    def fetch(
        self, topic: str, query: Callable[[Project], T], show: Callable[[T], object], lane: Lane = Lane.PAGE
    ) -> None:
        """Ask the workflow something, and show only the latest answer on this topic."""
        project = self.project
        self.jobs.run(lane, lambda _: query(project), show, topic=topic)

    def save(self, change: Callable[[Project], object], recalibrate: bool = False) -> None:
        """Make a small change that must not be lost."""
        project = self.project

        def done(_: object) -> None:
            self.changed.emit()
            if recalibrate:
                self.keep_up()

        self.jobs.run(Lane.SAVE, lambda _: change(project), done)

    def perform(
        self,
        what: str,
        work: Callable[[Project, Progress], T],
        done: Callable[[T], object] = lambda _: None,
        lane: Lane = Lane.LONG,
        topic: str = "",
    ) -> None:
        """Do something slow, with progress in the status bar."""
        project = self.project

        def run(job: Job) -> T:
            if what:
                job.tell(self.progressed.emit, what, 0, 0)
            steps = {what}

            def progress(step: str, done: int, total: int) -> None:
                if step not in steps:  # what the step before has stored can be shown already
                    steps.add(step)
                    job.tell(self.changed.emit)
                job.tell(self.progressed.emit, step, done, total)

            return work(project, progress)

        def end(then: Callable[[], object]) -> None:
            self.progressed.emit("", 0, 0)
            then()
            self.changed.emit()

        self.jobs.run(
            lane,
            run,
            lambda result: end(lambda: done(result)),
            lambda error: end(lambda: self.jobs.failed.emit(error)),
            topic,
        )

    def choose_model(self, spec: str, guidance: bool = False, bits: int = 0) -> None:
        self.perform(
            "Fetching the model",
            lambda project, _: modelling.choose_model(project, spec, guidance, bits),
            lambda _: self.keep_up(),
        )

    def keep_up_soon(self) -> None:
        """Once the first case is on screen."""
        self.jobs.run(
            Lane.MODEL, lambda _: time.sleep(FIRST_SECONDS), lambda _: self.keep_up(), topic="upkeep"
        )

    def keep_up(self) -> None:
        """Score what lacks scores, then calibrate and back up if those are due."""

        def work(project: Project, progress: Progress) -> scoring.Scoring:
            result = scoring.Scoring()
            if scoring.is_due(project):
                calibrating.keep_current(project, progress)  # which must not wait for a backlog of hours
                result = scoring.score(project, self.worker, progress)
            calibrating.keep_current(project, progress)
            keeping.look_after(project)
            return result

        def done(result: scoring.Scoring) -> None:
            if result.scored and result.notes:
                self.said.emit(str(result), result.notes)

        self.perform("", work, done, Lane.MODEL, "upkeep")

    def close(self) -> None:
        self.closing.emit()
        self.jobs.close()
        self.project.close()
