"""Small builders. Text from users and models goes through these, and so is never read as markup."""

import html
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractItemView,
    QBoxLayout,
    QDialog,
    QFrame,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QLayout,
    QMessageBox,
    QPushButton,
    QScrollArea,
    QTableView,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

STRETCH = None
Item = QWidget | QLayout | tuple[QWidget | QLayout, int] | None
"""A widget or layout, the same with its share of spare room, or `STRETCH`."""
Box = TypeVar("Box", bound=QBoxLayout)
Widget = TypeVar("Widget", bound=QWidget)
Table = TypeVar("Table", bound=QTableView)


def text(words: str = "", style: str = "", wrap: bool = True) -> QLabel:
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(words)
    label.setObjectName(style)
    label.setWordWrap(wrap)
    return label


def say(label: QLabel, words: str) -> None:
    """Show a line only when there is something to say."""
    label.setText(words)
    label.setVisible(bool(words))


def named(widget: Widget, name: str, style: str = "") -> Widget:
    """Give a control the name that a screen reader speaks."""
    widget.setAccessibleName(name)
    widget.setObjectName(style)
    return widget


def literal(words: str) -> str:
    """For buttons and menus, where & marks a shortcut."""
    return words.replace("&", "&&")


def explain(widget: QWidget, words: str) -> None:
    widget.setToolTip(words and f"<p>{html.escape(words)}</p>")
    widget.setAccessibleDescription(words)


def button(words: str, action: Callable[[], object], style: str = "") -> QPushButton:
    made = QPushButton(literal(words))
    made.setObjectName(style)
    made.clicked.connect(lambda: action())
    return made


def ends(dialog: QDialog, go: QPushButton) -> QHBoxLayout:
    """A dialog's last row: Cancel, and the button that Enter presses."""
    go.setDefault(True)
    return row(STRETCH, button("Cancel", dialog.reject), go)


def toggle(words: str, action: Callable[[bool], object]) -> QPushButton:
    """A small button that stays down. `action` hears only the user's clicks."""
    made = QPushButton(words)
    made.setObjectName("mini")
    made.setCheckable(True)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.clicked.connect(lambda: action(made.isChecked()))
    return made


def restyle(widget: QWidget, name: str, value: object) -> None:
    """Set a property that the style sheet selects on."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def row(*items: Item, margin: int = 0, spacing: int = 8) -> QHBoxLayout:
    return _filled(QHBoxLayout(), items, margin, spacing)


def column(*items: Item, margin: int = 0, spacing: int = 8) -> QVBoxLayout:
    return _filled(QVBoxLayout(), items, margin, spacing)


def frame(layout: QLayout, style: str = "") -> QFrame:
    made = QFrame()
    made.setObjectName(style)
    made.setLayout(layout)
    return made


def card(title: str, *items: Item) -> QFrame:
    return frame(column(text(title, "heading"), *items, margin=16), "card")


def scrolling(layout: QLayout) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(frame(layout, "scrolled"))
    return area


def plain_table(table: Table, name: str) -> Table:
    """Whole rows, no grid, no editing."""
    table.setAccessibleName(name)
    table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
    table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
    table.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
    table.setShowGrid(False)
    table.setWordWrap(False)
    table.setTabKeyNavigation(False)
    table.verticalHeader().hide()
    table.verticalHeader().setDefaultSectionSize(28)
    table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
    table.horizontalHeader().setHighlightSections(False)
    return table


def fill_table(
    table: QTableWidget, header: Sequence[str], rows: Sequence[Sequence[object]], most_rows: int = 0
) -> None:
    """With `most_rows`, the table is made just tall enough, and scrolls past that many."""
    if most_rows:
        table.setFixedHeight(28 * min(len(rows), most_rows) + 40)
    table.setColumnCount(len(header))
    table.setHorizontalHeaderLabels(list(header))
    table.setRowCount(len(rows))
    for down, cells in enumerate(rows):
        for across, cell in enumerate(cells):
            table.setItem(down, across, QTableWidgetItem(str(cell)))
    table.horizontalHeader().resizeSections(QHeaderView.ResizeMode.ResizeToContents)
    table.horizontalHeader().setStretchLastSection(True)


def message_box(parent: QWidget, title: str, words: str) -> QMessageBox:
    box = QMessageBox(parent)
    box.setWindowTitle(title)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(words)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box


def _filled(layout: Box, items: Iterable[Item], margin: int, spacing: int) -> Box:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for item in items:
        part, share = item if isinstance(item, tuple) else (item, 0)
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QWidget):
            layout.addWidget(part, share)
        else:
            layout.addLayout(part, share)
    return layout
