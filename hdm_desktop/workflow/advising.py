"""Advice on cases. Asking for it changes nothing."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from hdm_desktop.decide.arrays import Bools
from hdm_desktop.domain.advice import Advice, Decision, Route
from hdm_desktop.domain.words import fold
from hdm_desktop.exchange import tables
from hdm_desktop.store import cases, readers
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow import matching
from hdm_desktop.workflow.assessing import assess
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.reasons import reason
from hdm_desktop.workflow.state import State

CHUNK, MANY = 10_000, 200


def find_case(project: Project, name: str) -> int:
    with project.reading() as tx:
        return matching.find(tx, name)


def case_names(project: Project, keys: Sequence[int]) -> list[str]:
    with project.reading() as tx:
        return [case.name for case in cases.load(tx, keys)]


def advise(project: Project, names: Sequence[str] = (), eligible: Path | None = None) -> Iterator[Advice]:
    """The lead's view of the named cases, or of all. `eligible` is a table of who may be asked for which."""
    project.need_lead()
    table = tables.read_pairs(eligible, project.task) if eligible else None
    with project.reading() as tx:
        state = State(project, tx)
        keys = find_keys(tx, names) or cases.all_keys(tx)
        may_ask = None if table is None else _admit(state, table)
        for start in range(0, len(keys), CHUNK):
            ledger = Ledger(state, keys[start : start + CHUNK])
            allowed = None if may_ask is None else _allowed(ledger, may_ask)
            advice = dict(zip(ledger.keys.tolist(), advice_for(ledger, allowed), strict=True))
            yield from (advice[key] for key in keys[start : start + CHUNK])


def advice_for(ledger: Ledger, eligible: Bools | None = None, as_unread: bool = False) -> Iterator[Advice]:
    project, opinions = ledger.state.project, ledger.opinions
    labels, names = project.task.labels, [reader.name for reader in ledger.state.readers]
    assessment = assess(ledger, eligible, as_unread)
    standing, orders = assessment.standing, np.argsort(-opinions.scores, axis=1, kind="stable").tolist()
    all_scores, all_flagged = opinions.scores.round(4).tolist(), opinions.flagged.tolist()
    partly_asked = set(np.flatnonzero(assessment.not_asked.any(axis=1)).tolist())
    for row, (case, order, scores) in enumerate(zip(ledger.cases, orders, all_scores, strict=True)):
        asked = tuple(names[at] for at in assessment.readers[row].tolist() if at >= 0)
        decision = Decision(
            project.names(standing.best[row]),
            round(float(standing.probability[row]), 4),
            assessment.other_findings.get(row, ""),
            project.names(assessment.not_asked[row]) if row in partly_asked else (),
        )
        if opinions.unknown and opinions.caveats[row]:
            order = [at for at in order if labels[at] not in opinions.unknown]
        yield Advice(
            case=case.name,
            flagged=None
            if opinions.caveats[row]
            else tuple(labels[at] for at in order if all_flagged[row][at]),
            not_ruled_out=project.names(opinions.not_ruled_out[row]),
            route=Route(assessment.actions[row], asked, reason(ledger, assessment, row)),
            decision=decision if assessment.decided[row] else None,
            scores={} if math.isnan(scores[0]) else {labels[at]: scores[at] for at in order},
            audit=case.audit_rank is not None,
            caveat=opinions.caveats[row],
        )


def find_keys(tx: Tx, names: Sequence[str]) -> list[int]:
    known = cases.by_name(tx) if len(names) > MANY else {}
    return [known.get(fold(name)) or matching.find(tx, name) for name in names]


def _admit(state: State, table: tables.Pairs) -> dict[str, list[int]]:
    """Readers' rows by folded case name. Whoever the table names may be asked, even if never seen before."""
    rows = {fold(reader.name): row for row, reader in enumerate(state.readers)}
    may_ask: dict[str, list[int]] = {}
    meant = matching.match(matching.Index.of(state.tx), map(matching.Row, table.cases), tables.AS_IT_STANDS)
    for typed, name in zip(table.cases, table.readers, strict=True):
        if (row := rows.setdefault(fold(name), len(rows))) == len(state.readers):
            state.readers.append(readers.newcomer(name, 1 + max((r.key for r in state.readers), default=0)))
        may_ask.setdefault(fold(meant.cases[matching.Row(typed)].name), []).append(row)
    return may_ask


def _allowed(ledger: Ledger, may_ask: dict[str, list[int]]) -> Bools:
    allowed = np.zeros((len(ledger.cases), len(ledger.state.readers)), bool)
    for row, case in enumerate(ledger.cases):
        allowed[row, may_ask.get(fold(case.name), [])] = True
    return allowed
