"""The open case's guidance and heat map, and the next cases' guidance written ahead."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial

from PySide6.QtCore import QObject

from hdm_desktop.domain.errors import explain
from hdm_desktop.imaging.picture import Pixels
from hdm_desktop.ui.jobs import Job, Lane
from hdm_desktop.ui.reading.form import AnswerForm
from hdm_desktop.ui.reading.viewer import Viewer
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import guiding, scoring
from hdm_desktop.workflow.reading import CaseView


class Arguing(QObject):
    """Its jobs' topics start with "case", so leaving the case cancels them."""

    def __init__(self, session: Session, form: AnswerForm, viewer: Viewer) -> None:
        super().__init__(form)
        self._session, self._rows, self._viewer = session, form.rows, viewer
        self._view: CaseView | None = None
        self._following: Sequence[int] = ()
        self._asked: set[str] = set()
        self._maps: dict[str, Pixels] = {}
        for row in self._rows.values():
            row.expanded.connect(lambda label: self._write([label]))
            row.objected.connect(self._object)
            row.map_wanted.connect(self._map)

    def leave(self) -> None:
        self._view, self._asked, self._maps = None, set(), {}

    def show_case(self, view: CaseView, following: Sequence[int]) -> None:
        """Start on the flagged labels at once, so that they are ready when they are expanded."""
        fresh, self._view, self._following = self._view is None, view, following
        labels = guiding.labels_to_argue(view.advice) if view.advice and view.images else ()
        if view.guide_note is not None and (fresh or set(labels) - self._asked):
            self._write(labels)
            self._write_ahead()

    def _write(self, labels: Sequence[str]) -> None:
        session, project, view = self._session, self._session.project, self._view
        if view is None or not (labels := [label for label in labels if label not in self._asked]):
            return
        self._asked.update(labels)
        for label in labels:
            self._rows[label].show_note("Writing\N{HORIZONTAL ELLIPSIS}")

        def work(job: Job) -> None:
            with closing(guiding.guide_reader(project, session.worker, view.key, labels)) as drafts:
                for draft in drafts:
                    job.tell(self._rows[draft.label].show_guidance, draft, view.guide_note or "")

        def done(_: None) -> None:
            for label in labels:
                self._rows[label].finish()
            self._write_ahead()

        def failed(error: Exception) -> None:
            self._asked.difference_update(labels)
            for label in labels:
                self._rows[label].show_note(explain(error))

        session.jobs.cancel("case ahead")
        session.jobs.run(Lane.GUIDANCE, work, done, failed, f"case argue {labels!r}")

    def _write_ahead(self) -> None:
        project, worker, following = self._session.project, self._session.worker, self._following

        def work(job: Job) -> None:
            for key in following:
                with closing(guiding.prepare(project, worker, key)) as steps:
                    for _ in steps:
                        job.check()

        # A failure here is met again, and shown, when that case is opened.
        self._session.jobs.run(Lane.GUIDANCE, work, failed=lambda _: None, topic="case ahead")

    def _object(self, label: str, side: str, argument: str, wrong: bool) -> None:
        assert self._view
        self._session.save(
            partial(
                guiding.flag_wrong, key=self._view.key, label=label, side=side, argument=argument, wrong=wrong
            )
        )

    def _map(self, label: str, on: bool) -> None:
        session, view = self._session, self._view
        assert view
        for row in self._rows.values():
            row.map.setChecked(on and row.label == label)
        self._viewer.main.show_heat(label, self._maps.get(label) if on else None)

        def done(maps: dict[str, Pixels]) -> None:
            self._maps = maps
            for row in self._rows.values():
                if row.map.isChecked():
                    self._viewer.main.show_heat(row.label, maps[row.label])

        if on and self._viewer.main.frame:
            session.said.emit("The heat map belongs to the first frame.", [])
            self._map(label, False)
        elif on and not self._maps:
            session.jobs.cancel("case ahead")
            session.perform(
                "",
                lambda p, progress: scoring.evidence(p, session.worker, view.key, progress),
                done,
                Lane.URGENT,
                "case map",
            )
