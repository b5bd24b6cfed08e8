"""Rulers, the cardiothoracic ratio and boxes, drawn over an image."""

from collections.abc import Sequence
from enum import Enum
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QLineF, QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtWidgets import QGraphicsLineItem, QGraphicsRectItem

from hdm_desktop.domain.records import Box
from hdm_desktop.ui import theme
from hdm_desktop.ui.reading.canvas import Canvas


class Tool(Enum):
    """What a left drag does, as the hint says it."""

    WINDOW = "Drag: window    Middle drag: pan    Right drag: zoom"
    RULER = "Drag from one end to the other"
    HEART = "Drag from the heart's right border to its left"
    CHEST = "Now drag across the chest, inside the ribs"
    BOX = "Drag a box round the finding"


class Marks(QObject):
    """Measurements last as long as the image is shown. Boxes are the caller's to keep."""

    box_drawn = Signal(QRectF)
    tool_changed = Signal()

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._canvas, self.tool, self._heart = canvas, Tool.WINDOW, 0.0
        self._kept: list[Any] = []
        self._boxes: list[Any] = []
        self._live: list[Any] = []
        self.readings: list[str] = []
        canvas.traced.connect(self._trace)

    def use(self, tool: Tool) -> None:
        self.tool, self._canvas.tracing = tool, tool is not Tool.WINDOW
        self._canvas.viewport().setCursor(
            Qt.CursorShape.CrossCursor if self._canvas.tracing else Qt.CursorShape.ArrowCursor
        )
        self.tool_changed.emit()

    def clear(self) -> None:
        self._remove(self._kept)
        self._remove(self._live)
        self.readings.clear()
        self.use(Tool.WINDOW)

    def show_boxes(self, boxes: Sequence[Box]) -> None:
        self._remove(self._boxes)
        for box in boxes:
            shape = QRectF(box.x, box.y, box.width, box.height)
            self._boxes += self._add(
                QGraphicsRectItem(shape), box.label, shape.topLeft(), theme.GREEN, (0, 1)
            )

    def _trace(self, start: QPointF, end: QPointF, finished: bool) -> None:
        self._remove(self._live)
        if self.tool is Tool.BOX:
            shape = QRectF(start, end).normalized().intersected(self._canvas.bounds)
            if not finished:
                self._live = self._add(QGraphicsRectItem(shape), "", start, theme.GREEN)
            elif not shape.isEmpty():
                self.box_drawn.emit(shape)
        else:
            if self.tool is not Tool.RULER:  # both diameters are transverse, as the image now stands
                end = (
                    QPointF(start.x(), end.y())
                    if self._canvas.look.turns % 2
                    else QPointF(end.x(), start.y())
                )
            scale = self._canvas.levels[0].scale
            length = scale.length(end.x() - start.x(), end.y() - start.y())
            self._heart = length if self.tool is Tool.HEART else self._heart
            words = (
                f"Cardiothoracic ratio {self._heart / length:.2f}"
                if self.tool is Tool.CHEST and length
                else scale.in_words(length)
            )
            self._live = self._add(
                QGraphicsLineItem(QLineF(start, end)), words, (start + end) / 2, theme.ACCENT
            )
            if finished:
                self._kept, self._live = self._kept + self._live, []
                self.readings.append(words)
        if finished:
            self.use(Tool.CHEST if self.tool is Tool.HEART else Tool.WINDOW)

    def _add(
        self, shape: Any, words: str, at: QPointF, colour: str, anchor: tuple[float, float] = (0.5, 1.1)
    ) -> list[Any]:
        shape.setPen(pg.mkPen(colour, width=2))
        label = pg.TextItem(words, colour, anchor=anchor, fill=(0, 0, 0, 170) if words else None)
        label.setPos(at)
        for item in (shape, label):
            self._canvas.sheet.addItem(item)
        return [shape, label]

    def _remove(self, items: list[Any]) -> None:
        while items:
            self._canvas.scene().removeItem(items.pop())
