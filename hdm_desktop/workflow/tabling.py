"""Tables in the layout that import reads, and the audit trail."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from hdm_desktop.decide.arrays import Ints, answered
from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.exports import Scope, Table
from hdm_desktop.domain.records import SignedRead
from hdm_desktop.domain.task import NO_FINDING, Task
from hdm_desktop.exchange.tables import NOT_ASKED
from hdm_desktop.store import cases, trail
from hdm_desktop.workflow import team
from hdm_desktop.workflow.assessing import Rule, assess
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import opaque_patient
from hdm_desktop.workflow.reading import signed_reads

Rows = Iterator[tuple[int | None, list[object]]]
"""A case's row in the ledger, and the cells after its name."""


def table(ledger: Ledger, kind: str, scope: Scope) -> Table:
    """Decisions are those of settled cases, unless the scope is `everything`."""
    first, (own, source) = ["case", *["patient"] * scope.patients], KINDS[kind](ledger, scope)
    names = [list(name)[: len(first)] for name in identities(ledger, scope)]
    return Table(
        [*first, *own],
        [[*([""] * len(first) if row is None else names[row]), *cells] for row, cells in source],
    )


def identities(ledger: Ledger, scope: Scope) -> list[tuple[str, str]]:
    """Each case's name and patient, as far as the scope tells them."""
    salt, found = ledger.state.settings["salt"], []
    for case in ledger.cases:
        patient = case.patient if scope.patients else ""
        found.append(
            (case.opaque_name, opaque_patient(salt, patient)) if scope.opaque else (case.name, patient)
        )
    return found


def of_reader(ledger: Ledger, places: Ints, scope: Scope) -> Ints:
    """Those of these reads that are by the scope's reader, if it names one."""
    if not scope.reader:
        return places
    row = ledger.state.reader_rows([team.find(ledger.state.tx, scope.reader).key])[0]
    chosen: Ints = places[ledger.history.reader[places] == row]
    return chosen


def _label_header(task: Task) -> list[str]:
    return ["label"] if task.single else list(task.labels)


def _label_cells(task: Task, ticks: Ints) -> list[object]:
    if task.single:
        return [task.labels[ticks.argmax()] if ticks.max() == 1 else ""]
    return [NOT_ASKED if tick < 0 else int(tick) for tick in ticks.tolist()]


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

    places = of_reader(ledger, ledger.counted, scope)
    reads = zip(places, signed_reads(ledger, places), strict=True)
    header = ["reader", *_label_header(task), "aided", "outcome", "sides", *texts]
    return header, ((ledger.history.case[at], cells(read, ledger.read_ticks[at])) for at, read in reads)


def _references(ledger: Ledger, _: Scope) -> tuple[list[str], Rows]:
    task, rows = ledger.state.project.task, np.flatnonzero(answered(ledger.truth)).tolist()
    return _label_header(task), ((row, _label_cells(task, ledger.references[row])) for row in rows)


def _decisions(ledger: Ledger, scope: Scope) -> tuple[list[str], Rows]:
    """With each label's probability, and what the decision rests on."""
    state, task, found = ledger.state, ledger.state.project.task, assess(ledger)
    referenced = found.standing.why == Rule.REFERENCE
    ticks = np.where(referenced[:, None], ledger.references, found.standing.best)
    beliefs = found.posterior[:, 0] if task.single else found.posterior[..., 1]
    chances = np.where(referenced[:, None], ticks, beliefs).round(4)
    votes, readers = ledger.votes[answered(ledger.votes.answers)], defaultdict(list)
    for case, reader in zip(votes.case.tolist(), votes.reader.tolist(), strict=True):
        readers[case].append(state.readers[reader].name)
    aided, model = votes.per_case(votes.aided, len(ledger.cases)), state.model("scorer")
    used = ledger.opinions.has_set & ~referenced & (found.standing.why != Rule.OWN_READ)
    source = f"{Path(model.source).name}@{model.revision[:12]}" if model else ""
    digests = (
        {}
        if scope.opaque
        else {r.case: r.file.sha256 for r in cases.load_images(state.tx, ledger.only) if r.scored}
    )

    def cells(row: int) -> list[object]:
        basis = " and ".join(["reads"] * bool(readers[row]) + ["model"] * bool(used[row]))
        return [
            *_label_cells(task, ticks[row]),
            found.actions[row].value,
            round(float(found.standing.probability[row]), 4),
            *(None if chance < 0 else chance for chance in chances[row].tolist()),
            f"{ledger.origins[row]} reference" if referenced[row] else basis,
            "|".join(readers[row]),
            int(aided[row]),
            source if used[row] else "",
            digests.get(ledger.cases[row].key, ""),
        ]

    header = [*_label_header(task), "action", "probability", *(f"p({label})" for label in task.labels)]
    header += ["basis", "read by", "aided reads", "model", "image sha256"]
    wanted = (
        row
        for row in np.flatnonzero(found.decided).tolist()
        if scope.everything or found.actions[row] is Action.SETTLED
    )
    return header, ((row, cells(row)) for row in wanted)


def _trail(ledger: Ledger, _: Scope) -> tuple[list[str], Rows]:
    project, row = ledger.state.project, {case.key: at for at, case in enumerate(ledger.cases)}

    @cache
    def in_words(asked: str, present: str) -> str:
        return asked and (", ".join(project.names(project.unpack([present])[0])) or NO_FINDING)

    steps = trail.load(ledger.state.tx, in_words)
    return ["time", "who", "action", "detail"], (
        (row.get(s.case or 0), [s.at, s.who, s.action, s.detail])
        for s in steps
        if ledger.only is None or s.case in row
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
