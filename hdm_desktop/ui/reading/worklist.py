"""The list of cases."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QComboBox, QFrame, QHeaderView, QLineEdit, QTableView

from hdm_desktop.domain.words import count
from hdm_desktop.ui import theme
from hdm_desktop.ui import widgets as w
from hdm_desktop.workflow.reading import Entry, Status

Index = QModelIndex | QPersistentModelIndex
FILTERS: dict[str, Callable[[Entry], bool]] = {
    "My queue": lambda entry: entry.queued,
    "All cases": lambda entry: True,
    "Signed by me": lambda entry: entry.signed,
    "Signed, still in doubt": lambda entry: entry.status is Status.IN_DOUBT,
}
_COLOURS = {Status.MODEL_UNSURE: theme.AMBER, Status.IN_DOUBT: theme.AMBER, Status.SETTLED: theme.GREEN}
_ROOT = QModelIndex()


class _Model(QAbstractTableModel):
    def __init__(self, parent: QFrame) -> None:
        super().__init__(parent)
        self.entries: list[Entry] = []

    def replace(self, entries: list[Entry]) -> None:
        self.beginResetModel()
        self.entries = entries
        self.endResetModel()

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.entries)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 2

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        entry = self.entries[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return (entry.name, entry.status.value)[index.column()]
        if role == Qt.ItemDataRole.ForegroundRole and index.column():
            return QColor(_COLOURS.get(entry.status, theme.MUTED))
        return None


class Worklist(QFrame):
    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("side")
        self.all: list[Entry] = []
        self._current: int | None = None
        self.filter = w.named(QComboBox(), "Which cases")
        self.filter.addItems(list(FILTERS))
        self.search = w.named(QLineEdit(placeholderText="Search cases", clearButtonEnabled=True), "Search")
        self._count, self._model = w.text("", "small"), _Model(self)
        self.table = w.plain_table(QTableView(), "Worklist")
        self.table.setModel(self._model)
        self.table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        header = self.table.horizontalHeader()
        header.hide()
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.resizeSection(1, 112)
        self.setLayout(
            w.column(w.column(self.filter, self.search, self._count, margin=10), self.table, spacing=0)
        )
        self.filter.currentIndexChanged.connect(self._apply)
        self.search.textChanged.connect(self._apply)
        self.table.pressed.connect(lambda index: self.chosen.emit(self.entries[index.row()].key))

    @property
    def entries(self) -> list[Entry]:
        return self._model.entries

    def show_entries(self, entries: list[Entry]) -> None:
        self.all = entries
        self._apply()

    def drop(self, key: int) -> None:
        """Take a case out of the queue now, ahead of the next refresh."""
        self.show_entries([replace(entry, queued=False) if entry.key == key else entry for entry in self.all])

    def mark(self, key: int | None) -> None:
        self._current = key
        if (row := self._row()) is None:
            self.table.clearSelection()
        else:
            self.table.selectRow(row)

    def neighbour(self, by: int) -> int | None:
        """The case before or after the open one; the first if that is not listed."""
        row = self._row()
        row = 0 if row is None else row + by
        return self.entries[row].key if 0 <= row < len(self.entries) else None

    def coming(self, most: int) -> list[int]:
        """The unsigned cases after the open one: on down the list, then round from the top."""
        row, entries = self._row(), self.entries
        order = entries if row is None else chain(islice(entries, row + 1, None), islice(entries, row))
        return list(islice((entry.key for entry in order if not entry.signed), most))

    def next_unsigned(self) -> int | None:
        return next(iter(self.coming(1)), None)

    def _row(self) -> int | None:
        return next((row for row, entry in enumerate(self.entries) if entry.key == self._current), None)

    def _apply(self) -> None:
        wanted, typed = FILTERS[self.filter.currentText()], self.search.text().strip().casefold()
        position = self.table.verticalScrollBar().value()
        # The open case stays listed, so that its place is not lost when it leaves the queue.
        self._model.replace(
            [e for e in self.all if (wanted(e) or e.key == self._current) and typed in e.name.casefold()]
        )
        self._count.setText(f"{sum(map(wanted, self.entries)):,} of {count(len(self.all), 'case')}")
        self.table.verticalScrollBar().setValue(position)
        self.mark(self._current)
