"""Keeping the stored profiles and routes true to the reads, one case at a time or all at once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from hdm_desktop.decide.arrays import as_questions, one_hot, question_shape
from hdm_desktop.decide.fusion import fit_copying
from hdm_desktop.decide.profiles import Basis, Judge, fit_judge
from hdm_desktop.domain.records import Origin, Reader
from hdm_desktop.domain.task import Routing
from hdm_desktop.store import answers, cases, derived, pairs, pending, settings
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow import audit, conflicts, fits, sampling, vetting
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.routes import save_routes
from hdm_desktop.workflow.state import REFERENCE_CHECK, State

# The team is fitted again after this share of further answers, so that the cost for each stays the same.
REFIT_SHARE, MIN_REFIT_STEP = 0.03, 2
# A reader who is not yet proven need not wait for that in a large project.
NEWCOMER_SHARE, MIN_NEWCOMER_STEP = 0.5, 10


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
        conflicts.review(project, tx, keys)
    if before.audit.any():
        audit.resolve(Ledger(state, keys))
    change, read = after.counts() - old, after.reads_by_reader() - old_reads
    state.counts = np.maximum(state.counts + change, 0)
    moved = np.flatnonzero(change.any(axis=tuple(range(1, change.ndim))) | read.any(axis=1))
    derived.save_profiles(
        tx, [state.readers[row].key for row in moved], state.counts[moved], (state.reads + read)[moved]
    )
    save_routes(after)
    audited = before.audit.any()
    cold = audited and not state.fit and after.origins != before.origins
    voided = audited and not project.package_of and audit.void(after).any()
    rerouting = state.budget_spent() != spent
    if not project.lead:
        if cold or voided or rerouting or conflict:  # these take a view of every case
            pending.add(tx, None)
        return
    if voided or (cold and not cases.audit_waiting(tx)):
        draw(project, tx)
    if rerouting:
        save_routes(Ledger(State(project, tx)))


def catch_up(project: Project, own: bool = False) -> None:
    """Take in what is pending: as a lead all of it, or the actor's `own` reads, which may raise `Busy`."""
    with project.reading() as tx:
        if project.lead and not fits.has_team(tx):
            due, own = True, False
        else:
            state = State(project, tx)
            # On a server, readers' programs see too little to fit the team, and leave that to a lead's.
            overseeing = project.shared and not own
            due = bool(_pending(project, tx, own)) or (overseeing and _refit_is_due(state, state.readers))
    if due:
        with project.counting() if own else project.writing() as tx:
            take_in(project, tx, own)


def take_in(project: Project, tx: Tx, own: bool) -> Ledger | None:
    """`catch_up` within a transaction. Returns the cases as they now are, unless it did more than those."""
    waiting = _pending(project, tx, own)
    if None in waiting or (project.lead and not fits.has_team(tx)):
        rebuild(project, tx)
        return None
    after = None
    if waiting:
        with changing(project, tx, sorted(filter(None, waiting))) as after:
            pass
    return None if refit_if_due(project, tx, own) else after


def refit_if_due(project: Project, tx: Tx, own: bool = True) -> bool:
    """Fit the team again if enough has been answered, by anyone or by the actor alone. Returns whether it did."""
    state = State(project, tx)
    watched = [reader for reader in state.readers if not own or reader == state.me]
    if not (project.lead and _refit_is_due(state, watched)):
        return False
    if project.task.routing is Routing.IFD:  # which cases it defers depends on the profiles
        rebuild(project, tx)
    else:
        keys = answers.answered_cases(tx)
        _refit(Ledger(state, keys if 2 * len(keys) < cases.last_key(tx) else None), drawing=False)
    return True


def _refit_is_due(state: State, watched: Sequence[Reader]) -> bool:
    team, tx = state.team, state.tx
    fitted_on = team.last_read + team.last_reference
    further = answers.last_read(tx) + answers.last_reference(tx) - fitted_on
    if further >= max(MIN_REFIT_STEP, REFIT_SHARE * fitted_on):
        return True
    for reader in watched if further and not state.alone else ():
        known = team.trust_in(reader)
        own = state.reads[state.reader_rows([reader.key])[0], 0] - known.cases
        if own > 0 and vetting.may_be_lapsing(state, reader):
            return True
        if not known.proven and own >= max(MIN_NEWCOMER_STEP, NEWCOMER_SHARE * known.cases):
            return True
    return False


