"""The offer of a model to someone who reads without one. Nothing is downloaded until they take it."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame

from hdm_desktop.ui import preferences
from hdm_desktop.ui import widgets as w


class Offer(QFrame):
    taken = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self._spec, self._about = "", w.text("", "muted")
        self.take, decline = (
            w.button("Use this model", self._take),
            w.button("No thanks", self._decline, "flat"),
        )
        for button in (self.take, decline):
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        title = w.text("Read with a model beside you?", "heading")
        self.setLayout(w.column(title, self._about, w.row(w.STRETCH, decline, self.take), margin=12))
        self.hide()

    def show_model(self, suggestion: tuple[str, str] | None) -> None:
        self._spec, about = suggestion or ("", "")
        self._about.setText(about)
        self.setVisible(bool(suggestion) and not preferences.flag("declined"))

    def _take(self) -> None:
        self.hide()
        self.taken.emit(self._spec)

    def _decline(self) -> None:
        self.hide()
        preferences.save("declined", True)
