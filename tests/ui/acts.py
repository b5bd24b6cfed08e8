"""What the tests of signing and settling do, and look at."""

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QLabel, QMessageBox

MOMENT = 1  # seconds


def written(widget):
    return "\n".join(label.text() for label in widget.findChildren(QLabel) if label.isVisible())


def question(user):
    """The message box that is open, if one is."""
    return next((box for box in user.window.findChildren(QMessageBox) if box.isVisible()), None)


def reply(user, go_on):
    box = question(user)
    (button,) = (button for button in box.buttons() if (button is not box.defaultButton()) == go_on)
    user.click(button)
    back_to_the_window(user)


def back_to_the_window(user):
    with user.qtbot.waitActive(user.window):
        user.window.activateWindow()


def enter_in(user, box, held=False):
    event = QKeyEvent(QEvent.Type.KeyPress, Qt.Key.Key_Return, Qt.KeyboardModifier.NoModifier, "\r", held)
    QApplication.sendEvent(box.focusWidget() or box, event)
    user.wait()


def command(user, name):
    user.window.commands[name].trigger()
    user.wait()
