"""The labels to tick. Nothing is ever ticked for the reader."""

from collections.abc import Sequence
from itertools import zip_longest

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QButtonGroup, QLineEdit, QWidget

from hdm_desktop.domain.records import Answer
from hdm_desktop.domain.task import Task
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.reading.label_row import LabelRow

KEYS = "1234567890QWERTY"
_UNSIDED = ("cardio", "heart", "hernia", "device", "mediastin")


class AnswerForm(QWidget):
    edited = Signal()

    def __init__(self, task: Task, keys: str = KEYS) -> None:
        super().__init__()
        self.rows: dict[str, LabelRow] = {}
        self._single, self._group = task.single, QButtonGroup(self)
        self._group.setExclusive(task.single)
        # A label keeps its key wherever the advice puts it, so that hands can learn them.
        for label, key in zip_longest(task.labels, keys[: len(task.labels)], fillvalue=""):
            sided = not task.single and not any(part in label.lower() for part in _UNSIDED)
            self.rows[label] = row = LabelRow(label, key, task.single, label in task.critical, sided)
            self._group.addButton(row.tick)
        self._group.buttonToggled.connect(self.edited)
        self._top, self._rest = w.text("", "section"), w.text("", "section")
        self.between = w.text("", "warning")
        self.other = w.named(QLineEdit(placeholderText="Other finding", maxLength=500), "Other finding")
        self.other.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.other.textChanged.connect(self.edited)
        self._layout = w.column(
            self._top, self.between, self._rest, *self.rows.values(), self.other, spacing=2
        )
        self.setLayout(self._layout)
        self.arrange("", (), "")

    def arrange(self, heading: str, first: Sequence[str], between: str) -> None:
        """Put some labels first under a heading, then a line of text, then the rest in the task's order."""
        rest = [label for label in self.rows if label not in first]
        w.say(self._top, heading.upper())
        w.say(self.between, between)
        w.say(self._rest, ("OTHER LABELS" if heading else "LABELS") if rest else "")
        order = [
            self._top,
            *map(self.rows.__getitem__, first),
            self.between,
            self._rest,
            *map(self.rows.__getitem__, rest),
        ]
        for place, widget in enumerate(order):
            if self._layout.indexOf(widget) != place:
                self._layout.insertWidget(place, widget)

    def answer(self) -> Answer:
        ticked = [row for row in self.rows.values() if row.tick.isChecked()]
        sides = {row.label: row.side.currentText() for row in ticked if row.side.currentIndex()}
        return Answer(tuple(row.label for row in ticked), sides=sides, other=self.other.text())

    def set_answer(self, answer: Answer) -> None:
        self._group.setExclusive(False)
        for label, row in self.rows.items():
            row.tick.setChecked(label in answer.labels)
            row.side.setCurrentIndex(max(0, row.side.findText(answer.sides.get(label, ""))))
        self._group.setExclusive(self._single)
        self.other.setText(answer.other)

    @property
    def complete(self) -> bool:
        return not self._single or self._group.checkedButton() is not None
