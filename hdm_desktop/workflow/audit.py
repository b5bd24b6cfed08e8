"""Audit cases: drawing them, turning their reads into references, and which references count."""

import uuid
from itertools import takewhile

import numpy as np

from hdm_desktop.decide.arrays import Bools, Ints, answered
from hdm_desktop.decide.calibration import shortfall
from hdm_desktop.domain.draws import sets_thresholds
from hdm_desktop.domain.records import Origin, Outcome
from hdm_desktop.store import answers, cases, derived
from hdm_desktop.workflow import patients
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


def representative(ledger: Ledger, unblocked: bool = False) -> Bools:
    """The references that stand for the project's cases: resolved audits, and imported ones unless found unlike.

    `unblocked` adds the audit cases that will count once those before them have a reference.
    """
    imported = np.array([origin == Origin.IMPORTED for origin in ledger.origins], bool)
    chosen = imported.copy()
    chosen[[row for row in drawn(ledger) if ledger.origins[row]] if unblocked else resolved(ledger)] = True
    return chosen & ~imported if ledger.state.references_unlike else chosen


def sides(ledger: Ledger, unblocked: bool = False) -> tuple[Bools, Bools, Ints]:
    """Which cases fit the head, which set thresholds, and every case's patient as a number."""
    usable, state = answered(ledger.truth), ledger.state
    if state.references_unlike:  # a head fitted on them would state their prevalence, not the project's
        usable &= np.array([origin != Origin.IMPORTED for origin in ledger.origins], bool)
    units = patients.units(state.tx, [ledger.cases[row] for row in np.flatnonzero(usable)])
    held, numbers = np.zeros(len(usable), bool), np.full(len(usable), -1)
    held[usable] = [sets_thresholds(state.project.task.seed, unit) for unit in units]
    numbers[usable] = np.unique(units, return_inverse=True)[1]
    return usable & ~held, held & representative(ledger, unblocked), numbers


def missing(ledger: Ledger, among: Bools | None = None, unblocked: bool = False) -> int:
    """About how many more references calibration needs."""
    fitting, held, numbers = sides(ledger, unblocked)
    if among is not None:
        fitting, held = fitting & among, held & among
    return shortfall(ledger.state.project.task, numbers[fitting], ledger.references[held], numbers[held])


def void(ledger: Ledger) -> Bools:
    """The audit cases that can never have an unaided answer, and so leave the audit.

    They are those found unreadable, and those that a person alone has answered only with advice.
    """
    state, votes, number = ledger.state, ledger.votes, len(ledger.cases)
    outcomes = np.array([ledger.reads[at].outcome for at in ledger.latest], str)
    answering = votes.per_case(outcomes == Outcome.ANSWERED, number)
    unreadable = votes.per_case(outcomes == Outcome.UNREADABLE, number)
    lost = unreadable >= np.maximum(answering, 1)
    if state.alone:
        lost |= (answering > 0) & ~ledger.unaided_tally.any(axis=(1, 2))
    has_reference = np.array([origin is not None for origin in ledger.origins], bool)
    closed = np.isin(ledger.keys, [row.case for row in ledger.reference_rows if not row.asked])
    return np.asarray(ledger.audit & (closed | lost & ~has_reference))


def draw(state: State) -> list[int]:
    """Draw the task's share of the cases, and more while calibration lacks references.

    Returns the keys of the cases that joined or left the audit.
    """
    if state.project.package_of:  # the lead's project has drawn them
        return []
    tx, share = state.tx, state.project.task.audit
    # Where there are images to read, a case without one would hold calibration up for good.
    unseen = cases.without_image(tx) if cases.any_image(tx) else set()
    members = audited(state)
    waiting = [origin is None for origin in members.origins]
    left = members.keys[
        void(members) | np.isin(members.keys, list(unseen)) & np.array(waiting, bool)
    ].tolist()
    cases.set_audit_ranks(tx, dict.fromkeys(left))

    ledger = Ledger(state)
    rows, order, done = ledger.cases, drawn(ledger), len(resolved(ledger))
    imported = Origin.IMPORTED in ledger.origins
    wanted = max(missing(ledger), 0 if imported else STARTERS - done) if share else 0
    if state.fit and state.fit.provenance.carried_from:
        wanted = STARTERS - done if share else 0
    barred = answers.advised_cases(tx) | answers.unreadable_cases(tx) | unseen | set(left)
    free = [row for row, case in enumerate(rows) if case.audit_rank is None and case.key not in barred]
    free.sort(key=lambda row: rows[row].draw)
    # Extra cases that are no longer needed go back to ordinary routing.
    pending = [row for row in order[done:] if wanted > 0 or rows[row].draw < share]
    pending += [row for row in free if rows[row].draw < share]
    extra = [row for row in free if rows[row].draw >= share and ledger.origins[row] != Origin.IMPORTED]
    coming = sum(ledger.origins[row] != Origin.IMPORTED for row in pending)
    new_order = order[:done] + pending + extra[: max(0, wanted - coming)]
    ranks: dict[int, int | None] = dict.fromkeys(order)
    ranks |= {row: rank for rank, row in enumerate(new_order)}
    cases.set_audit_ranks(
        tx, {rows[row].key: rank for row, rank in ranks.items() if rows[row].audit_rank != rank}
    )
    cases.give_to_everyone(tx, [] if imported else [rows[row].key for row in new_order[:STARTERS]])
    return [*left, *(rows[row].key for row in set(order) ^ set(new_order))]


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


def add_references(state: State, new: list[answers.NewReference]) -> None:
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
    if new:
        answers.add_references(state.tx, new, state.project.actor)
