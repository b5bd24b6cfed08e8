"""The image itself. Left drag windows, middle drag pans, right drag zooms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QTransform

from hdm_desktop.imaging.picture import Picture, Pixels, Voi, as_window
from hdm_desktop.ui import theme

DRAG_PIXELS = 300  # dragging this far changes the width by a factor of e, or the level by one width
LEAST_ZOOM, MOST_ZOOM = 0.01, 400


@dataclass(frozen=True)
class Look:
    """How the image is shown. The default is how it was first shown."""

    voi: Voi | None = None
    negative: bool = False
    flipped: bool = False
    turns: int = 0  # clockwise quarters, after any flip
    overlays: bool = True

    @property
    def badge(self) -> str:
        parts = (
            "INVERTED" * self.negative,
            "FLIPPED" * self.flipped,
            f"ROTATED {90 * self.turns}\N{DEGREE SIGN}" * bool(self.turns),
        )
        return "  ".join(filter(None, parts))


class _Box(pg.ViewBox):  # type: ignore[misc]
    """A view box with a reading room's mouse."""

    dragged = Signal(object)
    zoomed = Signal(float, object)
    wheeled = Signal(int, object)

    def mouseDragEvent(self, event: Any, axis: None = None) -> None:
        event.accept()
        if event.button() == Qt.MouseButton.RightButton:
            self.zoomed.emit(1.008 ** (event.lastPos() - event.pos()).y(), event.buttonDownPos())
        elif (
            event.button() == Qt.MouseButton.MiddleButton
            or event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        ):
            self.translateBy(self.mapToView(event.lastPos()) - self.mapToView(event.pos()))
        else:
            self.dragged.emit(event)

    def wheelEvent(self, event: Any, axis: None = None) -> None:
        event.accept()
        self.wheeled.emit(event.delta(), event.pos())


