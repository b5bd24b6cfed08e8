"""The list of cases."""

from dataclasses import replace
from itertools import chain, islice
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QRect, Qt, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import (
    QComboBox,
    QFrame,
    QLineEdit,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from hdm_desktop.domain.words import count
from hdm_desktop.domain.worklist import Entry, Listing, Order, Query, Status, Which
from hdm_desktop.ui import theme
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.jobs import Lane
from hdm_desktop.ui.reading.thumbnails import SHOWN_AT, Thumbnails
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import queues

Index = QModelIndex | QPersistentModelIndex
PAGE = 500
_COLOURS = {Status.MODEL_UNSURE: theme.AMBER, Status.IN_DOUBT: theme.AMBER, Status.SETTLED: theme.GREEN}
_ROOT = QModelIndex()


class _Model(QAbstractTableModel):
    def __init__(self, parent: QFrame, thumbnails: Thumbnails) -> None:
        super().__init__(parent)
        self.thumbnails = thumbnails
        self.entries: list[Entry] = []

    def replace(self, entries: list[Entry]) -> None:
        self.beginResetModel()
        self.entries = entries
        self.endResetModel()

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.entries)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 1

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        entry = self.entries[index.row()]
        return f"{entry.name}, {entry.status}" if role == Qt.ItemDataRole.AccessibleTextRole else None


class _Row(QStyledItemDelegate):
    """A thumbnail, and the name above the status."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        model, box = index.model(), option.rect
        assert isinstance(model, _Model)
        entry, words = model.entries[index.row()], box.adjusted(SHOWN_AT + 20, 5, -6, -4)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(box, QColor(theme.CHOSEN))
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawPixmap(
            QRect(box.left() + 10, box.top() + 5, SHOWN_AT, SHOWN_AT), model.thumbnails.get(entry.key)
        )
        painter.setPen(QColor(theme.TEXT))
        painter.drawText(
            words,
            Qt.AlignmentFlag.AlignTop,
            option.fontMetrics.elidedText(entry.name, Qt.TextElideMode.ElideMiddle, words.width()),
        )
        painter.setPen(QColor(_COLOURS.get(entry.status, theme.MUTED)))
        painter.drawText(words, Qt.AlignmentFlag.AlignBottom, entry.status)


class Worklist(QFrame):
    chosen = Signal(int)
    listed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("side")
        self._session, self._most, self._matching, self.total = session, PAGE, 0, 0
        self._current: int | None = None
        self.filter = w.named(QComboBox(), "Which cases")
        self.filter.addItems(list(Which))
        self.search = w.named(QLineEdit(placeholderText="Search cases", clearButtonEnabled=True), "Search")
        self.order, self.thumbnails = w.named(QComboBox(), "Order", "tight"), Thumbnails(session, self)
        self.order.addItems(list(Order))
        self._count, self._model = w.text("", "small"), _Model(self, self.thumbnails)
        self.table = w.plain_table(QTableView(), "Worklist")
        self.table.setModel(self._model)
        self.table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        header = self.table.horizontalHeader()
        header.hide()
        header.setStretchLastSection(True)
        self.table.setItemDelegate(_Row(self.table))
        self.table.verticalHeader().setDefaultSectionSize(SHOWN_AT + 10)
        self.thumbnails.made.connect(self.table.viewport().update)
        self.order.currentIndexChanged.connect(self.start_over)
        self.setLayout(
            w.column(
                w.column(self.filter, self.search, w.row((self._count, 1), self.order), margin=10),
                self.table,
                spacing=0,
            )
        )
        self.filter.currentIndexChanged.connect(self.start_over)
        self.search.textChanged.connect(self.start_over)
        self.table.verticalScrollBar().valueChanged.connect(self._scrolled)
        self.table.pressed.connect(lambda index: self.chosen.emit(self.entries[index.row()].key))

    @property
    def entries(self) -> list[Entry]:
        return self._model.entries

    def refresh(self) -> None:
        query = Query(
            Which(self.filter.currentText()), Order(self.order.currentText()), self.search.text(), self._most
        )
        self._session.fetch(
            "worklist", lambda project: queues.list_cases(project, query), self._show, Lane.LIST
        )

    def drop(self, key: int) -> None:
        """Keep a case from coming up again before the next refresh."""
        self._session.jobs.cancel("worklist")
        self._model.entries = [
            replace(entry, signed=True) if entry.key == key else entry for entry in self.entries
        ]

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

    def coming(self, most: int) -> list[Entry]:
        """The unsigned cases after the open one: on down the list, then round from the top."""
        row, entries = self._row(), self.entries
        order = entries if row is None else chain(islice(entries, row + 1, None), islice(entries, row))
        return list(islice((entry for entry in order if not entry.signed), most))

    def next_unsigned(self) -> int | None:
        return next((entry.key for entry in self.coming(1)), None)

    def _row(self) -> int | None:
        return next((row for row, entry in enumerate(self.entries) if entry.key == self._current), None)

    def start_over(self) -> None:
        self._most = PAGE
        self._model.replace([])
        self.refresh()

    def _scrolled(self, position: int) -> None:
        if position > self._most - PAGE // 5 and self._matching > self._most:
            self._most += PAGE
            self.refresh()

    def _show(self, listing: Listing) -> None:
        entries, position, row = listing.entries, self.table.verticalScrollBar().value(), self._row()
        if listing.total != self.total:
            self.thumbnails.retry_blanks()
        # The open case stays listed, so that its place is not lost when it leaves the queue.
        if row is not None and all(entry.key != self._current for entry in entries):
            entries.insert(row, self.entries[row])
        self._matching, self.total = listing.matching, listing.total
        self._model.replace(entries)
        self._count.setText(f"{listing.matching:,} of {count(listing.total, 'case')}")
        self.mark(self._current)
        self.table.verticalScrollBar().setValue(position)
        self.listed.emit()
