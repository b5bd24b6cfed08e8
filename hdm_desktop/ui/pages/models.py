"""Choosing the models."""

from collections.abc import Callable

from PySide6.QtWidgets import QComboBox, QFileDialog, QFrame, QInputDialog

from hdm_desktop.domain.records import Model
from hdm_desktop.domain.words import count
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.page import Page
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import modelling

BITS = {"Full precision": 0, "8 bits": 8, "4 bits": 4}


class _Chooser(QFrame):
    def __init__(self, title: str, guidance: bool, choose: Callable[[str, bool, int], None]) -> None:
        super().__init__()
        self.setObjectName("card")
        self.active, self.detail = w.text("", "lead"), w.text("", "muted")
        self.spec = w.named(QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert), title)
        choices = modelling.choices(guidance)
        self.spec.addItems(list(choices))
        self.bits = w.named(QComboBox(), "Precision")
        self.bits.addItems(list(BITS))
        self.use = w.button(
            "Use this model",
            lambda: choose(
                self.spec.currentText().strip(), guidance, list(BITS.values())[self.bits.currentIndex()]
            ),
        )
        about = "\n".join(f"{name}: {words}" for name, words in choices.items())
        controls = w.row(
            (self.spec, 1),
            *[self.bits] * guidance,
            w.button("Folder\N{HORIZONTAL ELLIPSIS}", self._browse),
            self.use,
        )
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
        self._prompts = ""  # as last typed, so that a refused edit is not lost
        self.scorer = _Chooser("The model that scores images", False, session.choose_model)
        self.guide = _Chooser("The model that writes arguments", True, session.choose_model)
        about = "Models run on this computer, unless you name a server. Choosing one downloads it if it is not here."
        self.score = w.button("Score the rest", session.keep_up)
        self.lay_out(
            "Models",
            w.text(about, "muted"),
            self.scorer,
            self.guide,
            w.row(
                self.score, w.button("Edit the prompts\N{HORIZONTAL ELLIPSIS}", self._edit_prompts), w.STRETCH
            ),
            width=860,
        )

    def refresh(self) -> None:
        self.session.fetch("models", modelling.models, self._show)

    def _show(self, models: modelling.Models) -> None:
        scored = f"It has scored {models.scored:,} of {count(models.cases, 'case')}."
        self.scorer.show_model(
            models.scorer, scored if models.scorer else "Reading works without one, but there are no sets."
        )
        flagged = f"Readers have flagged {count(models.objections, 'argument')} as wrong." * bool(
            models.objections
        )
        self.guide.show_model(models.guide, f"{models.guide_warning} {flagged}".strip())
        self.score.setVisible(bool(models.scorer) and models.scored < models.cases)

    def _edit_prompts(self) -> None:
        def edit(text: str) -> None:
            self._prompts, accepted = QInputDialog.getMultiLineText(
                self, "Prompts", "This project's prompts", self._prompts or text
            )
            if accepted:
                typed = self._prompts
                self.session.save(lambda project: modelling.save_prompts(project, typed), recalibrate=True)

        self.session.fetch("prompts", modelling.prompt_text, edit)