class Canvas(pg.GraphicsView):  # type: ignore[misc]
    """Draws only what is in view, from the smallest level that still has a pixel for each on screen.

    Everything on `sheet` is placed in the image's own pixels, however the image is flipped or turned.
    """

    drawn = Signal()
    first_painted = Signal()  # from inside the paint event
    pressed = Signal()
    frame_stepped = Signal(int)
    traced = Signal(QPointF, QPointF, bool)  # while `tracing`: from, to, and whether the drag has ended

    def __init__(self) -> None:
        super().__init__(background="k")
        self.setAccessibleName("Image")
        self.setRenderHints(QPainter.RenderHint.SmoothPixmapTransform | QPainter.RenderHint.Antialiasing)
        self.box = _Box(lockAspect=True, invertY=True, enableMenu=False, defaultPadding=0)
        self.box.disableAutoRange()
        self.sheet, self.item, self.heat = (
            pg.ItemGroup(),
            pg.ImageItem(axisOrder="row-major"),
            pg.ImageItem(axisOrder="row-major"),
        )
        self.box.addItem(self.sheet)
        self.sheet.addItem(self.item)
        self.sheet.addItem(self.heat)
        self.setCentralItem(self.box)
        self.levels: Sequence[Picture] = ()
        self.look, self.tracing, self._fitted = Look(), False, True
        self._shown: tuple[object, ...] = ()
        self.painted = False  # whether this image, or the lack of one, has reached the screen
        self.box.dragged.connect(self._drag)
        self.box.zoomed.connect(self.zoom)
        self.box.wheeled.connect(self._wheel)
        self.box.sigRangeChanged.connect(self._draw)
        self.box.sigResized.connect(lambda: self.fit() if self._fitted else self._draw())

    @property
    def magnification(self) -> float:
        """Screen pixels for each image pixel."""
        return float(self.box.width() * self.devicePixelRatioF() / self.box.viewRect().width())

    @property
    def bounds(self) -> QRectF:
        return QRectF(0, 0, *self.levels[0].stored.shape[1::-1]) if self.levels else QRectF()

    def show_levels(self, levels: Sequence[Picture], keep_view: bool = False) -> None:
        if (
            keep_view and self.levels and not self.levels[0].choices
        ):  # frames must not each get their own range
            self.look = replace(self.look, voi=self.look.voi or self.levels[0].voi)
        self.levels = levels
        self.heat.clear()
        if keep_view:
            self._draw()
        else:
            self.painted = False
            self.reset()
            self.viewport().update()

    def change(self, **changes: Any) -> None:
        turned, self.look = (
            changes.get("turns", self.look.turns) != self.look.turns,
            replace(self.look, **changes),
        )
        if self.levels:
            middle, aspect = self.bounds.center(), self.levels[0].scale.aspect
            placed = QTransform().rotate(90 * self.look.turns).scale(-1 if self.look.flipped else 1, aspect)
            self.sheet.setTransform(placed.translate(-middle.x(), -middle.y()))
        if turned:
            self.fit()
        self._draw()

    def flip(self) -> None:
        """Left to right as it is on screen."""
        self.change(flipped=not self.look.flipped, turns=-self.look.turns % 4)

    def reset(self) -> None:
        """The view as it was first shown."""
        self.look = Look()
        self.change()
        self.fit()

    def fit(self) -> None:
        self._fitted = True
        if self.levels:
            self.box.setRange(self.sheet.mapRectToParent(self.bounds))
            self._draw()

    def zoom(self, factor: float, about: QPointF | None = None) -> None:
        self._fitted = False  # a change of size must not undo the reader's zoom
        factor = min(max(factor, LEAST_ZOOM / self.magnification), MOST_ZOOM / self.magnification)
        self.box.scaleBy((1 / factor, 1 / factor), None if about is None else self.box.mapToView(about))

    def pan(self, across: int, down: int) -> None:
        step = self.box.viewRect().width() / 8
        self.box.translateBy(x=across * step, y=down * step)

    def show_heat(self, drops: Pixels | None) -> None:
        """Tint where the log-odds drop. The scale never goes below 1, so that weak evidence looks weak."""
        if drops is None or not self.levels:
            self.heat.clear()
            return
        tint = np.full((*drops.shape, 4), QColor(theme.AMBER).getRgb(), np.uint8)
        tint[..., 3] = 150 * np.clip(drops / max(drops.max(), 1), 0, 1)
        self.heat.setImage(tint, autoLevels=False, levels=None)
        self.heat.setRect(self.bounds)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.painted:
            self.painted = True
            self.first_painted.emit()

    def mousePressEvent(self, event: Any) -> None:
        self.pressed.emit()
        super().mousePressEvent(event)

    def _wheel(self, delta: int, position: QPointF) -> None:
        if self.levels and self.levels[0].frames > 1:
            self.frame_stepped.emit(-1 if delta > 0 else 1)
        else:
            self.zoom(1.0015**delta, position)

    def _drag(self, event: Any) -> None:
        if self.levels and self.tracing:
            ends = (
                self.sheet.mapFromParent(self.box.mapToView(at))
                for at in (event.buttonDownPos(), event.pos())
            )
            self.traced.emit(*ends, event.isFinish())
        elif self.levels:
            old, moved = as_window(self.look.voi or self.levels[0].voi), event.pos() - event.lastPos()
            half = max(old.high - old.low, 1e-6) / 2 * math.exp(moved.x() / DRAG_PIXELS)
            centre = (old.high + old.low) / 2 + 2 * half * moved.y() / DRAG_PIXELS
            self.change(voi=replace(old, low=centre - half, high=centre + half))

    def _draw(self) -> None:
        seen = self.sheet.mapRectFromParent(self.box.viewRect()).intersected(self.bounds)
        if seen.isEmpty():
            self.item.clear()
            self._shown = ()
        else:
            level = min(max(int(-math.log2(max(self.magnification, 1e-6))), 0), len(self.levels) - 1)
            step, look = 2**level, self.look
            top, left = int(seen.top() / step), int(seen.left() / step)
            edges = top, math.ceil(seen.bottom() / step), left, math.ceil(seen.right() / step)
            if self._shown != (wanted := (self.levels[level], edges, look)):
                self._shown, pixels = (
                    wanted,
                    self.levels[level].part(*edges).render(look.voi, look.negative, look.overlays),
                )
                self.item.setImage(pixels, autoLevels=False, levels=None)
                self.item.setRect(
                    QRectF(left * step, top * step, pixels.shape[1] * step, pixels.shape[0] * step)
                )
        self.drawn.emit()
