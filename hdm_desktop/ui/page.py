"""What every page of an open project does."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from hdm_desktop.ui.session import Session


class Page(QWidget):
    """Refreshes when it is shown, and when the store changes while it is."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        session.changed.connect(self._changed)

    def refresh(self) -> None:
        raise NotImplementedError

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _changed(self) -> None:
        if self.isVisible():
            self.refresh()
