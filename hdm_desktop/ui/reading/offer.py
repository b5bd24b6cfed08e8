"""The offer of a model to someone who reads without one. Nothing is downloaded until they take it."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame

from hdm_desktop.ui import preferences
from hdm_desktop.ui import widgets as w


class Offer(QFrame):
    taken = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("bar")
        self._spec, self._about = "", w.text()
        self.take, decline = (
            w.button("Use this model", self._take),
            w.button("No thanks", self._decline, "flat"),
        )
        for button in (self.take, decline):
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setLayout(w.row((self._about, 1), decline, self.take, margin=6))
        self._about.setIndent(8)
        self.hide()

    def show_model(self, suggestion: tuple[str, str] | None) -> None:
        self._spec, about = suggestion or ("", "")
        self._about.setText(f"No model yet. {about}")
        self.setVisible(bool(suggestion) and not preferences.flag("declined"))

    def _take(self) -> None:
        self.hide()
        self.taken.emit(self._spec)

    def _decline(self) -> None:
        self.hide()
        preferences.save("declined", True)
