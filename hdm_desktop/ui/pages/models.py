"""Choosing the models."""

from collections.abc import Callable

from PySide6.QtWidgets import QComboBox, QFileDialog, QFrame

from hdm_desktop.domain.records import Model
from hdm_desktop.domain.words import count
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.page import Page
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import modelling


class _Chooser(QFrame):
    def __init__(self, title: str, guidance: bool, choose: Callable[[str, bool], None]) -> None:
        super().__init__()
        self.setObjectName("card")
        self.active, self.detail = w.text("", "lead"), w.text("", "muted")
        self.spec = w.named(QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert), title)
        presets = [preset for preset in modelling.PRESETS.values() if preset.guidance == guidance]
        self.spec.addItems([preset.source for preset in presets])
        self.use = w.button("Use this model", lambda: choose(self.spec.currentText().strip(), guidance))
        about = "\n".join(f"{preset.source}: {preset.about}" for preset in presets)
        controls = w.row((self.spec, 1), w.button("Folder\N{HORIZONTAL ELLIPSIS}", self._browse), self.use)
        self.setLayout(
            w.column(
                w.text(title, "heading"),
                self.active,
                self.detail,
                controls,
                w.text(about, "small"),
                margin=16,
            )
        )

    def show_model(self, model: Model | None, detail: str) -> None:
        self.active.setText(
            f"{model.source} ({model.kind}, revision {model.revision[:8]})" if model else "None chosen"
        )
        w.say(self.detail, detail)

    def _browse(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "A model's folder"):
            self.spec.setEditText(folder)


class ModelsPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.scorer = _Chooser("The model that scores images", False, self._choose)
        self.guide = _Chooser("The model that writes arguments", True, self._choose)
        about = "Models run on this computer. Only the download of one that you choose uses the network."
        self.score = w.button("Score the rest", session.keep_up)
        self.lay_out(
            "Models", w.text(about, "muted"), self.scorer, self.guide, w.row(self.score, w.STRETCH), width=860
        )

    def refresh(self) -> None:
        self.session.fetch("models", modelling.models, self._show)

    def _show(self, models: modelling.Models) -> None:
        scored = f"It has scored {models.scored:,} of {count(models.cases, 'case')}."
        self.scorer.show_model(
            models.scorer, scored if models.scorer else "Reading works without one, but there are no sets."
        )
        self.guide.show_model(models.guide, models.guide_warning)
        self.score.setVisible(bool(models.waiting))

    def _choose(self, spec: str, guidance: bool) -> None:
        self.session.perform(
            "Fetching the model",
            lambda project, _: modelling.choose_model(project, spec, guidance),
            lambda _: self.session.keep_up(),
        )
