"""The project's own history under every method, to choose one and where to stop."""

from dataclasses import replace

import pyqtgraph as pg
from PySide6.QtWidgets import QComboBox, QTableWidget

from hdm_desktop.ui import theme
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.page import Page
from hdm_desktop.ui.pages.plot import Plot
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import evaluating

ABOUT = "Replay the reads of the reference cases under each method, to see what each amount of reading buys."


class EvaluationPage(Page):
    """Replaying takes seconds, so it waits to be asked."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._stops: list[evaluating.Score] = []
        self.summary, self.run = w.text(ABOUT, "muted"), w.button("Replay the history", self._run, "primary")
        self.table, self.plot = w.plain_table(QTableWidget(), "Methods"), Plot("Reads a case", "Error (%)")
        self.plot.setFixedHeight(330)
        self.stop, self.use = w.named(QComboBox(), "Where to stop"), w.button("Stop here", self._use)
        key = w.text(
            "The line is our default at each stopping point; the numbers are the methods in the table.",
            "small",
        )
        curve = w.card("Error against reading", key, self.plot, w.row((self.stop, 1), self.use), w.STRETCH)
        self._results = w.frame(w.row((curve, 1), (w.card("Methods", self.table, w.STRETCH), 1), spacing=16))
        self.lay_out("Evaluate", self.summary, w.row(self.run, w.STRETCH), self._results)
        self._results.hide()

    def _run(self) -> None:
        self.session.perform("Replaying", evaluating.evaluate, self._show, topic="evaluate")

    def _show(self, found: evaluating.Evaluation) -> None:
        self._stops = found.stops
        self.summary.setText(str(found))
        rows = [[number, *score.cells()] for number, score in enumerate(found.methods, start=1)]
        w.fill_table(self.table, ["", *evaluating.HEADER], rows, most_rows=len(rows))
        self.plot.clear()
        self.plot.line([stop.reads for stop in found.stops], [100 * stop.error for stop in found.stops])
        spots: dict[tuple[float, float], list[str]] = {}
        for number, score in enumerate(found.methods, start=1):
            spots.setdefault((round(score.reads, 2), round(100 * score.error, 2)), []).append(str(number))
        for (reads, error), numbers in spots.items():
            self.plot.plot(
                [reads], [error], symbol="d", symbolSize=9, symbolBrush=theme.AMBER, symbolPen=None
            )
            self.plot.addItem(mark := pg.TextItem(", ".join(numbers), theme.MUTED, anchor=(-0.1, 0.5)))
            mark.setPos(reads, error)
        self.plot.setRange(
            xRange=(0, 1.12 * max(x for x, _ in spots)), yRange=(0, 1.05 * max(y for _, y in spots))
        )
        self.stop.clear()
        self.stop.addItems(
            [
                f"Settle at {s.settle:g}: {s.error:.1%} error, {s.reads:.2f} reads, {s.adjudicated:.0%} to adjudicate"
                for s in found.stops
            ]
        )
        self.stop.setCurrentIndex(
            [stop.settle for stop in found.stops].index(self.session.project.task.settle_at)
        )
        self._results.show()

    def _use(self) -> None:
        self.session.task_wanted.emit(
            replace(self.session.project.task, settle=self._stops[self.stop.currentIndex()].settle)
        )
