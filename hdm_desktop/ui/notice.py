"""Results and failures, in a card that never blocks reading."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QWidget

from hdm_desktop.domain.errors import explain
from hdm_desktop.ui import widgets as w

SECONDS, WIDTH = 6, 640


class Notice(QFrame):
    """It floats over the window, so that no button moves under the pointer when it comes or goes."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.setObjectName("notice")
        self.message, self._notes = w.text(), list[str]()
        self._held = ""
        self._details = w.button("Details", self._show_details, "flat")
        self.setLayout(
            w.row((self.message, 1), self._details, w.button("Dismiss", self.dismiss, "flat"), margin=8)
        )
        self._timer = QTimer(self, singleShot=True, interval=1000 * SECONDS)
        self._timer.timeout.connect(self.hide)
        self.hide()

    def say(self, message: str, notes: list[str]) -> None:
        """A plain result goes by itself; one with notes stays until it is dismissed."""
        self._show(f"{message} {notes[0]}".strip() if len(notes) == 1 else message, notes, failed=False)
        if not (notes or self._held):
            self._timer.start()

    def hold(self, message: str) -> None:
        """It stays above whatever is said later, until it is dismissed."""
        later = self.message.text() if self.isVisible() else ""
        self._held = message
        self._show(later, self._notes if later else [], failed=False)

    def dismiss(self) -> None:
        self._held = ""
        self.hide()

    def fail(self, error: BaseException) -> None:
        self._show(explain(error), [], failed=True)

    def place(self) -> None:
        room = self.window().rect()
        width = min(WIDTH, room.width() - 40)
        height = self.heightForWidth(width)
        self.setGeometry((room.width() - width) // 2 - 60, room.height() - height - 72, width, height)

    def _show(self, message: str, notes: list[str], failed: bool) -> None:
        self._timer.stop()
        self._notes = notes
        self.message.setText(f"{self._held}\n\n{message}".strip())
        self._details.setText(f"Show {len(notes):,} notes")
        self._details.setVisible(len(notes) > 1)
        w.restyle(self, "failed", failed)
        self.place()
        self.show()
        self.raise_()

    def _show_details(self) -> None:
        box = w.message_box(self, "Notes", "\n".join(self._notes[:5]))
        box.setDetailedText("\n".join(self._notes))
        box.open()
