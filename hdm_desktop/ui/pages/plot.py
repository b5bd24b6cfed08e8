"""A line plot in the theme's colours."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import Qt

from hdm_desktop.ui import theme


class Plot(pg.PlotWidget):  # type: ignore[misc]
    """Titles are the program's own words, since pyqtgraph reads them as markup."""

    def __init__(self, across: str, up: str) -> None:
        super().__init__(background=theme.PANEL, enableMenu=False)
        self.setAccessibleName(f"{up} against {across}")
        self.setFixedHeight(210)
        self.setAntialiasing(True)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        for side, title in (("bottom", across), ("left", up)):
            axis = self.getAxis(side)
            axis.setPen(theme.LINE)
            axis.setTextPen(theme.MUTED)
            axis.enableAutoSIPrefix(False)
            axis.setStyle(maxTickLevel=0)
            axis.setLabel(title, color=theme.MUTED)

    def wheelEvent(self, event: Any) -> None:
        event.ignore()  # the page scrolls instead

    def line(
        self, x: Any, y: Any, colour: str = theme.ACCENT, dots: bool = True, name: str | None = None
    ) -> None:
        marks = {"symbol": "o", "symbolSize": 6, "symbolBrush": colour, "symbolPen": None} if dots else {}
        self.plot(x, y, pen=pg.mkPen(colour, width=2), antialias=True, name=name, **marks)

    def guide(self, x: Any, y: Any, colour: str = theme.FAINT) -> None:
        self.plot(x, y, pen=pg.mkPen(colour, style=Qt.PenStyle.DashLine))

    def whiskers(self, x: Any, low: Any, high: Any) -> None:
        self.addItem(pg.ErrorBarItem(x=x, y=low, top=high - low, pen=pg.mkPen(theme.MUTED)))

    def band(self, start: float, end: float) -> None:
        self.addItem(
            pg.LinearRegionItem((start, end), movable=False, brush=theme.GREEN + "30", pen=pg.mkPen(None))
        )
