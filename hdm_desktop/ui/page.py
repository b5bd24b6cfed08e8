"""What every page of an open project does."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.session import Session


class Page(QWidget):
    """Refreshes when it is shown, and when the store changes while it is."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        session.changed.connect(self._changed)

    def lay_out(self, title: str, *items: w.Item, width: int = 4000) -> None:
        """A title and some items in a column that scrolls."""
        body = w.frame(w.column(w.text(title, "title"), *items, spacing=14))
        body.setMaximumWidth(width)
        self.setLayout(w.row(w.scrolling(w.column(body, w.STRETCH, margin=20))))

    def refresh(self) -> None:
        """Fetch what the page shows, if it shows anything unasked."""

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _changed(self) -> None:
        if self.isVisible():
            self.refresh()
