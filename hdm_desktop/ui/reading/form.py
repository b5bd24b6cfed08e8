"""The answer being given. Nothing is ever ticked for the reader."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QButtonGroup, QLineEdit, QWidget

from hdm_desktop.domain.records import Answer, Box
from hdm_desktop.domain.task import Task
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.reading.label_row import LabelRow

_UNSIDED = ("cardio", "heart", "hernia", "device", "mediastin")


class AnswerForm(QWidget):
    edited = Signal()  # by the reader
    shown = Signal()  # the answer is another, whoever changed it

    def __init__(self, task: Task, sides: bool = True) -> None:
        super().__init__()
        self.rows: dict[str, LabelRow] = {}
        self._single, self._group = task.single, QButtonGroup(self)
        self._history, self._at, self._last_ticked = [Answer()], 0, ""
        self._group.setExclusive(task.single)
        for label in task.labels:
            sided = sides and not task.single and not any(part in label.lower() for part in _UNSIDED)
            self.rows[label] = row = LabelRow(label, task.single, label in task.critical, sided)
            self._group.addButton(row.tick)
            row.side.activated.connect(self._record)
        self._top, self._rest, self.between = (
            w.text("", "section"),
            w.text("", "section"),
            w.text("", "warning"),
        )
        self.other = w.named(QLineEdit(placeholderText="Other finding", maxLength=500), "Other finding")
        self.note = w.named(QLineEdit(placeholderText="Note", maxLength=5000), "Note")
        self._group.buttonClicked.connect(self._record)
        self.other.textEdited.connect(self._record)
        self.note.textEdited.connect(self._record)
        texts = w.column(self.other, self.note, spacing=4)
        texts.setContentsMargins(0, 6, 0, 0)
        self._layout = w.column(self._top, self.between, self._rest, *self.rows.values(), texts, spacing=2)
        self.setLayout(self._layout)
        self.arrange("", (), "")

    @property
    def complete(self) -> bool:
        return not self._single or bool(self.answer().labels)

    @property
    def touched(self) -> bool:
        """Whether the answer is another than the one that the form started from."""
        return self.answer() != self._history[0]

    @property
    def current_label(self) -> str | None:
        """The finding that a side or a box goes to: the last one ticked."""
        labels = self.answer().labels
        return self._last_ticked if self._last_ticked in labels else next(reversed(labels), None)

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
        return self._history[self._at]

    def set_answer(self, answer: Answer) -> None:
        """Start afresh from this answer, with nothing to undo."""
        self._history, self._at = [replace(answer, outcome=Answer.outcome)], 0
        self._show()

    def undo(self, steps: int = 1) -> None:
        """Redo with a negative number."""
        self._at = min(max(self._at - steps, 0), len(self._history) - 1)
        self._show()
        self.edited.emit()

    def add_box(self, box: Box) -> None:
        if label := self.current_label:
            self._push(replace(self.answer(), boxes=(*self.answer().boxes, replace(box, label=label))))

    def remove_last_box(self) -> None:
        self._push(replace(self.answer(), boxes=self.answer().boxes[:-1]))

    def next_side(self) -> None:
        if (label := self.current_label) and not (side := self.rows[label].side).isHidden():
            side.setCurrentIndex((side.currentIndex() + 1) % side.count())
            self._record()

    def _record(self) -> None:
        ticked, old = [row for row in self.rows.values() if row.tick.isChecked()], self.answer()
        labels = tuple(row.label for row in ticked)
        self._last_ticked = next((label for label in labels if label not in old.labels), self._last_ticked)
        sides = {row.label: row.side.currentText() for row in ticked if row.side.currentIndex()}
        boxes = tuple(box for box in old.boxes if box.label in labels)
        self._push(Answer(labels, sides=sides, other=self.other.text(), note=self.note.text(), boxes=boxes))

    def _push(self, answer: Answer) -> None:
        if answer != (old := self.answer()):
            # A run of typing is one step.
            earlier = self._history[max(self._at - 1, 0)]
            typing = (
                self._at and len({repr(replace(a, other="", note="")) for a in (earlier, old, answer)}) == 1
            )
            self._at += not typing
            self._history[self._at :] = [answer]
            self.shown.emit()
            self.edited.emit()

    def _show(self) -> None:
        answer = self.answer()
        self._group.setExclusive(False)
        for label, row in self.rows.items():
            row.tick.setChecked(label in answer.labels)
            row.side.setCurrentIndex(max(0, row.side.findText(answer.sides.get(label, ""))))
        self._group.setExclusive(self._single)
        self.other.setText(answer.other)
        self.note.setText(answer.note)
        self.shown.emit()
