"""Keeping the stored profiles and routes true to the reads, one case at a time or all at once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from hdm_desktop.decide import workload
from hdm_desktop.decide.arrays import Ints, as_questions, one_hot
from hdm_desktop.decide.fusion import fit_copying
from hdm_desktop.decide.profiles import fit_judge
from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.records import Origin
from hdm_desktop.domain.task import Routing
from hdm_desktop.store import answers, cases, derived, pending, sql
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow import audit, fits
from hdm_desktop.workflow.assessing import Assessment, assess
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State


@contextmanager
def changing(project: Project, tx: Tx, keys: Sequence[int]) -> Iterator[Ledger]:
    """Wrap any change to these cases' reads, references or scores.

    It yields their ledger as it will be. Until the block ends, use only its `state`.
    """
    state = State(project, tx)
    before = Ledger(state, keys)
    old, old_reads, spent = before.counts(), before.reads_by_reader(), state.budget_spent()
    pending.clear(tx, keys)
    yield (after := Ledger(state, keys))
    conflict = any(case.conflict for case in before.cases)
    if conflict and project.lead:
        _clear_conflicts(state, keys)
    if before.audit.any():
        audit.resolve(Ledger(state, keys))
    change, read = after.counts() - old, after.reads_by_reader() - old_reads
    state.counts = np.maximum(state.counts + change, 0)
    moved = np.flatnonzero(change.any(axis=tuple(range(1, change.ndim))) | read.any(axis=1))
    derived.save_profiles(
        tx, [state.readers[row].key for row in moved], state.counts[moved], (state.reads + read)[moved]
    )
    vars(state).pop("policy", None)
    _save_routes(after)
    cold, rerouting = (
        before.audit.any() and not state.fit and after.origins != before.origins,
        state.budget_spent() != spent,
    )
    if not project.lead:
        if cold or rerouting or conflict:  # these take a view of every case
            pending.add(tx, None)
        return
    if cold and not cases.audit_waiting(tx):
        draw(project, tx)
    if rerouting:
        _save_routes(Ledger(State(project, tx)))


def catch_up(project: Project, own: bool = False) -> None:
    """Take in what is pending: as a lead all of it, or the actor's `own` reads, which may raise `Busy`."""
    with project.reading() as tx:
        waiting = _pending(project, tx, own)
    if waiting:
        with project.counting() if own else project.writing() as tx:
            take_in(project, tx, own)


def take_in(project: Project, tx: Tx, own: bool) -> Ledger | None:
    """`catch_up` within a transaction. Returns the cases as they now are, unless it rebuilt the project."""
    waiting = _pending(project, tx, own)
    if None in waiting:
        rebuild(project, tx)
    elif waiting:
        with changing(project, tx, sorted(filter(None, waiting))) as after:
            return after
    return None


def _pending(project: Project, tx: Tx, own: bool) -> set[int | None]:
    me = State(project, tx).me if own else None
    return pending.load(tx, me.key if me else 0 if own else None)


def rebuild(project: Project, tx: Tx) -> None:
    """Recompute the whole project from its history."""
    state = State(project, tx)
    pending.clear(tx, None)
    _clear_conflicts(state, None)
    audit.draw(state)
    audit.resolve(audit.audited(state))
    ledger, readers = Ledger(state), len(state.readers)
    votes, model = ledger.history[ledger.counted], ledger.opinions.model
    judge = fit_judge(
        votes, ledger.truth, ledger.opinions.beliefs, readers + 1, project.task.single, bool(state.fit)
    )
    truth = np.where(ledger.truth[..., None] >= 0, one_hot(ledger.truth, model.shape[-1]), model)
    team = fits.TeamFit(judge, fit_copying(model, truth, judge.confusion, ledger.votes))
    fits.save_team(tx, team)
    state.counts = ledger.counts()
    derived.save_profiles(
        tx, [reader.key for reader in state.readers], state.counts, ledger.reads_by_reader()
    )
    if state.fit and project.task.routing is Routing.IFD:
        typical = as_questions(state.fit.calibration.held_out.probabilities, project.task.single)
        state.policy = replace(state.policy, cut=state.policy.cut_for(state.policy.best_margins(typical)))
        fits.save_team(tx, replace(team, cut=state.policy.cut))
    spent = state.budget_spent()
    _save_routes(ledger)
    if state.budget_spent() != spent:
        _save_routes(ledger)


