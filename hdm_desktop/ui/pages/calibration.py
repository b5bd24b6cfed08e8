"""What the sets promise, and the evidence."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QDoubleSpinBox, QFileDialog, QGridLayout

from hdm_desktop.domain.task import Task
from hdm_desktop.domain.words import count, percent
from hdm_desktop.ui import theme
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.page import Page
from hdm_desktop.ui.pages.charts import Interval, IntervalBars
from hdm_desktop.ui.pages.plot import Plot
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import calibrating, promise


class CalibrationPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._evidence: promise.Evidence | None = None
        self.sentence, self.warning = w.text("", "lead"), w.text("", "warning")
        self.calibrate = w.button("Calibrate now", self._calibrate, "primary")
        self.alpha = w.named(QDoubleSpinBox(minimum=0.01, maximum=0.95, singleStep=0.05), "Alpha")
        self.alpha.setValue(session.project.task.alpha)
        self.use_alpha = w.button("Use this alpha", self._use_alpha)
        self._at_alpha, self._plateaus, self._drift_text = (w.text("", "small") for _ in range(3))
        self.risk, self.sizes = Plot("Alpha", "Miss rate"), Plot("Alpha", "Labels in a set")
        self.reliability = Plot("Stated probability", "Share present")
        self.drift, self.misses = (
            Plot("Audit cases since calibration", "Miss rate"),
            IntervalBars("Misses by label"),
        )
        by_label = "How often the set left out a label that was present, with 95% intervals. "
        by_label += "The dashed line is alpha, which binds only the average and critical labels."
        cards = [
            w.card("Miss rate", self._plateaus, w.STRETCH, self.risk),
            w.card("Set size", self._at_alpha, w.STRETCH, self.sizes),
            w.card(
                "Reliability",
                w.text("On the dashed line, a stated 30% comes true 30% of the time.", "small"),
                self.reliability,
            ),
            w.card("Drift", self._drift_text, w.STRETCH, self.drift),
        ]
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(16)
        for place, card in enumerate(cards):
            grid.addWidget(card, *divmod(place, 2))
        grid.addWidget(
            w.card("Misses by label", w.text(by_label, "small"), self.misses, w.STRETCH), 0, 2, 2, 1
        )
        for place in range(3):
            grid.setColumnStretch(place, 1)
        self._charts = w.frame(grid)
        carry = w.button("Carry over from another project\N{HORIZONTAL ELLIPSIS}", self._carry_over)
        controls = w.row(
            self.calibrate,
            carry,
            w.STRETCH,
            w.text("Tolerated miss rate (alpha)", "muted", False),
            self.alpha,
            self.use_alpha,
        )
        self.lay_out("Calibration", self.sentence, self.warning, controls, self._charts)
        self._charts.hide()
        self.alpha.valueChanged.connect(self._show_curves)

    def refresh(self) -> None:
        self.session.fetch(
            "calibration", lambda p: (promise.promise(p), promise.gather_evidence(p)), self._show
        )

    def _show(self, found: tuple[promise.Promise, promise.Evidence | None]) -> None:
        made, self._evidence = found
        self.sentence.setText(made.sentence)
        w.say(self.warning, made.warning)
        self.calibrate.setEnabled(not made.needed)
        self._charts.setVisible(self._evidence is not None)
        self._show_curves()
        if self._evidence and made.misses:
            task, observed = self.session.project.task, self._evidence.observed
            self.misses.show_intervals(
                task.labels, [_miss(task, at, made.misses) for at in range(len(task.labels))], task.alpha
            )
            self.reliability.clear()
            self.reliability.guide([0, 1], [0, 1])
            self.reliability.whiskers(self._evidence.stated, observed.low, observed.high)
            self.reliability.line(self._evidence.stated, observed.share)
            self._show_drift(made.watch)

    def _show_curves(self) -> None:
        alpha = self.alpha.value()
        self.use_alpha.setEnabled(alpha != round(self.session.project.task.alpha, 2))
        if self._evidence is None:
            return
        curve, suggested = self._evidence.held_out, self._evidence.suggested
        for plot, values in ((self.risk, curve.risks), (self.sizes, curve.sizes)):
            plot.clear()
            for plateau in self._evidence.fitting.plateaus:
                plot.band(plateau.start, plateau.end)
            plot.guide([alpha, alpha], [0, 1 if plot is self.risk else values.max()], theme.AMBER)
            plot.line(curve.alphas, values)
        self.risk.guide([0, 1], [0, 1])
        risk, size = (np.interp(alpha, curve.alphas, values) for values in (curve.risks, curve.sizes))
        self._at_alpha.setText(
            f"At alpha {alpha:g}, sets of about {size:.1f} labels miss about {percent(risk)} on the calibration cases."
        )
        self._plateaus.setText(
            f"Green marks plateaus on the fitting cases. ConfGuide's rule would suggest alpha {suggested:g}."
            if suggested
            else "The fitting cases show no plateau, so ConfGuide's rule suggests no alpha."
        )

    def _show_drift(self, watch: promise.Watch) -> None:
        steps = np.arange(1, len(watch.losses) + 1)
        self._drift_text.setText(
            f"{watch}{' The dashed line is the most that a healthy calibration misses.' * bool(len(steps))}"
        )
        self.drift.clear()
        self.drift.guide(steps, watch.bounds, theme.AMBER)
        self.drift.line(steps, np.cumsum(watch.losses) / steps, dots=len(steps) < 40)
        self.drift.setRange(xRange=(0, max(10, len(steps))), yRange=(0, 1))

    def _calibrate(self) -> None:
        self.session.perform("Calibrating", lambda project, _: calibrating.calibrate(project))

    def _use_alpha(self) -> None:
        self.session.task_wanted.emit(replace(self.session.project.task, alpha=self.alpha.value()))

    def _carry_over(self) -> None:
        if folder := QFileDialog.getExistingDirectory(
            self, "The project to take the model and calibration from"
        ):
            self.session.perform(
                "Carrying over",
                lambda p, _: calibrating.carry_over(p, Path(folder)),
                lambda _: self.session.keep_up(),
            )


def _miss(task: Task, at: int, misses: promise.Rates) -> Interval:
    label, patients = task.labels[at], int(misses.count[at])
    if patients < promise.fewest(task.alpha):
        return Interval(
            None,
            f"only {patients}",
            f"Only {count(patients, 'calibration patient')} had {label}: it is never ruled out.",
        )
    share = percent(misses.share[at])
    span = float(misses.low[at]), float(misses.share[at]), float(misses.high[at])
    return Interval(
        span,
        f"{share} of {patients}",
        f"Sets missed {label} in {share} of the {patients} patients who had it.",
    )
