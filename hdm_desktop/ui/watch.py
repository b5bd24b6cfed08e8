"""Keeping a window on a server in step with colleagues."""

import time
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer

from hdm_desktop.domain.errors import Dropped, TaskChanged, explain
from hdm_desktop.ui.jobs import Lane
from hdm_desktop.workflow import sharing

if TYPE_CHECKING:
    from hdm_desktop.ui.session import Session

POLL_MS, UPKEEP_SECONDS = 1500, 30


class Watch(QObject):
    def __init__(self, session: "Session") -> None:
        super().__init__(session)
        self._session, self._beat, self._lost, self._kept_up = session, "", False, 0.0
        self._upkeep_due = False
        self._timer = QTimer(self, interval=POLL_MS)
        self._timer.timeout.connect(self._poll)
        self._timer.start()
        session.closing.connect(self._timer.stop)

    def _poll(self) -> None:
        session, project = self._session, self._session.project
        if not session.jobs.busy(
            Lane.WATCH, Lane.LIST, Lane.PAGE
        ):  # else a slow page would never get to show
            session.jobs.run(Lane.WATCH, lambda _: sharing.pulse(project), self._heard, self._failed, "watch")

    def _heard(self, beat: str) -> None:
        session = self._session
        if self._lost:
            session.said.emit("The server is back.", [])
        if self._lost or beat != self._beat:
            self._beat, self._lost, self._upkeep_due = beat, False, session.project.lead
            session.changed.emit()
        if (
            self._upkeep_due
            and time.monotonic() - self._kept_up > UPKEEP_SECONDS
            and not session.jobs.busy(Lane.MODEL)
        ):
            self._upkeep_due, self._kept_up = False, time.monotonic()
            session.keep_up()

    def _failed(self, error: Exception) -> None:
        if isinstance(error, TaskChanged):
            self._session.outdated.emit()
        elif not self._lost:
            self._lost, hope = (
                True,
                " Your ticks are kept, and this window keeps trying." * isinstance(error, Dropped),
            )
            self._session.said.emit("", [explain(error) + hope])
