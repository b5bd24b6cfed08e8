"""Routes and decisions for a ledger's cases: the statistics, then what references and audits overrule."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from hdm_desktop.decide import routing
from hdm_desktop.decide.arrays import Bools, Floats, Ints, answered, as_ticks, one_hot
from hdm_desktop.decide.routing import Standing, Why
from hdm_desktop.decide.votes import Votes
from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.records import Origin
from hdm_desktop.workflow import audit
from hdm_desktop.workflow.ledger import Ledger

MOST_READERS = 10


class Rule(IntEnum):
    """What sets a route besides `Why`."""

    REFERENCE = 100
    OWN_READ = 101  # a person alone has the last word
    AUDIT_WAITING = 102
    AUDIT_DISPUTED = 103


@dataclass(frozen=True, eq=False)
class Assessment:
    """`standing.why` holds a `Why` or a `Rule`; `readers` is (N, ranked) rows, padded with -1."""

    standing: Standing
    actions: list[Action]
    readers: Ints
    decided: Bools
    reads: Ints


def assess(ledger: Ledger, eligible: Bools | None = None, as_unread: bool = False) -> Assessment:
    """`eligible` is (N, R). `as_unread` leaves reads and references out, for someone who has yet to sign."""
    state, cases = ledger.state, len(ledger.cases)
    votes = ledger.votes[np.full(len(ledger.votes), not as_unread)]
    posterior, standing = _stand(ledger, votes)
    standing.why[ledger.audit] = np.where(state.alone, standing.why, Rule.AUDIT_WAITING)[ledger.audit]
    reads = np.bincount(votes.case, minlength=cases)
    decided = ledger.opinions.has_set | (votes.per_case(answered(votes.answers), cases) > 0)
    standing.why[ledger.audit & (reads == 0)] = Rule.AUDIT_WAITING
    if not as_unread:
        _overrule(ledger, posterior, standing, decided)

    allowed = np.tile(state.active, (cases, 1)) if eligible is None else eligible & state.active
    allowed[ledger.votes.case, ledger.votes.reader] = False
    settled = np.isin(standing.why, (Why.SURE, Rule.REFERENCE, Rule.OWN_READ))
    stuck = (standing.why == Rule.AUDIT_DISPUTED) | ((reads > 0) & ~allowed.any(axis=1))
    order = [Action.SETTLED, Action.ADJUDICATE, Action.CONFIRM, Action.DEFER]
    chosen = np.select([settled, stuck, (standing.why == Why.MODEL_SURE) & (reads == 0)], [0, 1, 2], 3)
    asking = chosen >= order.index(Action.CONFIRM)
    readers = np.full((cases, min(MOST_READERS, len(state.readers))), -1)
    # An audit case is settled without the model, so the model does not choose its readers either.
    worth = routing.expected_help(posterior[asking], state.confusion) * ~ledger.audit[asking, None]
    readers[asking] = routing.rank(worth, allowed[asking], ledger.keys[asking], MOST_READERS)
    return Assessment(standing, [order[at] for at in chosen.tolist()], readers, decided, reads)


def _stand(ledger: Ledger, votes: Votes) -> tuple[Floats, Standing]:
    state, model = ledger.state, ledger.opinions.model
    posterior = state.fusion.posterior(model, state.team.judge.base_rates, state.confusion, votes)
    tally = votes.tally(len(model), model.shape[-1])
    return posterior, routing.stand(state.project.task, posterior, tally, model, ledger.opinions.flagged)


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
        tally = audit.unaided_tally(ledger)
        split = (tally > 0).sum(axis=-1) > 1
        disputed = ledger.audit & split.any(axis=1)
        standing.why[disputed] = Rule.AUDIT_DISPUTED
        standing.doubtful[disputed] = (tally[:, 0] > 0 if task.single else split)[disputed]
    # A person's own unaided read calibrates the model, but their last word on the case may be a revision.
    referenced = np.array([origin not in (None, Origin.SOLO) for origin in ledger.origins], bool)
    standing.why[referenced] = Rule.REFERENCE
    standing.best[referenced] = ledger.references[referenced] == 1
    standing.probability[referenced] = 1
    decided[referenced] = answered(ledger.truth[referenced])
