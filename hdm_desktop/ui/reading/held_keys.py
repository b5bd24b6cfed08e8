"""A key that is held down must never count as pressed again."""

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QKeyEvent


class HeldKeys(QObject):
    """A filter for a QWindow that drops the repeats which Qt has failed to mark as such.

    X11 repeats a key as a release and a press with one time stamp. Qt marks the pair only if the press
    has arrived by the time that it handles the release, and on a busy computer it often has not.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._released: tuple[int, int] | None = None

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent) or event.isAutoRepeat() or not event.timestamp():
            return False
        stroke = event.key(), event.timestamp()
        if event.type() == QEvent.Type.KeyRelease:
            self._released = stroke
        elif stroke == self._released:
            event.accept()  # an accepted ShortcutOverride keeps the key from the window's commands
            return True
        return False
