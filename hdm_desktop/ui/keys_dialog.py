"""The shortcut sheet, on which keys are also changed."""

from collections.abc import Sequence

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QKeySequenceEdit, QTableWidget, QWidget

from hdm_desktop.ui import preferences
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.command import Command


class KeysDialog(QDialog):
    def __init__(self, parent: QWidget, commands: Sequence[Command], labels: Sequence[str]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keys")
        self._all, self._titles = (
            commands,
            {f"label_{at}": f"Tick {label}" for at, label in enumerate(labels)},
        )
        listed = [c for c in commands if c.id in self._titles or not c.id.startswith("label_")]
        self.listed = sorted(
            listed, key=lambda c: (c.menu != "Case", c.id not in self._titles, c.menu != "View", not c.keys)
        )
        self.table, self.problem = (
            w.plain_table(QTableWidget(), "Commands and their keys"),
            w.text("", "warning"),
        )
        self.editor = w.named(QKeySequenceEdit(maximumSequenceLength=1), "New key")
        self.editor.editingFinished.connect(lambda: self.assign(self.editor.keySequence().toString()))
        change = w.row(
            w.text("New key for this row", "muted", False), (self.editor, 1), w.button("None", self._unassign)
        )
        ends = w.row(
            w.button("Restore all", self._restore), w.STRETCH, w.button("Close", self.accept, "primary")
        )
        self.setLayout(w.column(self.table, change, self.problem, ends, margin=16))
        self.resize(540, 640)
        self._list()
        self.table.selectRow(0)
        self.finished.connect(self.deleteLater)

    def assign(self, key: str) -> None:
        command = self.listed[self.table.currentRow()]
        holder = next(
            (c for c in self._all if c is not command and QKeySequence(key) in map(QKeySequence, c.keys)),
            None,
        )
        self.editor.clear()
        if key and holder in self.listed and holder:
            self.problem.setText(f'{key} is taken by "{self._title(holder)}". Give that another key first.')
        elif key:
            if holder:  # a label that this task does not have
                preferences.save(f"keys/{holder.id}", [])
            self._save(command, [key])

    def _unassign(self) -> None:
        self._save(self.listed[self.table.currentRow()], [])

    def _restore(self) -> None:
        preferences.forget("keys")
        self._list()

    def _save(self, command: Command, keys: list[str]) -> None:
        preferences.save(f"keys/{command.id}", keys)
        self._list()

    def _title(self, command: Command) -> str:
        return self._titles.get(command.id, command.title.removesuffix("..."))

    def _list(self) -> None:
        self.problem.clear()
        w.fill_table(
            self.table, ["Command", "Keys"], [[self._title(c), "  or  ".join(c.keys)] for c in self.listed]
        )
