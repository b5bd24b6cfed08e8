"""One label: its tick, its figure, and the arguments that it expands to."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QAbstractButton, QCheckBox, QComboBox, QFrame, QLabel, QRadioButton, QWidget

from hdm_desktop.domain.records import Guidance
from hdm_desktop.ui import theme
from hdm_desktop.ui import widgets as w
from hdm_desktop.workflow.reading import SIDES


class LabelRow(QWidget):
    expanded = Signal(str)

    def __init__(self, label: str, key: str, single: bool, critical: bool, sided: bool) -> None:
        super().__init__()
        self.label, self._sided = label, sided
        self.tick: QAbstractButton = (QRadioButton if single else QCheckBox)(w.literal(label))
        self.tick.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.side = w.named(QComboBox(), f"Side of {label}", "tight")
        self.side.addItems(["side", *SIDES])
        self.figure, hint = w.text("", "muted", wrap=False), w.text(key, "key", wrap=False)
        hint.setFixedWidth(12)
        self.expander = w.button("", self._toggle, "flat")
        self.expander.setAccessibleName(f"Arguments on {label}")
        self.expander.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        w.explain(self.expander, "Arguments for and against")
        self.in_favour, self.against, self._note = w.text(), w.text(), w.text("", "small")
        self._sides = w.frame(
            w.row((_side("For", self.in_favour), 1), (_side("Against", self.against), 1), spacing=6)
        )
        self.arguments = w.frame(w.column(self._sides, self._note, margin=2, spacing=4))
        mark = w.text("critical" * critical, "critical", wrap=False)
        head = w.row(hint, self.tick, mark, w.STRETCH, self.side, self.figure, self.expander, spacing=6)
        self.setLayout(w.column(head, self.arguments, spacing=2))
        self.tick.toggled.connect(self._ticked)
        self.side.hide()
        self.collapse()

    def collapse(self) -> None:
        self.arguments.hide()
        self.expander.setIcon(theme.icon("right"))
        self.in_favour.clear()
        self.against.clear()

    def show_note(self, note: str, with_arguments: bool) -> None:
        self._note.setText(note)
        self._sides.setVisible(with_arguments)

    def show_guidance(self, guidance: Guidance) -> None:
        self.in_favour.setText(guidance.in_favour)
        self.against.setText(guidance.against)

    def _toggle(self) -> None:
        if not self.arguments.isHidden():
            self.collapse()
            return
        self.arguments.show()
        self.expander.setIcon(theme.icon("down"))
        self.expanded.emit(self.label)

    def _ticked(self, on: bool) -> None:
        self.side.setVisible(on and self._sided)
        if not on:
            self.side.setCurrentIndex(0)


def _side(title: str, words: QLabel) -> QFrame:
    words.setMinimumWidth(60)
    words.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return w.frame(
        w.column(w.text(title.upper(), "small"), words, w.STRETCH, margin=8, spacing=3), "argument"
    )
