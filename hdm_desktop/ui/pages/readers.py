"""Each reader's confusion matrix, competence, change over time and agreement with the others."""

from PySide6.QtWidgets import QComboBox, QTableWidget

from hdm_desktop.domain.words import count, fold, share
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.page import Page
from hdm_desktop.ui.pages import profile_charts
from hdm_desktop.ui.pages.charts import HeatMap, IntervalBars
from hdm_desktop.ui.pages.plot import Plot
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import comparing
from hdm_desktop.workflow.profiling import Basis, Profile, profiles
from hdm_desktop.workflow.project import Project


class ReadersPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.profiles: list[Profile] = []
        self._shown: tuple[int, bool] | None = (
            None  # so that a colleague's signature does not make the page jump
        )
        self.table, self.verdict = w.plain_table(QTableWidget(), "Readers"), w.text("", "muted")
        self.mode = w.named(QComboBox(), "Which reads")
        self.mode.addItems(["Unaided reads", "Aided reads"])
        self.name, self.summary = w.text("", "title"), w.text("", "muted")
        self.warning = w.text("", "warning")
        self.confusion, self.competence = HeatMap("Confusion matrix"), IntervalBars("Competence")
        self._matrix_title, self._matrix_note = w.text("", "heading"), w.text("", "small")
        self.curve, self._curve_note = (
            Plot("Cases with a reference, in the order read", "Accuracy"),
            w.text("", "small"),
        )
        self.colleagues, self._colleagues_note = (
            w.plain_table(QTableWidget(), "Agreement"),
            w.text("", "small"),
        )
        self._matrix = w.frame(
            w.column(self._matrix_title, self._matrix_note, self.confusion, w.STRETCH, margin=16), "card"
        )
        about = w.text("How often each label was given when it was true, with a 95% interval.", "small")
        self._bars = w.card("Competence", about, self.competence, w.STRETCH)
        over_time = w.card("Over time", self._curve_note, self.curve, w.STRETCH)
        agreement = w.card("Agreement with colleagues", self._colleagues_note, self.colleagues, w.STRETCH)
        self._more = w.frame(w.row((over_time, 1), (agreement, 1), spacing=16))
        wide = session.project.task.single and len(session.project.task.labels) > 10
        charts = (w.column if wide else w.row)((self._matrix, 1), (self._bars, 1), spacing=16)
        body = w.column(
            w.row((self.name, 1), self.mode),
            self.warning,
            self.summary,
            charts,
            self._more,
            w.STRETCH,
            margin=20,
            spacing=14,
        )
        side = w.frame(w.column(self.table, w.row(self.verdict, margin=12)), "side")
        side.setFixedWidth(330)
        self.setLayout(w.row(side, w.scrolling(body), spacing=0))
        self.table.itemSelectionChanged.connect(self._choose)
        self.mode.activated.connect(self._show_profile)
        if session.project.lead:
            self.confusion.clicked.connect(self._open_cases)

    @property
    def profile(self) -> Profile | None:
        return (
            self.profiles[self.table.currentRow()]
            if 0 <= self.table.currentRow() < len(self.profiles)
            else None
        )

    @property
    def aided(self) -> bool:
        return bool(self.mode.currentIndex())

    def refresh(self) -> None:
        def query(project: Project) -> tuple[list[Profile], str]:
            return (found := profiles(project)), comparing.routing_verdict(found)

        self.session.fetch("profiles", query, lambda found: self._show(*found))

    def _show(self, found: list[Profile], verdict: str) -> None:
        wanted = fold(self.profile.reader.name if self.profile else self.session.project.actor)
        self.profiles = found
        rows = [
            [
                f"\N{WARNING SIGN} {p.reader.name}" if p.warning else p.reader.name,
                f"{p.reads:,}",
                *(share(p.record(aided).accuracy) for aided in (False, True)),
            ]
            for p in found
        ]
        w.fill_table(self.table, ["Reader", "Reads", "Unaided", "Aided"], rows)
        self.table.selectRow(next((at for at, p in enumerate(found) if fold(p.reader.name) == wanted), 0))
        self.verdict.setText(verdict)
        self._choose()

    def _choose(self) -> None:
        if (profile := self.profile) and not profile.record(self.aided).cases:
            self.mode.setCurrentIndex(int(profile.aided_reads == profile.reads > 0))
        self._show_profile()

    def _show_profile(self) -> None:
        profile, aided, task = self.profile, self.aided, self.session.project.task
        self.mode.setVisible(profile is not None)
        shown, self._shown = self._shown, (profile.reader.key, aided) if profile else None
        for part in (self._matrix, self._bars, self._more) if shown != self._shown or not profile else ():
            part.hide()
        w.say(self.warning, profile.warning if profile else "")
        if profile is None:
            self.name.setText("No reads yet")
            self.summary.setText(
                "Profiles appear as cases are signed. Old reads can be imported from the File menu."
            )
            return
        self.name.setText(profile.reader.name + " (simulated)" * profile.reader.simulated)
        self.summary.setText(profile_charts.summary(profile, aided))
        scored = profile.record(aided).accuracy is not None
        record = profile.record(aided) if scored else profile.record(aided, Basis.MODEL)
        columns = (
            task.labels
            if task.single
            else tuple(profile_charts.OUTCOMES if scored else profile_charts.AGREEMENTS)
        )
        self.confusion.show_cells(task.labels, columns, profile_charts.cells(task, record, columns))
        self.competence.show_intervals(
            task.labels, list(map(profile_charts.interval, task.labels, record.competence()))
        )
        self._matrix_title.setText(
            "Confusion matrix" if scored else "Agreement with the model (not accuracy)"
        )
        rows = f"Rows are {'the truth' if scored else 'the model'}, columns the answer. " * task.single
        self._matrix_note.setText(
            rows
            + "Click a cell to open its cases that have a reference." * (scored and self.session.project.lead)
        )
        self._matrix.setVisible(record.accuracy is not None)
        self._bars.setVisible(scored)
        self.session.jobs.cancel("comparison")
        if self.session.project.lead or profile.reader.name == self.session.project.actor:
            self.session.fetch(
                "comparison", lambda p: comparing.compare(p, profile.reader.key, aided), self._show_comparison
            )

    def _show_comparison(self, found: comparing.Comparison) -> None:
        self.curve.clear()
        self.curve.whiskers(found.reads, found.curve.low, found.curve.high)
        self.curve.line(found.reads, found.curve.share)
        self.curve.setVisible(bool(len(found.reads)))
        self._curve_note.setText(
            "With 95% intervals." if len(found.reads) else "Too few cases with a reference to draw."
        )
        rows = [[name, f"{kappa:.2f}", f"{shared:,}"] for name, kappa, shared in found.colleagues]
        w.fill_table(self.colleagues, ["Colleague", "Kappa", "Shared cases"], rows, most_rows=6)
        self.colleagues.setVisible(bool(rows))
        meaning = "Cohen's kappa on unaided reads: 0 is chance, 1 is full agreement."
        self._colleagues_note.setText(meaning if rows else "Too few unaided reads of the same cases.")
        self._more.show()

    def _open_cases(self, row: int, column: int) -> None:
        profile, aided, cell = (
            self.profile,
            self.aided,
            profile_charts.place(self.session.project.task, row, column),
        )
        assert profile
        what = f"{profile.reader.name}. {self.confusion.cells[row][column].meaning.rpartition(':')[0]}"

        def show(cases: list[tuple[int, str]]) -> None:
            if cases:
                self.session.review_wanted.emit(f"{what}: {count(len(cases), 'case')}", cases)
            else:
                self.session.said.emit("No case in that cell has a reference.", [])

        self.session.fetch("cell", lambda p: comparing.cases_behind(p, profile.reader.key, aided, cell), show)