def _pending(project: Project, tx: Tx, own: bool) -> set[int | None]:
    me = State(project, tx).me if own else None
    return pending.load(tx, me.key if me else 0 if own else None)


def rebuild(project: Project, tx: Tx) -> None:
    """Recompute the whole project from its history."""
    pending.clear(tx, None)
    conflicts.review(project, tx, None)
    state = State(project, tx)
    if (verdict := sampling.check_references(state)) != state.settings.get(REFERENCE_CHECK, {}):
        settings.save(tx, **{REFERENCE_CHECK: verdict})
    _refit(Ledger(State(project, tx)), drawing=True)


def recheck_references(project: Project) -> None:
    """After more cases have been scored, which may show the references to be unlike them."""
    with project.reading() as tx:
        state = State(project, tx)
        changed = bool(sampling.check_references(state).get("unlike")) != state.references_unlike
    if changed:
        with project.writing() as tx:
            rebuild(project, tx)


def _refit(ledger: Ledger, drawing: bool) -> None:
    """Fit the team, and renew the profiles and these cases' routes. They include every case with an answer."""
    project, tx, task = ledger.state.project, ledger.state.tx, ledger.state.project.task
    vetted = vetting.vet(ledger)
    pairs.clear(tx, "set_aside")
    pairs.add(tx, "set_aside", vetted.set_aside)

    # Which audit references stand depends on what is set aside, and the rest of the fit on those references.
    state = State(project, tx)
    questions, classes = question_shape(len(task.labels), task.single)
    counts = np.zeros((len(state.readers) + 1, 2, questions, classes, classes))
    unfitted = Judge(counts[:, 0], counts[0, 0, 0])
    last = answers.last_read(tx), answers.last_reference(tx)
    state.team = fits.TeamFit(unfitted, None, counts, vetted.trust, *last)
    if drawing:
        audit.draw(state)
    audit.resolve(audit.audited(state))

    ledger = ledger.afresh(state)
    votes, model = ledger.history[ledger.counted[~ledger.set_aside[ledger.counted]]], ledger.opinions.model
    known = ledger.truth
    if state.references_unlike:  # their prevalence is not the project's
        known = np.where(
            np.array([origin == Origin.IMPORTED for origin in ledger.origins], bool)[:, None], -1, known
        )
    judge = fit_judge(votes, known, ledger.opinions.beliefs, len(counts), task.single, bool(state.fit))
    truth = np.where(ledger.truth[..., None] >= 0, one_hot(ledger.truth, classes), model)
    copying = fit_copying(model, truth, judge.confusion, ledger.heeded_votes)
    state.team = replace(state.team, judge=replace(judge, confusion=judge.confusion[:-1]))
    state.counts = ledger.counts()
    counts[:-1] = state.counts[:, 0, [Basis.REFERENCE, Basis.ESTIMATED]]
    team = replace(state.team, judge=judge, copying=copying, last_reference=answers.last_reference(tx))
    fits.save_team(tx, team)
    del state.team
    derived.save_profiles(
        tx, [reader.key for reader in state.readers], state.counts, ledger.reads_by_reader()
    )
    if state.fit and task.routing is Routing.IFD:
        typical = as_questions(state.fit.calibration.held_out.probabilities, task.single)
        state.policy = replace(state.policy, cut=state.policy.cut_for(state.policy.best_margins(typical)))
        fits.save_team(tx, replace(team, cut=state.policy.cut))
    spent = state.budget_spent()
    save_routes(ledger)
    if state.budget_spent() != spent:
        save_routes(ledger)


@contextmanager
def staffing(project: Project, tx: Tx) -> Iterator[None]:
    """Wrap any change to who may be asked. As a rule, that moves only the open cases."""
    alone = State(project, tx).alone
    yield
    state = State(project, tx)
    if state.alone != alone or project.task.routing is not Routing.DEFAULT:
        rebuild(project, tx)
    else:
        save_routes(Ledger(state, derived.open_cases(tx)))


def draw(project: Project, tx: Tx) -> None:
    """Draw audit cases among new ones, or more of them while calibration lacks references."""
    if moved := audit.draw(State(project, tx)):
        with changing(project, tx, moved):
            pass
