"""Tables in the layout that import reads, and the audit trail."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from hdm_desktop.decide.arrays import Bools, Ints, answered
from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.exports import Scope, Table
from hdm_desktop.domain.layout import HASH
from hdm_desktop.domain.records import SOME_OTHER_FINDING, Answer, SignedRead
from hdm_desktop.domain.task import Task
from hdm_desktop.exchange.tables import NOT_ASKED
from hdm_desktop.store import cases, trail
from hdm_desktop.workflow import changes, patients, team
from hdm_desktop.workflow.assessing import OWN_WORD, Assessment
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.reading import signed_reads

Rows = Iterator[tuple[int | None, list[object]]]
"""A case's row in the ledger, and the cells after its name."""


def table(ledger: Ledger, kind: str, scope: Scope, decisions: Assessment | None) -> Table:
    """Decisions are those of settled cases, unless the scope is `everything`."""
    first = ["case", "patient"] if scope.patients else ["case"]
    own, source = _decisions(decisions, scope) if decisions else KINDS[kind](ledger, scope)
    if kind in ("reads", "references") and not scope.opaque and cases.has_namesakes(ledger.state.tx):
        # In another project the namesakes may be numbered otherwise.
        hashes = _hashes(ledger)
        own = [*own, HASH]
        source = ((row, [*cells, hashes.get(ledger.cases[row or 0].key, "")]) for row, cells in source)
    names = [list(name)[: len(first)] for name in identities(ledger, scope)]
    return Table(
        [*first, *own],
        [[*([""] * len(first) if row is None else names[row]), *cells] for row, cells in source],
    )


def identities(ledger: Ledger, scope: Scope) -> list[tuple[str, str]]:
    """Each case's name and patient, as far as the scope tells them."""
    if not scope.opaque:
        return [(case.name, case.patient if scope.patients else "") for case in ledger.cases]
    salt = ledger.state.settings["salt"]
    persons = patients.persons(ledger.state.tx, ledger.cases) if scope.patients else [""] * len(ledger.cases)
    return [
        (case.opaque_name, patients.opaque(salt, person))
        for case, person in zip(ledger.cases, persons, strict=True)
    ]


def other_finding(text: str, scope: Scope) -> str:
    """Where free text may not go some word stays, so that the answer does not turn into "No finding"."""
    return SOME_OTHER_FINDING if text and scope.opaque else text


def exported(found: Assessment, scope: Scope) -> Bools:
    """Which cases an export of decisions holds."""
    settled = np.array([action is Action.SETTLED for action in found.actions], bool)
    return found.decided if scope.everything else found.decided & settled


def of_reader(ledger: Ledger, places: Ints, scope: Scope) -> Ints:
    """Those of these reads that are by the scope's reader, if it names one."""
    if not scope.reader:
        return places
    row = ledger.state.reader_rows([team.find(ledger.state.tx, scope.reader).key])[0]
    chosen: Ints = places[ledger.history.reader[places] == row]
    return chosen


def _hashes(ledger: Ledger) -> dict[int, str]:
    """Of each case's scored image."""
    return {
        row.case: row.file.sha256 for row in cases.load_images(ledger.state.tx, ledger.only) if row.scored
    }


def _label_header(task: Task) -> list[str]:
    return ["label"] if task.single else list(task.labels)


def _label_cells(task: Task, ticks: Ints) -> list[object]:
    if task.single:
        return [task.labels[ticks.argmax()] if ticks.max() == 1 else ""]
    return [NOT_ASKED if tick < 0 else int(tick) for tick in ticks.tolist()]


def _reads(ledger: Ledger, scope: Scope) -> tuple[list[str], Rows]:
    """Each reader's latest unaided read and latest aided read of each case."""
    task = ledger.state.project.task
    texts = ["other finding", "note"] if scope.identified else ["other finding"]

    def cells(read: SignedRead, ticks: Ints) -> list[object]:
        answer = read.answer
        sides = "|".join(f"{label}: {side}" for label, side in answer.sides.items())
        return [
            read.reader,
            *_label_cells(task, ticks),
            int(read.aided),
            answer.outcome.value,
            sides,
            *[other_finding(answer.other, scope), answer.note][: len(texts)],
        ]

    places = of_reader(ledger, ledger.counted, scope)
    reads = zip(places, signed_reads(ledger, places), strict=True)
    header = ["reader", *_label_header(task), "aided", "outcome", "sides", *texts]
    return header, ((ledger.history.case[at], cells(read, ledger.read_ticks[at])) for at, read in reads)


def _references(ledger: Ledger, scope: Scope) -> tuple[list[str], Rows]:
    """With a column of other findings, where any has one."""
    task, rows = ledger.state.project.task, np.flatnonzero(answered(ledger.truth)).tolist()
    others = {row: [other_finding(ledger.other_findings.get(row, ""), scope)] for row in rows}
    header = ["other finding"] if any(text for (text,) in others.values()) else []
    return [*_label_header(task), *header], (
        (row, [*_label_cells(task, ledger.references[row]), *others[row][: len(header)]]) for row in rows
    )


def _decisions(found: Assessment, scope: Scope) -> tuple[list[str], Rows]:
    """With each label's probability, and what the decision rests on."""
    ledger = found.ledger
    state, task, referenced = ledger.state, ledger.state.project.task, ledger.referenced
    ticks = np.where(found.not_asked, -1, found.standing.best)
    beliefs = found.posterior[:, 0] if task.single else found.posterior[..., 1]
    chances = np.where(found.not_asked, -1, beliefs).round(4)
    heeded = ledger.heeded_votes
    votes = heeded[answered(heeded.answers)]
    readers = defaultdict(list)
    for case, reader in zip(votes.case.tolist(), votes.reader.tolist(), strict=True):
        readers[case].append(state.readers[reader].name)
    aided, model = votes.per_case(votes.aided, len(ledger.cases)), state.model("scorer")
    used = ledger.opinions.has_set & ~referenced & ~np.isin(found.standing.why, OWN_WORD)
    source = f"{Path(model.source).name}@{model.revision[:12]}" if model else ""
    digests = {} if scope.opaque else _hashes(ledger)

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
            other_finding(found.other_findings.get(row, ""), scope),
        ]

    header = [*_label_header(task), "action", "probability", *(f"p({label})" for label in task.labels)]
    header += ["basis", "read by", "aided reads", "model", HASH, "other finding"]
    return header, ((row, cells(row)) for row in np.flatnonzero(exported(found, scope)).tolist())


def _changes(ledger: Ledger, scope: Scope) -> tuple[list[str], Rows]:
    """Each answer that was settled and no longer holds."""

    def in_words(answer: Answer | None) -> str:
        return str(replace(answer, other=other_finding(answer.other, scope))) if answer else "reopened"

    row = {case.key: at for at, case in enumerate(ledger.cases)}
    return ["was", "until", "reason", "now"], (
        (row[change.key], [in_words(change.was), change.at, change.reason, in_words(change.now)])
        for change in changes.load(ledger.state.tx)
        if change.key in row
    )


def _trail(ledger: Ledger, _: Scope) -> tuple[list[str], Rows]:
    project, row = ledger.state.project, {case.key: at for at, case in enumerate(ledger.cases)}

    @cache
    def in_words(asked: str, present: str, other: bool) -> str:
        labels = project.names(project.unpack([present])[0])
        return asked and str(Answer(labels, other=SOME_OTHER_FINDING if other else ""))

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
    "reads": _reads,
    "references": _references,
    "trail": _trail,
    "changes": _changes,
    "names": _names,
}
