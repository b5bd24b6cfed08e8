"""Each reader's confusion matrix and competence."""

from PySide6.QtWidgets import QComboBox, QTableWidget

from hdm_desktop.domain.task import Task
from hdm_desktop.domain.words import count, fold, percent
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.page import Page
from hdm_desktop.ui.pages.charts import Cell, HeatMap, Interval, IntervalBars
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow.profiling import Basis, Competence, Profile, Record, profiles

FEWEST = 3
# A multi-label heat map's columns, as (truth, answer).
OUTCOMES = {"Found": (1, 1), "Missed": (1, 0), "False tick": (0, 1), "Cleared": (0, 0)}


class ReadersPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.profiles: list[Profile] = []
        self.table = w.plain_table(QTableWidget(), "Readers")
        self.table.setFixedWidth(330)
        self.mode = w.named(QComboBox(), "Which reads")
        self.mode.addItems(["Unaided reads", "Aided reads"])
        self.name, self.summary = w.text("", "title"), w.text("", "muted")
        self.confusion, self.competence = HeatMap("Confusion matrix"), IntervalBars("Competence")
        rows = (
            "Rows are the truth, columns the answer." if session.project.task.single else "Cases, by label."
        )
        confusion = w.card("Confusion matrix", w.text(rows, "small"), self.confusion, w.STRETCH)
        about = w.text("How often each label was given when it was true, with a 95% interval.", "small")
        self._charts = w.frame(
            w.row((confusion, 1), (w.card("Competence", about, self.competence, w.STRETCH), 1), spacing=16)
        )
        self.body = w.column(
            w.row((self.name, 1), self.mode), self.summary, self._charts, margin=0, spacing=12
        )
        self.setLayout(w.row(self.table, w.scrolling(w.column(self.body, w.STRETCH, margin=20)), spacing=0))
        self.table.itemSelectionChanged.connect(self._choose)
        self.mode.activated.connect(self._show_profile)

    @property
    def profile(self) -> Profile | None:
        return (
            self.profiles[self.table.currentRow()]
            if 0 <= self.table.currentRow() < len(self.profiles)
            else None
        )

    def refresh(self) -> None:
        self.session.fetch("profiles", profiles, self._show)

    def _show(self, found: list[Profile]) -> None:
        wanted = fold(self.profile.reader.name if self.profile else self.session.project.actor)
        self.profiles = found
        rows = [
            [p.reader.name, f"{p.reads:,}", *(_share(p.record(aided).accuracy) for aided in (False, True))]
            for p in found
        ]
        w.fill_table(self.table, ["Reader", "Reads", "Unaided", "Aided"], rows)
        self.table.selectRow(next((at for at, p in enumerate(found) if fold(p.reader.name) == wanted), 0))
        self._choose()

    def _choose(self) -> None:
        if (profile := self.profile) and not profile.record(bool(self.mode.currentIndex())).cases:
            self.mode.setCurrentIndex(int(profile.aided_reads == profile.reads > 0))
        self._show_profile()

    def _show_profile(self) -> None:
        profile, aided, task = self.profile, bool(self.mode.currentIndex()), self.session.project.task
        self.mode.setVisible(profile is not None)
        if profile is None:
            self.name.setText("No reads yet")
            self.summary.setText(
                "Profiles appear here as cases are signed. Old reads can be imported from the File menu."
            )
            self._charts.hide()
            return
        record = profile.record(aided)
        self.name.setText(profile.reader.name + " (simulated)" * profile.reader.simulated)
        self.summary.setText(_summary(profile, aided))
        self._charts.setVisible(record.accuracy is not None)
        self.confusion.show_cells(
            task.labels, task.labels if task.single else list(OUTCOMES), _cells(task, record)
        )
        self.competence.show_intervals(task.labels, list(map(_interval, task.labels, record.competence())))


def _share(value: float | None) -> str:
    return "\N{EN DASH}" if value is None else f"{value:.1%}"


def _summary(profile: Profile, aided: bool) -> str:
    record, kind = profile.record(aided), "aided" if aided else "unaided"
    if record.accuracy is None:
        agreement = profile.model_agreement
        return (
            f"{count(profile.reads, 'case')} read, {profile.aided_reads:,} with advice. "
            f"No {kind} read can be scored yet: that takes a reference, or a colleague's unaided read of the case."
            + (
                f" Agreement with the model, which is not accuracy: {agreement:.1%}."
                if agreement is not None
                else ""
            )
        )
    known, guessed = (
        round(profile.record(aided, basis).cases) for basis in (Basis.REFERENCE, Basis.ESTIMATED)
    )
    unit = "answers" if profile.task.single else "answers on single labels"
    return f"{record.accuracy:.1%} of {kind} {unit} were right. {count(known, 'case')} had a reference" + (
        f"; on {guessed:,} more the truth is estimated from colleagues' unaided reads." if guessed else "."
    )


def _number(value: float) -> str:
    return f"{value:.0f}" if value >= 10 or abs(value - round(value)) < 0.05 else f"{value:.1f}"


def _cells(task: Task, record: Record) -> list[list[Cell]]:
    def cell(question: int, truth: int, answer: int, meaning: str) -> Cell:
        value, total = record.counts[question, truth, answer], record.counts[question, truth].sum()
        share = float(value / total) if value >= 0.05 else 0.0
        return Cell(
            _number(value), share, truth == answer, f"{meaning}: {_number(value)} of {_number(total)} cases."
        )

    places = list(enumerate(task.labels))
    if task.single:
        return [[cell(0, y, h, f"{true} read as {given}") for h, given in places] for y, true in places]
    return [
        [cell(at, *pair, f"{label}, {name.lower()}") for name, pair in OUTCOMES.items()]
        for at, label in places
    ]


def _interval(label: str, beta: Competence) -> Interval:
    if beta.total < FEWEST:
        return Interval(None, "too few", f"{label} was true in only {_number(beta.total)} of their cases.")
    found = f"{_number(beta.correct)} of {_number(beta.total)}"
    likely = f"The true rate is likely between {percent(beta.low)} and {percent(beta.high)}."
    return Interval((beta.low, beta.mean, beta.high), found, f"Found {label} in {found} cases. {likely}")
