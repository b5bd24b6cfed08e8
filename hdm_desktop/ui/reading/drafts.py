"""Keeping what has been ticked and not yet signed, also while the store refuses it."""

from dataclasses import replace

from PySide6.QtCore import QObject, QTimer

from hdm_desktop.domain.records import Answer, Outcome
from hdm_desktop.ui.jobs import Lane
from hdm_desktop.ui.reading.form import AnswerForm
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import signing
from hdm_desktop.workflow.reading import CaseView

DELAY_MS = 300


def _in_form(answer: Answer) -> Answer:
    return replace(answer, outcome=Outcome.ANSWERED)


class Drafts(QObject):
    def __init__(self, session: Session, form: AnswerForm) -> None:
        super().__init__(form)
        self._session, self._form = session, form
        self._open: tuple[str, CaseView] | None = None
        self._due = QTimer(self, singleShot=True, interval=DELAY_MS)
        self._due.timeout.connect(self.keep)
        form.edited.connect(self._due.start)
        session.closing.connect(self.leave)
        session.changed.connect(self._try_again)

    def follow(self, actor: str, view: CaseView) -> None:
        """A case that has just opened gets its draft back, or else the actor's own read."""
        if self._open is None:
            self._form.set_answer(
                self._session.unsaved.get((actor, view.key)) or view.draft or view.own or Answer()
            )
        self._open = actor, view

    def leave(self) -> None:
        if self._due.isActive():
            self.keep()
        self._open = None

    def keep(self) -> None:
        self._due.stop()
        if self._open:
            (actor, view), answer = self._open, self._form.answer()
            self._save(actor, view.key, None if answer == _in_form(view.own or Answer()) else answer)

    def drop(self, actor: str, key: int) -> None:
        """The case is being signed, and no older draft must follow the read into the store."""
        self._due.stop()
        self._session.unsaved.pop((actor, key), None)

    def forget(self) -> None:
        """The open case's read stands as it was signed."""
        if self._open and (own := self._open[1].own) and self._form.answer() != _in_form(own):
            self._form.set_answer(own)
            self.keep()

    def restore(self, actor: str, key: int, answer: Answer) -> None:
        """A read was refused after its case had left the screen."""
        self._save(actor, key, _in_form(answer), quietly=True)

    def _try_again(self) -> None:
        for (actor, key), answer in list(self._session.unsaved.items()):
            self._save(actor, key, answer, quietly=True)

    def _save(self, actor: str, key: int, draft: Answer | None, quietly: bool = False) -> None:
        project = self._session.project.acting_as(actor)

        def failed(error: Exception) -> None:
            self._session.unsaved[actor, key] = draft
            if not quietly:
                self._session.jobs.failed.emit(error)

        def saved(_: None) -> None:
            self._session.unsaved.pop((actor, key), None)

        self._session.jobs.run(Lane.SAVE, lambda _: signing.keep_draft(project, key, draft), saved, failed)
