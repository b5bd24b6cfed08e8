"""Tables in the layout that import reads."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from hdm_desktop.decide.arrays import Ints
from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.task import Task
from hdm_desktop.domain.words import listing
from hdm_desktop.exchange.sheets import write_sheet
from hdm_desktop.exchange.tables import NOT_ASKED
from hdm_desktop.workflow.assessing import Rule, assess
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.reading import signed_reads
from hdm_desktop.workflow.state import State

SEPARATORS = {"csv": ",", "tsv": "\t"}
Rows = Iterator[tuple[int, list[object], Ints]]
"""A case's row in the ledger, the table's own cells, and ticks."""


def export(
    project: Project,
    what: str,
    out: Path,
    format_: str = "",
    everything: bool = False,
    patients: bool = False,
) -> int:
    """Write reads, references or decisions, and return the number of rows.

    Decisions are those of settled cases unless `everything`. Patient ids are left out unless `patients`.
    """
    format_ = (format_ or out.suffix.removeprefix(".")).lower()
    if format_ not in SEPARATORS:
        raise HdmError(
            f'"{format_}" is not a format. End the name in {listing([f".{f}" for f in SEPARATORS], "or")}.'
        )
    kinds: dict[str, tuple[list[str], Callable[[Ledger], Rows]]] = {
        "reads": (["reader", "aided", "outcome", "other finding"], _reads),
        "references": ([], _references),
        "decisions": (["action", "probability"], lambda ledger: _decisions(ledger, everything)),
    }
    (own, source), task = kinds[what], project.task
    with project.reading() as tx:
        ledger = Ledger(State(project, tx))
        rows = [
            [
                ledger.cases[row].name,
                *[ledger.cases[row].patient] * patients,
                *cells,
                *_label_cells(task, ticks),
            ]
            for row, cells, ticks in source(ledger)
        ]
    header = ["case", *["patient"] * patients, *own, *(["label"] if task.single else task.labels)]
    write_sheet(out, [header, *rows], SEPARATORS[format_])
    return len(rows)


def _label_cells(task: Task, ticks: Ints) -> list[object]:
    if task.single:
        return [task.labels[ticks.argmax()] if ticks.max() == 1 else ""]
    return [NOT_ASKED if tick < 0 else tick for tick in ticks.tolist()]


def _reads(ledger: Ledger) -> Rows:
    """Each reader's latest unaided read and latest aided read of each case."""
    for at, read in zip(ledger.counted, signed_reads(ledger, ledger.counted), strict=True):
        cells: list[object] = [read.reader, int(read.aided), read.answer.outcome.value, read.answer.other]
        yield ledger.history.case[at], cells, ledger.read_ticks[at]


def _references(ledger: Ledger) -> Rows:
    for row in np.flatnonzero((ledger.truth >= 0).any(axis=1)).tolist():
        yield row, [], ledger.references[row]


def _decisions(ledger: Ledger, everything: bool) -> Rows:
    assessment = assess(ledger)
    standing = assessment.standing
    ticks = np.where((standing.why == Rule.REFERENCE)[:, None], ledger.references, standing.best)
    for row in np.flatnonzero(assessment.decided).tolist():
        if everything or assessment.actions[row] is Action.SETTLED:
            yield row, [assessment.actions[row].value, round(float(standing.probability[row]), 4)], ticks[row]
