"""Routes and decisions for a ledger's cases: the statistics, then what references and audits overrule."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from hdm_desktop.decide import routing
from hdm_desktop.decide.arrays import Bools, Floats, Ints, answered, as_ticks, one_hot
from hdm_desktop.decide.routing import Standing, Why
from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.records import Origin
from hdm_desktop.workflow.ledger import Ledger

MOST_READERS = 10


class Rule(IntEnum):
    """What sets a route besides `Why`."""

    REFERENCE = 100
    OWN_READ = 101  # a person alone has the last word
    AUDIT_WAITING = 102
    AUDIT_DISPUTED = 103
    BUDGET_SPENT = 104
    CONFLICT = 105


_ACTIONS = (Action.SETTLED, Action.ADJUDICATE, Action.CONFIRM, Action.DEFER)


@dataclass(frozen=True, eq=False)
class Assessment:
    """`standing.why` holds a `Why` or a `Rule`. `allowed` is (N, R): who may still be asked."""

    ledger: Ledger
    posterior: Floats
    standing: Standing
    actions: list[Action]
    allowed: Bools
    decided: Bools
    reads: Ints

    @cached_property
    def worth(self) -> Floats:
        """(N, R) expected help for its cost; -inf where a reader is not to be asked."""
        ledger, state = self.ledger, self.ledger.state
        asking = np.array([action in (Action.CONFIRM, Action.DEFER) for action in self.actions], bool)
        helps = state.policy.worth(self.posterior[asking])
        # An audit case is settled without the model, so the model does not choose its readers either.
        helps[ledger.audit[asking]] = 1e-6
        worth = np.full(self.allowed.shape, -np.inf)
        worth[asking] = helps / [reader.cost for reader in state.readers]
        worth[~(self.allowed & np.array([reader.available for reader in state.readers], bool))] = -np.inf
        for row, case in enumerate(ledger.cases):
            if case.pinned and np.isfinite(worth[row, reader := state.reader_rows([case.pinned])[0]]):
                worth[row] = np.where(np.arange(len(state.readers)) == reader, worth[row], -np.inf)
        return worth

    @cached_property
    def readers(self) -> Ints:
        """(N, ranked) rows of those with room today, best first, padded with -1."""
        state = self.ledger.state
        free = np.isfinite(self.worth) & np.array(
            [state.room_today(reader) != 0 for reader in state.readers], bool
        )
        return routing.rank(self.worth, free, self.ledger.keys, MOST_READERS)


def assess(ledger: Ledger, eligible: Bools | None = None, as_unread: bool = False) -> Assessment:
    """`eligible` is (N, R), in place of the project's own table.

    `as_unread` leaves reads and references out, for someone who has yet to sign.
    """
    state, cases, passed = ledger.state, len(ledger.cases), ledger.paired("passes")
    if eligible is None and state.settings.get("eligibility"):
        eligible = ledger.paired("eligible")
    allowed = state.active & ~passed & (True if eligible is None else eligible)
    allowed[ledger.votes.case, ledger.votes.reader] = False
    votes, left = ledger.votes[np.full(len(ledger.votes), not as_unread)], np.asarray(allowed.any(axis=1))
    posterior, standing = state.policy.stand(ledger.opinions.model, ledger.opinions.flagged, votes, left)
    why, reads = standing.why, np.bincount(votes.case, minlength=cases)
    decided = ledger.opinions.has_set | (votes.per_case(answered(votes.answers), cases) > 0)
    if state.budget_spent():  # critical findings still get their further read
        why[np.isin(why, (Why.IN_DOUBT, Why.UNSUPPORTED))] = Rule.BUDGET_SPENT
    why[ledger.audit & ((reads == 0) | (not state.alone))] = Rule.AUDIT_WAITING
    if not as_unread:
        _overrule(ledger, posterior, standing, decided)

    settled = np.isin(why, (Why.SURE, Rule.REFERENCE, Rule.OWN_READ))
    tried = (reads > 0) | (passed.any(axis=1) & (not as_unread))
    stuck = np.isin(why, (Rule.AUDIT_DISPUTED, Rule.BUDGET_SPENT, Rule.CONFLICT)) | (tried & ~left)
    sure = np.isin(why, (Why.MODEL_SURE, Why.MODEL_KEPT)) & (reads == 0)
    actions = [_ACTIONS[at] for at in np.select([settled, stuck, sure], [0, 1, 2], 3).tolist()]
    return Assessment(ledger, posterior, standing, actions, allowed, decided, reads)


def _overrule(ledger: Ledger, posterior: Floats, standing: Standing, decided: Bools) -> None:
    state, task, votes = ledger.state, ledger.state.project.task, ledger.votes
    if state.alone:
        acknowledged = np.array([ledger.reads[at].acknowledged for at in ledger.latest], bool)
        final = (acknowledged | ~ledger.opinions.has_set[votes.case]) & (votes.answers >= 0).all(axis=1)
        own = votes[final & state.active[votes.reader]]
        standing.why[own.case] = Rule.OWN_READ
        standing.best[own.case] = as_ticks(own.answers, len(task.labels), task.single)
        chosen = one_hot(own.answers, posterior.shape[-1])
        standing.probability[own.case] = (posterior[own.case] * chosen).sum(axis=-1).min(axis=1)
    else:
        tally = ledger.unaided_tally
        split = (tally > 0).sum(axis=-1) > 1
        disputed = ledger.audit & split.any(axis=1)
        standing.why[disputed] = Rule.AUDIT_DISPUTED
        standing.doubtful[disputed] = (tally[:, 0] > 0 if task.single else split)[disputed]
    standing.why[np.array([case.conflict for case in ledger.cases], bool)] = Rule.CONFLICT
    # A person's own unaided read calibrates the model, but their last word on the case may be a revision.
    referenced = np.array([origin not in (None, Origin.SOLO) for origin in ledger.origins], bool)
    standing.why[referenced] = Rule.REFERENCE
    standing.best[referenced] = ledger.references[referenced] == 1
    standing.probability[referenced] = 1
    decided[referenced] = answered(ledger.truth[referenced])
