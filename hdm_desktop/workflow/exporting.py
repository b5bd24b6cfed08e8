"""Tables in the layout that import reads, and the audit trail."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from hdm_desktop.decide.arrays import Ints, answered
from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.task import NO_FINDING, Task
from hdm_desktop.domain.words import listing
from hdm_desktop.exchange.sheets import write_sheet
from hdm_desktop.exchange.tables import NOT_ASKED
from hdm_desktop.store import trail
from hdm_desktop.workflow.assessing import Rule, assess
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import Project, opaque_patient
from hdm_desktop.workflow.reading import SignedRead, signed_reads
from hdm_desktop.workflow.state import State

SEPARATORS = {"csv": ",", "tsv": "\t"}
Rows = Iterator[tuple[int | None, list[object]]]
"""A case's row in the ledger, and the cells after its name."""


@dataclass(frozen=True)
class Scope:
    """`patients` adds patient ids and notes. `opaque` hides case names and patient ids, and drops free text."""

    everything: bool = False
    patients: bool = False
    opaque: bool = False


def export(project: Project, what: str, out: Path, format_: str = "", scope: Scope | None = None) -> int:
    """Write one of `KINDS`, and return the number of rows. Decisions are those of settled cases unless `everything`."""
    format_, scope = (format_ or out.suffix.removeprefix(".")).lower(), scope or Scope()
    if format_ not in SEPARATORS:
        raise HdmError(
            f'"{format_}" is not a format. End the name in {listing([f".{f}" for f in SEPARATORS], "or")}.'
        )
    with project.reading() as tx:
        ledger = Ledger(state := State(project, tx))
        names = [[case.opaque_name if scope.opaque else case.name] for case in ledger.cases]
        for name, case in zip(names, ledger.cases, strict=True) if scope.patients else ():
            name.append(
                opaque_patient(state.settings["salt"], case.patient) if scope.opaque else case.patient
            )
        first, (own, source) = ["case", *["patient"] * scope.patients], KINDS[what](ledger, scope)
        rows = [[*([""] * len(first) if row is None else names[row]), *cells] for row, cells in source]
    write_sheet(out, [[*first, *own], *rows], SEPARATORS[format_])
    return len(rows)


def _label_header(task: Task) -> list[str]:
    return ["label"] if task.single else list(task.labels)


def _label_cells(task: Task, ticks: Ints) -> list[object]:
    if task.single:
        return [task.labels[ticks.argmax()] if ticks.max() == 1 else ""]
    return [NOT_ASKED if tick < 0 else tick for tick in ticks.tolist()]


def _reads(ledger: Ledger, scope: Scope) -> tuple[list[str], Rows]:
    """Each reader's latest unaided read and latest aided read of each case."""
    task, texts = (
        ledger.state.project.task,
        [] if scope.opaque else ["other finding", "note"][: 1 + scope.patients],
    )

    def cells(read: SignedRead, ticks: Ints) -> list[object]:
        answer = read.answer
        sides = "|".join(f"{label}: {side}" for label, side in answer.sides.items())
        return [
            read.reader,
            *_label_cells(task, ticks),
            int(read.aided),
            answer.outcome.value,
            sides,
            *[answer.other, answer.note][: len(texts)],
        ]

    reads = zip(ledger.counted, signed_reads(ledger, ledger.counted), strict=True)
    header = ["reader", *_label_header(task), "aided", "outcome", "sides", *texts]
    return header, ((ledger.history.case[at], cells(read, ledger.read_ticks[at])) for at, read in reads)


def _references(ledger: Ledger, _: Scope) -> tuple[list[str], Rows]:
    task, rows = ledger.state.project.task, np.flatnonzero(answered(ledger.truth)).tolist()
    return _label_header(task), ((row, _label_cells(task, ledger.references[row])) for row in rows)


def _decisions(ledger: Ledger, scope: Scope) -> tuple[list[str], Rows]:
    task, found = ledger.state.project.task, assess(ledger)
    ticks = np.where((found.standing.why == Rule.REFERENCE)[:, None], ledger.references, found.standing.best)
    rows: Rows = (
        (
            row,
            [
                *_label_cells(task, ticks[row]),
                found.actions[row].value,
                round(float(found.standing.probability[row]), 4),
            ],
        )
        for row in np.flatnonzero(found.decided).tolist()
        if scope.everything or found.actions[row] is Action.SETTLED
    )
    return [*_label_header(task), "action", "probability"], rows


def _trail(ledger: Ledger, _: Scope) -> tuple[list[str], Rows]:
    project, row = ledger.state.project, {case.key: at for at, case in enumerate(ledger.cases)}

    @cache
    def in_words(asked: str, present: str) -> str:
        return asked and (", ".join(project.names(project.unpack([present])[0])) or NO_FINDING)

    steps = trail.load(ledger.state.tx, in_words)
    return ["time", "who", "action", "detail"], (
        (row.get(s.case or 0), [s.at, s.who, s.action, s.detail]) for s in steps
    )


def _names(ledger: Ledger, _: Scope) -> tuple[list[str], Rows]:
    """The way back from opaque names, for the lead alone."""
    return ["opaque name"], ((row, [case.opaque_name]) for row, case in enumerate(ledger.cases))


KINDS = {
    "decisions": _decisions,
    "reads": _reads,
    "references": _references,
    "trail": _trail,
    "names": _names,
}
