"""What stands between a case and its signature: the image must be on screen, and have been for a moment."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QWidget

from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.reading.viewer import Viewer

HINT_MS = 2500
TOO_SOON = "This has only just appeared. Look, then press again."


class Gate(QWidget):
    """It sits above a page's buttons, and says why they do nothing."""

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        self._viewer = viewer
        self.heading = w.text("", "heading")
        self.remedy = w.text()
        self.retry = w.button("Try again", viewer.reload)
        self.retry.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._trouble = w.frame(
            w.column(self.heading, self.remedy, w.row(self.retry, w.STRETCH), margin=10, spacing=5), "trouble"
        )
        self.hint = w.text("", "warning")
        self._hint_over = QTimer(self, singleShot=True, interval=HINT_MS)
        self._hint_over.timeout.connect(self.hint.hide)
        self.setLayout(w.column(self._trouble, self.hint))
        self.clear()

    def clear(self) -> None:
        self.hint.hide()
        self._trouble.hide()

    def show_trouble(self, if_failed: str, if_absent: str) -> None:
        """Say what is wrong with the images, if anything is, and what else can be done on this page."""
        viewer = self._viewer
        if viewer.failure:
            self.heading.setText("An image cannot be shown")
            self.remedy.setText(
                f"{viewer.failure}\nNo answer can be given without it. Put the file back and try again, "
                f"or import it from where it now is. {if_failed}"
            )
        else:
            self.heading.setText("This case has no image")
            self.remedy.setText(if_absent)
        self.retry.setVisible(bool(viewer.failure))
        self._trouble.setVisible(viewer.lacking)

    def admits(self, touched: bool) -> bool:
        """Whether a key or a click can be meant for this case. One that cannot is dropped, with a hint."""
        admitted = self._viewer.painted and (touched or self._viewer.in_view.long_enough)
        w.say(self.hint, "" if admitted else TOO_SOON)
        self._hint_over.start()
        return admitted
