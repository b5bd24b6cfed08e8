"""A reader's counts as the cells, bars and sentences of the Readers page."""

from collections.abc import Sequence

from hdm_desktop.domain.task import Task
from hdm_desktop.domain.words import count, percent
from hdm_desktop.ui.pages.charts import Cell, Interval
from hdm_desktop.workflow.profiling import Basis, Competence, Profile, Record

FEWEST = 3
# A multi-label heat map's columns, as (truth, answer).
OUTCOMES = {"Found": (1, 1), "Missed": (1, 0), "False tick": (0, 1), "Cleared": (0, 0)}
AGREEMENTS = ("Both", "Model only", "Reader only", "Neither")


def place(task: Task, row: int, column: int) -> tuple[int, int, int]:
    """A heat map's cell as (question, truth, answer)."""
    return (0, row, column) if task.single else (row, *list(OUTCOMES.values())[column])


def cells(task: Task, record: Record, columns: Sequence[str]) -> list[list[Cell]]:
    def cell(row: int, column: int) -> Cell:
        question, truth, answer = place(task, row, column)
        value, total = record.counts[question, truth, answer], record.counts[question, truth].sum()
        share = float(value / total) if value >= 0.05 else 0.0
        what = f"{task.labels[row]}{' read as' if task.single else ','} {columns[column]}"
        return Cell(
            _number(value), share, truth == answer, f"{what}: {_number(value)} of {_number(total)} cases."
        )

    return [[cell(row, column) for column in range(len(columns))] for row in range(len(task.labels))]


def summary(profile: Profile, aided: bool) -> str:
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
    found = (
        ""
        if record.sensitivity is None
        else f", and {percent(record.sensitivity)} of the findings were ticked"
    )
    estimated = (
        f"; on {guessed:,} more the truth is estimated from colleagues' unaided reads" if guessed else ""
    )
    basis = f"{count(known, 'case')} had a reference{estimated}"
    return f"{record.accuracy:.1%} of {kind} {unit} were right{found}. {basis}."


def _number(value: float) -> str:
    return f"{value:.0f}" if value >= 10 or abs(value - round(value)) < 0.05 else f"{value:.1f}"


def interval(label: str, beta: Competence) -> Interval:
    if beta.total < FEWEST:
        return Interval(None, "too few", f"{label} was true in only {_number(beta.total)} of their cases.")
    found = f"{_number(beta.correct)} of {_number(beta.total)}"
    likely = f"The true rate is likely between {percent(beta.low)} and {percent(beta.high)}."
    return Interval((beta.low, beta.mean, beta.high), found, f"Found {label} in {found} cases. {likely}")
