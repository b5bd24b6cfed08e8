"""One label: its tick, its figure, and the arguments that it expands to."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QAbstractButton, QCheckBox, QComboBox, QFrame, QRadioButton, QWidget

from hdm_desktop.domain.records import SIDES, Guidance
from hdm_desktop.ui import theme
from hdm_desktop.ui import widgets as w


class _Argument(QFrame):
    def __init__(self, side: str, row: "LabelRow") -> None:
        super().__init__()
        self.setObjectName("argument")
        self.side, self.words = side, w.text()
        self.words.setMinimumWidth(60)
        self.words.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.wrong = w.toggle("Wrong", lambda on: row.objected.emit(row.label, side, self.words.text(), on))
        w.explain(self.wrong, "Flag this argument as wrong.")
        head = w.row(w.text(side.upper(), "small"), w.STRETCH, self.wrong)
        self.setLayout(w.column(head, self.words, w.STRETCH, margin=8, spacing=3))


class LabelRow(QWidget):
    expanded = Signal(str)
    objected = Signal(str, str, str, bool)  # label, side, argument, whether it is flagged
    map_wanted = Signal(str, bool)

    def __init__(self, label: str, single: bool, critical: bool, sided: bool) -> None:
        super().__init__()
        self.label, self._sided = label, sided
        self.tick: QAbstractButton = (QRadioButton if single else QCheckBox)(w.literal(label))
        self.tick.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.side = w.named(QComboBox(), f"Side of {label}", "tight")
        self.side.addItems(["side", *SIDES])
        self.side.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.figure, self.key = w.text("", "muted", wrap=False), w.text("", "key", wrap=False)
        self.key.setMinimumWidth(12)
        self.expander = w.named(w.button("", self.toggle), f"Arguments on {label}", "flat")
        self.expander.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        w.explain(self.expander, "Arguments for and against")
        self.in_favour, self.against, self._note = (
            _Argument("for", self),
            _Argument("against", self),
            w.text("", "small"),
        )
        self.map = w.toggle("Heat map", lambda on: self.map_wanted.emit(label, on))
        w.explain(self.map, "Where blurring the image lowers the scoring model's odds on this label.")
        self._sides = w.frame(w.row((self.in_favour, 1), (self.against, 1), spacing=6))
        self.arguments = w.frame(w.column(self._sides, w.row((self._note, 1), self.map), margin=2, spacing=4))
        mark = w.text("critical" * critical, "critical", wrap=False)
        head = w.row(self.key, self.tick, mark, w.STRETCH, self.side, self.figure, self.expander, spacing=6)
        self.setLayout(w.column(head, self.arguments, spacing=2))
        self.tick.toggled.connect(self._ticked)
        self.side.hide()
        self.reset()

    def reset(self) -> None:
        """Forget everything of the last case."""
        self._expand(False)
        self.map.setChecked(False)
        self.show_guidance(Guidance(self.label), "")
        self._sides.hide()

    def toggle(self) -> None:
        self._expand(self.arguments.isHidden())
        if not self.arguments.isHidden():
            self.expanded.emit(self.label)

    def show_note(self, note: str) -> None:
        self._note.setText(note)
        self._sides.hide()

    def show_guidance(self, guidance: Guidance, note: str) -> None:
        self._note.setText(note)
        self._sides.show()
        for argument, words in ((self.in_favour, guidance.in_favour), (self.against, guidance.against)):
            argument.words.setText(words)
            argument.wrong.setChecked(argument.side in guidance.wrong)
            argument.wrong.setEnabled(False)

    def finish(self) -> None:
        """The arguments are whole, and so can be flagged."""
        for argument in (self.in_favour, self.against):
            argument.wrong.setEnabled(bool(argument.words.text()))

    def _expand(self, on: bool) -> None:
        self.arguments.setVisible(on)
        self.expander.setIcon(theme.icon("down" if on else "right"))

    def _ticked(self, on: bool) -> None:
        self.side.setVisible(on and self._sided)
        if not on:
            self.side.setCurrentIndex(0)