@contextmanager
def staffing(project: Project, tx: Tx) -> Iterator[None]:
    """Wrap any change to who may be asked. As a rule, that moves only the open cases."""
    alone = State(project, tx).alone
    yield
    state = State(project, tx)
    if state.alone != alone or project.task.routing is not Routing.DEFAULT:
        rebuild(project, tx)
    else:
        _save_routes(Ledger(state, derived.open_cases(tx)))


def _clear_conflicts(state: State, keys: sql.Keys) -> None:
    """A conflict lasts while a case's current references differ or, if it has none, one reader's current reads."""
    if flagged := cases.in_conflict(state.tx, keys):
        entered, split = defaultdict(set), set()
        for row in answers.load_references(state.tx, flagged):
            if row.origin not in (Origin.SOLO, Origin.AUDIT):
                entered[row.case].add((row.asked, row.present))
        for (case, _), reads in answers.lineages(state.tx, flagged).items():
            if len({(read.asked, read.present) for read in answers.current(reads)}) > 1:
                split.add(case)
        cases.set_conflicts(
            state.tx, {key: len(entered[key]) > 1 if entered[key] else key in split for key in flagged}
        )


def draw(project: Project, tx: Tx) -> None:
    """Draw audit cases among new ones, or more of them while calibration lacks references."""
    if moved := audit.draw(State(project, tx)):
        with changing(project, tx, moved):
            pass


def _assign(assessment: Assessment) -> Ints:
    """Whose queue each case goes in, beside the cases that are there already."""
    state, worth = assessment.ledger.state, assessment.worth.copy()
    anyone = np.array([action is Action.CONFIRM for action in assessment.actions], bool)
    worth[anyone] = np.minimum(worth[anyone], 0)
    # A case that someone has offline stays theirs until it comes back or is reclaimed.
    offline = assessment.ledger.paired("handouts") & np.isfinite(worth)
    worth[offline.any(axis=1, keepdims=True) & ~offline] = -np.inf
    lengths = (
        derived.queue_lengths(state.tx, leaving_out=assessment.ledger.only)
        if np.isfinite(worth).any()
        else {}
    )
    capacities = [reader.capacity for reader in state.readers if reader.capacity]
    shares = np.array([reader.capacity or max(capacities, default=1) for reader in state.readers], float)
    loads = np.array([lengths.get(reader.key, 0) for reader in state.readers], float)
    return workload.assign(worth, loads, shares / shares.max(initial=1))


def _save_routes(ledger: Ledger) -> None:
    state, now, unread = ledger.state, assess(ledger), assess(ledger, as_unread=True)
    first, routed = (
        _assign(now).tolist(),
        [not (origin or audited) for origin, audited in zip(ledger.origins, ledger.audit, strict=True)],
    )
    rows = [
        derived.RouteRow(
            case=case.key,
            action=now.actions[row].value,
            unread_action=unread.actions[row].value if not ledger.opinions.caveats[row] else "",
            reader=state.readers[first[row]].key if first[row] >= 0 else None,
            further_reads=max(0, int(now.reads[row]) - 1) * routed[row],
        )
        for row, case in enumerate(ledger.cases)
    ]
    decisions = [
        derived.DecisionRow(case.key, state.project.pack(best), sure)
        if decided
        else derived.DecisionRow(case.key, None, None)
        for case, decided, best, sure in zip(
            ledger.cases,
            now.decided,
            now.standing.best,
            now.standing.probability.round(3).tolist(),
            strict=True,
        )
    ]
    derived.save_routes(state.tx, rows, decisions)
