"""A question that the key which raised it cannot answer."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QMessageBox, QWidget

from hdm_desktop.domain.records import Answer, Outcome
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.reading.held_keys import HeldKeys
from hdm_desktop.ui.reading.stopwatch import Stopwatch

_PRESSING_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space)


class Question(QObject):
    """One at a time. Enter and Escape choose the safe answer, which is to do nothing."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._parent = parent
        self._box: QMessageBox | None = None
        self._in_view = Stopwatch()

    @property
    def is_open(self) -> bool:
        return self._box is not None

    def ask(self, title: str, words: str, safe: str, go: str, then: Callable[[], object]) -> None:
        self.withdraw()
        self._box = box = w.message_box(self._parent, title, words)
        self._in_view = Stopwatch()
        stay = box.addButton(safe, QMessageBox.ButtonRole.RejectRole)
        box.setDefaultButton(stay)
        box.addButton(go, QMessageBox.ButtonRole.AcceptRole).clicked.connect(lambda: then())
        box.finished.connect(self._finished)
        for widget in (box, *box.buttons()):
            widget.installEventFilter(self)
        box.open()
        box.windowHandle().installEventFilter(HeldKeys(box))

    def ask_to_discard(self, answer: Answer, outcome: Outcome, verb: str, then: Callable[[], object]) -> None:
        """Unsure and Unreadable take no labels, so what is ticked goes only with the person's leave."""
        if not answer.labels:
            then()
            return
        ticked = str(Answer(answer.labels, sides=answer.sides))
        if answer.boxes:
            ticked += ", with its box" if len(answer.boxes) == 1 else f", with {len(answer.boxes)} boxes"
        words = (
            f'"{outcome.capitalize()}" takes no findings. It would discard what you have ticked:\n\n{ticked}'
        )
        self.ask("Discard your ticks?", words, "Keep my ticks", f"Discard and {verb} as {outcome}", then)

    def withdraw(self) -> None:
        """The case that it is about has left the screen."""
        if self._box:
            self._box.reject()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Paint:
            self._in_view.run(True)
        if isinstance(event, QKeyEvent) and event.key() in _PRESSING_KEYS:
            return event.isAutoRepeat() or not self._in_view.long_enough
        return False

    def _finished(self) -> None:
        self._box = None
