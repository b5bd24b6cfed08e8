"""Enter belongs to the control that has the keyboard. Only with none does it reach the command that signs."""

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QComboBox, QLineEdit, QPushButton, QWidget

_ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)


class EnterKey(QObject):
    """A filter for the page's window, to which the keys that a control ignores rise."""

    field_left = Signal(QWidget)

    def __init__(self, page: QWidget) -> None:
        super().__init__(page)
        self._page = page

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not (isinstance(event, QKeyEvent) and event.key() in _ENTER and self._page.isVisible()):
            return False
        control = self._page.window().focusWidget()
        if not isinstance(control, QLineEdit | QComboBox | QPushButton):
            return False
        if event.type() == QEvent.Type.KeyPress and not event.isAutoRepeat():
            if isinstance(control, QPushButton):
                control.click()
            else:
                self.field_left.emit(control)
        event.accept()  # an accepted ShortcutOverride keeps the key from the window's commands
        return True
