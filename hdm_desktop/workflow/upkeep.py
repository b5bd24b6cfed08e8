"""Keeping the stored profiles and routes true to the reads, one case at a time or all at once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from hdm_desktop.decide.arrays import one_hot
from hdm_desktop.decide.fusion import fit_copying
from hdm_desktop.decide.profiles import fit_judge
from hdm_desktop.store import derived
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow import audit, fits
from hdm_desktop.workflow.assessing import assess
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State


@contextmanager
def changing(project: Project, tx: Tx, keys: Sequence[int]) -> Iterator[State]:
    """Wrap any change to these cases' reads, references or scores."""
    state = State(project, tx)
    before = Ledger(state, keys)
    old = before.counts()
    yield state
    if before.audit.any():
        audit.resolve(Ledger(state, keys))
    after = Ledger(state, keys)
    change = after.counts() - old
    state.counts = np.maximum(state.counts + change, 0)
    moved = np.flatnonzero(change.any(axis=tuple(range(1, change.ndim))))
    derived.save_profiles(tx, {state.readers[row].key: state.counts[row] for row in moved})
    _save_routes(after)
    if before.audit.any() and not state.fit and after.origins != before.origins:
        _draw(project, tx)


def rebuild(project: Project, tx: Tx) -> None:
    """Recompute the whole project from its history."""
    state = State(project, tx)
    audit.draw(state)
    audit.resolve(audit.audited(state))
    ledger, readers = Ledger(state), len(state.readers)
    votes, model = ledger.history[ledger.counted], ledger.opinions.model
    judge = fit_judge(votes, ledger.truth, model, readers + 1, project.task.single)
    truth = np.where(ledger.truth[..., None] >= 0, one_hot(ledger.truth, model.shape[-1]), model)
    fits.save_team(tx, fits.TeamFit(judge, fit_copying(model, truth, judge.confusion, ledger.votes)))
    state.counts = ledger.counts()
    derived.save_profiles(
        tx, {reader.key: counts for reader, counts in zip(state.readers, state.counts, strict=True)}
    )
    _save_routes(ledger)


def _draw(project: Project, tx: Tx) -> None:
    """In a cold start each new reference changes how many more audit cases are needed."""
    if moved := audit.draw(State(project, tx)):
        with changing(project, tx, moved):
            pass


def _save_routes(ledger: Ledger) -> None:
    state, now, unread = ledger.state, assess(ledger), assess(ledger, as_unread=True)
    first = now.readers[:, 0].tolist() if state.readers else [-1] * len(ledger.cases)
    rows = [
        derived.RouteRow(
            case=case.key,
            action=now.actions[row].value,
            unread_action=unread.actions[row].value if not ledger.opinions.caveats[row] else "",
            reader=state.readers[first[row]].key if first[row] >= 0 else None,
            decision=state.project.pack(now.standing.best[row]) if now.decided[row] else None,
            probability=float(now.standing.probability[row]) if now.decided[row] else None,
        )
        for row, case in enumerate(ledger.cases)
    ]
    derived.save_routes(state.tx, rows)
