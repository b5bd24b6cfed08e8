"""Heat maps and interval bars, painted with their numbers so that colour is never the only signal."""

import html
from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QToolTip, QWidget

from hdm_desktop.ui import theme

_Align = Qt.AlignmentFlag
ROW = 25


@dataclass(frozen=True)
class Cell:
    """`share` sets the shade; `good` its colour."""

    text: str
    share: float
    good: bool
    meaning: str


@dataclass(frozen=True)
class Interval:
    """A value from 0 to 1 with its interval, or None where there are too few cases to draw one."""

    span: tuple[float, float, float] | None
    text: str
    meaning: str


class _Rows(QWidget):
    """Named rows under a header."""

    header = ROW

    def __init__(self, name: str) -> None:
        super().__init__(accessibleName=name)
        self.names: Sequence[str] = ()
        self.left = 0

    def set_names(self, names: Sequence[str], meanings: Sequence[str]) -> None:
        self.names = names
        self.left = min(
            190, 14 + max((self.fontMetrics().horizontalAdvance(name) for name in names), default=0)
        )
        self.setFixedHeight(self.header + ROW * len(names))
        self.setAccessibleDescription(" ".join(meanings))
        self.update()

    def meaning(self, row: int, x: float) -> str:
        raise NotImplementedError

    def draw(self, painter: QPainter) -> None:
        raise NotImplementedError

    def write(self, painter: QPainter, box: QRectF, text: str, colour: str, align: Qt.AlignmentFlag) -> None:
        painter.setPen(QColor(colour))
        fitted = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(box.width()))
        painter.drawText(box, align | _Align.AlignVCenter, fitted)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for row, name in enumerate(self.names):
                self.write(
                    painter,
                    QRectF(0, self.header + row * ROW, self.left - 8, ROW),
                    name,
                    theme.TEXT,
                    _Align.AlignLeft,
                )
            if self.names:
                self.draw(painter)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and 0 <= (row := (event.y() - self.header) // ROW) < len(self.names):
            QToolTip.showText(event.globalPos(), f"<p>{html.escape(self.meaning(row, event.x()))}</p>", self)
            return True
        return super().event(event)


class HeatMap(_Rows):
    clicked = Signal(int, int)

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.columns: Sequence[str] = ()
        self.cells: Sequence[Sequence[Cell]] = ()

    def show_cells(
        self, rows: Sequence[str], columns: Sequence[str], cells: Sequence[Sequence[Cell]]
    ) -> None:
        self.columns, self.cells = columns, cells
        self.header = ROW if len(columns) <= 4 else 110
        self.set_names(rows, [cell.meaning for line in cells for cell in line if cell.share])
        self.setMinimumWidth(self.left + len(columns) * (64 if len(columns) <= 4 else 30))

    def meaning(self, row: int, x: float) -> str:
        return self.cells[row][self._column(x)].meaning

    def mousePressEvent(self, event: QMouseEvent) -> None:
        row = int(event.position().y() - self.header) // ROW
        if 0 <= row < len(self.names) and event.position().x() >= self.left:
            self.clicked.emit(row, self._column(event.position().x()))

    def draw(self, painter: QPainter) -> None:
        wide = (self.width() - self.left) / len(self.columns)
        for across, name in enumerate(self.columns):
            x = self.left + across * wide
            if self.header == ROW:
                self.write(painter, QRectF(x, 0, wide, ROW), name, theme.MUTED, _Align.AlignHCenter)
            else:
                painter.save()
                painter.translate(x, self.header - 4)
                painter.rotate(-90)
                self.write(painter, QRectF(0, 0, self.header - 4, wide), name, theme.MUTED, _Align.AlignLeft)
                painter.restore()
            for down, line in enumerate(self.cells):
                cell, box = line[across], QRectF(x + 1, self.header + down * ROW + 1, wide - 2, ROW - 2)
                shade = QColor(theme.ACCENT if cell.good else theme.AMBER)
                shade.setAlphaF(0.55 * cell.share**0.6)
                painter.fillRect(box, QColor(theme.GROUND))
                painter.fillRect(box, shade)
                self.write(
                    painter, box, cell.text, theme.TEXT if cell.share else theme.FAINT, _Align.AlignHCenter
                )

    def _column(self, x: float) -> int:
        return min(
            max(int((x - self.left) / (self.width() - self.left) * len(self.columns)), 0),
            len(self.columns) - 1,
        )


class IntervalBars(_Rows):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.intervals: Sequence[Interval] = ()
        self._mark: float | None = None

    def show_intervals(
        self, rows: Sequence[str], intervals: Sequence[Interval], mark: float | None = None
    ) -> None:
        self.intervals, self._mark = intervals, mark
        self.set_names(rows, [interval.meaning for interval in intervals])
        self.setMinimumWidth(self.left + 230)

    def meaning(self, row: int, x: float) -> str:
        return self.intervals[row].meaning

    def draw(self, painter: QPainter) -> None:
        notes = 18 + max(self.fontMetrics().horizontalAdvance(interval.text) for interval in self.intervals)
        wide = self.width() - self.left - notes

        def at(share: float, y: float) -> QPointF:
            return QPointF(self.left + share * wide, y)

        for share in (0, 0.5, 1):
            self.write(
                painter,
                QRectF(at(share, 0).x() - 25, 0, 50, ROW),
                f"{share:.0%}",
                theme.MUTED,
                _Align.AlignHCenter,
            )
            painter.setPen(QColor(theme.LINE))
            painter.drawLine(at(share, ROW), at(share, self.height()))
        if self._mark is not None:
            painter.setPen(QPen(QColor(theme.AMBER), 1, Qt.PenStyle.DashLine))
            painter.drawLine(at(self._mark, ROW), at(self._mark, self.height()))
        for row, interval in enumerate(self.intervals):
            top = self.header + row * ROW
            self.write(
                painter,
                QRectF(self.width() - notes, top, notes, ROW),
                interval.text,
                theme.MUTED,
                _Align.AlignRight,
            )
            if interval.span:
                low, value, high = (at(share, top + ROW / 2) for share in interval.span)
                painter.setPen(QPen(QColor(theme.CHOSEN).lighter(150), 4, c=Qt.PenCapStyle.RoundCap))
                painter.drawLine(low, high)
                painter.setPen(QPen(QColor(theme.ACCENT), 10, c=Qt.PenCapStyle.RoundCap))
                painter.drawPoint(value)
