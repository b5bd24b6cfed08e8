"""Audit cases: drawing them, turning their reads into references, and which references count."""

import uuid
from itertools import takewhile

import numpy as np

from hdm_desktop.decide.arrays import Bools, Ints, answered
from hdm_desktop.decide.calibration import shortfall
from hdm_desktop.domain.draws import sets_thresholds
from hdm_desktop.domain.records import Origin
from hdm_desktop.domain.words import fold
from hdm_desktop.store import answers, cases, derived
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.state import State

STARTERS = 36


def audited(state: State) -> Ledger:
    return Ledger(state, cases.audit_keys(state.tx))


def drawn(ledger: Ledger) -> list[int]:
    """The audit cases' rows, in the order drawn."""
    return sorted(np.flatnonzero(ledger.audit).tolist(), key=lambda row: ledger.cases[row].audit_rank or 0)


def resolved(ledger: Ledger) -> list[int]:
    """The audit cases up to the first without a reference. Those past it would be the easy ones alone."""
    return list(takewhile(lambda row: ledger.origins[row], drawn(ledger)))


def representative(ledger: Ledger) -> Bools:
    """The references that stand for the project's cases: imported ones and resolved audits."""
    chosen = np.array([origin == Origin.IMPORTED for origin in ledger.origins], bool)
    chosen[resolved(ledger)] = True
    return chosen


def sides(ledger: Ledger) -> tuple[Bools, Bools, Ints]:
    """Which cases fit the head, which set thresholds, and every case's patient as a number."""
    usable, seed = answered(ledger.truth), ledger.state.project.task.seed
    units = [fold(ledger.cases[row].unit) for row in np.flatnonzero(usable)]
    held, patients = np.zeros(len(usable), bool), np.full(len(usable), -1)
    held[usable] = [sets_thresholds(seed, unit) for unit in units]
    patients[usable] = np.unique(units, return_inverse=True)[1]
    return usable & ~held, held & representative(ledger), patients


def missing(ledger: Ledger, among: Bools | None = None) -> int:
    """About how many more references calibration needs."""
    fitting, held, patients = sides(ledger)
    if among is not None:
        fitting, held = fitting & among, held & among
    return shortfall(ledger.state.project.task, patients[fitting], ledger.references[held], patients[held])


def draw(state: State) -> list[int]:
    """Draw the task's share of the cases, and more while calibration lacks references.

    Returns the keys of the cases that joined or left the audit.
    """
    if state.project.package_of:  # the lead's project has drawn them
        return []
    ledger, share = Ledger(state), state.project.task.audit
    rows, order, done = ledger.cases, drawn(ledger), len(resolved(ledger))
    imported = Origin.IMPORTED in ledger.origins
    wanted = max(missing(ledger), 0 if imported else STARTERS - done) if share else 0
    if state.fit and state.fit.provenance.carried_from:
        wanted = STARTERS - done if share else 0
    advised = answers.advised_cases(state.tx)
    free = [row for row, case in enumerate(rows) if case.audit_rank is None and case.key not in advised]
    free.sort(key=lambda row: rows[row].draw)
    # Extra cases that are no longer needed go back to ordinary routing.
    pending = [row for row in order[done:] if wanted > 0 or rows[row].draw < share]
    pending += [row for row in free if rows[row].draw < share]
    extra = [row for row in free if rows[row].draw >= share and ledger.origins[row] != Origin.IMPORTED]
    new_order = order[:done] + pending + extra[: max(0, wanted - len(pending))]
    ranks: dict[int, int | None] = {rows[row].key: None for row in order}
    ranks |= {rows[row].key: rank for rank, row in enumerate(new_order)}
    cases.set_audit_ranks(
        state.tx,
        {
            rows[r].key: ranks[rows[r].key]
            for r in {*order, *new_order}
            if rows[r].audit_rank != ranks[rows[r].key]
        },
    )
    cases.give_to_everyone(state.tx, [] if imported else [rows[row].key for row in new_order[:STARTERS]])
    return [rows[row].key for row in set(order) ^ set(new_order)]


def resolve(ledger: Ledger) -> None:
    """Make a reference of each audit case whose unaided reads agree and that has none."""
    state, project, unaided = ledger.state, ledger.state.project, ledger.unaided
    new = [
        answers.NewReference(
            id=uuid.uuid4().hex,
            case=ledger.cases[row].key,
            asked=project.pack(ledger.agreed[row] >= 0),
            present=project.pack(ledger.agreed[row] == 1),
            origin=Origin.SOLO if state.alone else Origin.AUDIT,
            rests_on=[ledger.reads[at].key for at in unaided[ledger.history.case[unaided] == row]],
        )
        for row in np.flatnonzero(ledger.audit & answered(ledger.agreed))
        if ledger.origins[row] is None and not (ledger.cases[row].conflict or project.package_of)
    ]
    add_references(state, new)


def add_references(state: State, new: list[answers.NewReference]) -> int:
    """Add references, first noting for the drift alarm the sets of audit cases that had none."""
    if new and state.fit:
        before = Ledger(state, [reference.case for reference in new])
        fresh = [row for row in np.flatnonzero(before.audit) if before.origins[row] is None]
        checked = Ledger(state, before.keys[fresh].tolist())
        rows = [
            derived.CheckRow(case.key, state.project.pack(flagged), state.fit.provenance.bound)
            for case, flagged, caveat in zip(
                checked.cases, checked.opinions.flagged, checked.opinions.caveats, strict=True
            )
            if not caveat
        ]
        derived.add_checks(state.tx, rows)
    return len(answers.add_references(state.tx, new, state.project.actor)) if new else 0
