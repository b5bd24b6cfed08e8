"""The image itself. Left drag windows, middle drag pans, right drag zooms."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter

from hdm_desktop.imaging.picture import Picture, Pixels, Window
from hdm_desktop.ui import theme

DRAG_PIXELS = 300  # dragging this far changes the width by a factor of e, or the level by one width


class _Box(pg.ViewBox):  # type: ignore[misc]
    """A view box with a reading room's mouse."""

    windowed = Signal(float, float)
    wheeled = Signal(int, object)

    def mouseDragEvent(self, event: Any, axis: None = None) -> None:
        event.accept()
        moved, shifted = event.pos() - event.lastPos(), event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if event.button() == Qt.MouseButton.RightButton:
            self.zoom(1.008 ** -moved.y(), event.buttonDownPos())
        elif event.button() == Qt.MouseButton.MiddleButton or shifted:
            self.translateBy(self.mapToView(event.lastPos()) - self.mapToView(event.pos()))
        else:
            self.windowed.emit(moved.x(), moved.y())

    def wheelEvent(self, event: Any, axis: None = None) -> None:
        event.accept()
        self.wheeled.emit(event.delta(), event.pos())

    def zoom(self, factor: float, about: Any = None) -> None:
        self.scaleBy((1 / factor, 1 / factor), None if about is None else self.mapToView(about))


class Canvas(pg.GraphicsView):  # type: ignore[misc]
    """Draws only what is in view, from the smallest level that still has a pixel for each on screen."""

    drawn = Signal()
    frame_stepped = Signal(int)

    def __init__(self) -> None:
        super().__init__(background="k")
        self.setAccessibleName("Image")
        self.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        self.box = _Box(lockAspect=True, invertY=True, enableMenu=False, defaultPadding=0)
        self.box.disableAutoRange()
        self.item = pg.ImageItem(axisOrder="row-major")
        self.box.addItem(self.item)
        self.heat = pg.ImageItem(axisOrder="row-major")
        self.box.addItem(self.heat)
        self.setCentralItem(self.box)
        self.levels: Sequence[Picture] = ()
        self.window_: Window | None = None
        self.box.windowed.connect(self._drag_window)
        self.box.wheeled.connect(self._wheel)
        self.box.sigTransformChanged.connect(self._draw)
        self.box.sigResized.connect(self._resized)

    @property
    def magnification(self) -> float:
        """Screen pixels for each image pixel."""
        return float(self.box.width() * self.devicePixelRatioF() / self.box.viewRect().width())

    def show_levels(self, levels: Sequence[Picture], keep_view: bool = False) -> None:
        self.levels = levels
        self.heat.clear()
        if keep_view:
            self._draw()
        else:
            self.reset()

    def show_heat(self, drops: Pixels | None) -> None:
        """Tint where the log-odds drop. The scale never goes below 1, so that weak evidence looks weak."""
        if drops is None or not self.levels:
            self.heat.clear()
            return
        tint = np.full((*drops.shape, 4), QColor(theme.AMBER).getRgb(), np.uint8)
        tint[..., 3] = 150 * np.clip(drops / max(drops.max(), 1), 0, 1)
        self.heat.setImage(tint, autoLevels=False, levels=None)
        self.heat.setRect(self._bounds())

    def reset(self) -> None:
        """The view as it was first shown."""
        self.window_ = None
        if self.levels:
            self.box.setRange(self._bounds())
        self._draw()

    def _bounds(self) -> QRectF:
        rows, columns = self.levels[0].stored.shape[:2]
        return QRectF(0, 0, columns, rows * self.levels[0].aspect)

    def _resized(self) -> None:
        if self.levels:
            self.box.setRange(self._bounds())

    def _wheel(self, delta: int, position: Any) -> None:
        if self.levels and self.levels[0].frames > 1:
            self.frame_stepped.emit(-1 if delta > 0 else 1)
        else:
            self.box.zoom(1.0015**delta, position)

    def _drag_window(self, right: float, down: float) -> None:
        if self.levels:
            old = self.window_ or self.levels[0].window
            half = max(old.high - old.low, 1e-6) / 2 * math.exp(right / DRAG_PIXELS)
            centre = (old.high + old.low) / 2 + 2 * half * down / DRAG_PIXELS
            self.window_ = replace(old, low=centre - half, high=centre + half)
            self._draw()

    def _draw(self) -> None:
        seen = self.box.viewRect().intersected(self._bounds()) if self.levels else QRectF()
        if seen.isEmpty():
            self.item.clear()
        else:
            level = min(max(int(-math.log2(max(self.magnification, 1e-6))), 0), len(self.levels) - 1)
            wide, tall = 2**level, 2**level * self.levels[0].aspect
            top, left = int(seen.top() / tall), int(seen.left() / wide)
            part = self.levels[level].part(
                top, math.ceil(seen.bottom() / tall), left, math.ceil(seen.right() / wide)
            )
            self.item.setImage(pixels := part.render(self.window_), autoLevels=False, levels=None)
            self.item.setRect(QRectF(left * wide, top * tall, pixels.shape[1] * wide, pixels.shape[0] * tall))
        self.drawn.emit()
