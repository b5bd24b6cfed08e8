"""Keeping the stored profiles and routes true to the reads, one case at a time or all at once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from hdm_desktop.decide import workload
from hdm_desktop.decide.arrays import Ints, as_questions, one_hot
from hdm_desktop.decide.fusion import fit_copying
from hdm_desktop.decide.profiles import fit_judge
from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.task import Routing
from hdm_desktop.store import derived
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow import audit, fits
from hdm_desktop.workflow.assessing import Assessment, assess
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State


@contextmanager
def changing(project: Project, tx: Tx, keys: Sequence[int]) -> Iterator[State]:
    """Wrap any change to these cases' reads, references or scores."""
    state = State(project, tx)
    before = Ledger(state, keys)
    old, spent = before.counts(), state.budget_spent()
    yield state
    if before.audit.any():
        audit.resolve(Ledger(state, keys))
    after = Ledger(state, keys)
    change = after.counts() - old
    state.counts = np.maximum(state.counts + change, 0)
    moved = np.flatnonzero(change.any(axis=tuple(range(1, change.ndim))))
    derived.save_profiles(tx, {state.readers[row].key: state.counts[row] for row in moved})
    vars(state).pop("policy", None)
    _save_routes(after)
    if before.audit.any() and not state.fit and after.origins != before.origins:
        _draw(project, tx)
    if state.budget_spent() != spent:
        _save_routes(Ledger(State(project, tx)))


def rebuild(project: Project, tx: Tx) -> None:
    """Recompute the whole project from its history."""
    state = State(project, tx)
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
    derived.save_profiles(tx, dict(zip([reader.key for reader in state.readers], state.counts, strict=True)))
    if state.fit and project.task.routing is Routing.IFD:
        typical = as_questions(state.fit.calibration.held_out.probabilities, project.task.single)
        state.policy = replace(state.policy, cut=state.policy.cut_for(state.policy.best_margins(typical)))
        fits.save_team(tx, replace(team, cut=state.policy.cut))
    spent = state.budget_spent()
    _save_routes(ledger)
    if state.budget_spent() != spent:
        _save_routes(ledger)


def _draw(project: Project, tx: Tx) -> None:
    """In a cold start each new reference changes how many more audit cases are needed."""
    if moved := audit.draw(State(project, tx)):
        with changing(project, tx, moved):
            pass


def _assign(assessment: Assessment) -> Ints:
    """Whose queue each case goes in, beside the cases that are there already."""
    state, worth = assessment.ledger.state, assessment.worth.copy()
    anyone = np.array([action is Action.CONFIRM for action in assessment.actions], bool)
    worth[anyone] = np.minimum(worth[anyone], 0)
    lengths = derived.queue_lengths(state.tx, leaving_out=assessment.ledger.only)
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
            decision=state.project.pack(now.standing.best[row]) if now.decided[row] else None,
            probability=float(now.standing.probability[row]) if now.decided[row] else None,
        )
        for row, case in enumerate(ledger.cases)
    ]
    derived.save_routes(state.tx, rows)
