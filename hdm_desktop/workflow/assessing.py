"""Routes and decisions for a ledger's cases: the statistics, then what references and audits overrule."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import compress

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
    SECOND_LOOK = 106  # as OWN_READ, but the model holds a critical label likely that they left out
    RETIRED_LABEL = 107


_ACTIONS = (Action.SETTLED, Action.ADJUDICATE, Action.CONFIRM, Action.DEFER)
OWN_WORD = (Rule.OWN_READ, Rule.SECOND_LOOK)
FOR_ADJUDICATION = (Why.OUTVOTED, Rule.AUDIT_DISPUTED, Rule.BUDGET_SPENT, Rule.CONFLICT, Rule.RETIRED_LABEL)
_PAST_THE_BUDGET = (Why.SURE, Why.OUTVOTED, Why.CRITICAL_TICKED, Why.CRITICAL_LIKELY)


@dataclass(frozen=True, eq=False)
class Assessment:
    """`standing.why` holds a `Why` or a `Rule`. `allowed` is (N, R): who may still be asked.

    `not_asked` is (N, L): the labels on which a reference, or the read of a person alone, says nothing.
    """

    ledger: Ledger
    posterior: Floats
    standing: Standing
    actions: list[Action]
    allowed: Bools
    decided: Bools
    reads: Ints
    not_asked: Bools
    other_findings: Mapping[int, str]  # by row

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
    left = np.asarray(allowed.any(axis=1))
    shown = np.full(len(ledger.votes), not as_unread)
    set_aside = ledger.set_aside[ledger.latest]
    votes = ledger.votes[shown & ~set_aside]
    posterior, standing = state.policy.stand(
        ledger.opinions.model, ledger.opinions.flagged, votes, left, ledger.votes[shown & set_aside]
    )
    why, reads = standing.why, np.bincount(ledger.votes.case[shown], minlength=cases)
    decided = ledger.opinions.has_set | (votes.per_case(answered(votes.answers), cases) > 0)
    not_asked = np.zeros_like(standing.best)
    if state.budget_spent():  # critical findings still get their further read
        why[(reads > 0) & ~np.isin(why, _PAST_THE_BUDGET)] = Rule.BUDGET_SPENT
    overlooked = why == Why.CRITICAL_LIKELY
    why[ledger.audit & ((reads == 0) | (not state.alone))] = Rule.AUDIT_WAITING
    if not as_unread:
        if state.alone:
            _give_last_word(ledger, posterior, standing, not_asked, overlooked)
        else:
            _find_split_audits(ledger, standing)
        _find_retired_labels(ledger, standing)
        _apply_references(ledger, posterior, standing, not_asked, decided)
        why[np.array([case.conflict for case in ledger.cases], bool)] = Rule.CONFLICT

    settled = np.isin(why, (Why.SURE, Rule.REFERENCE, *OWN_WORD))
    tried = (reads > 0) | (passed.any(axis=1) & (not as_unread))
    # Calibration waits for an audit case, so that does not wait for a reader who is away.
    here = np.array([reader.available for reader in state.readers], bool)
    nobody = np.where(ledger.audit & (reads > 1), ~(allowed & here).any(axis=1), ~left)
    stuck = np.isin(why, FOR_ADJUDICATION) | (tried & nobody)
    sure = np.isin(why, (Why.MODEL_SURE, Why.MODEL_KEPT)) & (reads == 0)
    actions = [_ACTIONS[at] for at in np.select([settled, stuck, sure], [0, 1, 2], 3).tolist()]
    others = {} if as_unread else ledger.other_findings
    return Assessment(ledger, posterior, standing, actions, allowed, decided, reads, not_asked, others)


def _give_last_word(
    ledger: Ledger, posterior: Floats, standing: Standing, not_asked: Bools, overlooked: Bools
) -> None:
    """The read of a person alone is the decision, unless most of those who once read beside them reject it."""
    state, task, votes = ledger.state, ledger.state.project.task, ledger.votes
    tally = votes.tally(len(ledger.cases), posterior.shape[-1])[votes.case]
    given = one_hot(votes.answers, posterior.shape[-1])
    asked = votes.answers >= 0
    outvoted = asked & (2 * (tally * given).sum(axis=-1) < tally.sum(axis=-1))
    final = state.active[votes.reader] & asked.any(axis=1) & ~outvoted.any(axis=1)
    acknowledged = np.array([ledger.reads[at].acknowledged for at in ledger.latest[final]], bool)
    own = votes[final]
    standing.why[own.case] = np.where(overlooked[own.case] & ~acknowledged, Rule.SECOND_LOOK, Rule.OWN_READ)
    standing.best[own.case] = as_ticks(own.answers, len(task.labels), task.single)
    certainty = (posterior[own.case] * given[final]).sum(axis=-1)
    standing.probability[own.case] = certainty.min(axis=1, where=asked[final], initial=1)
    not_asked[own.case] = ~asked[final]


def _find_split_audits(ledger: Ledger, standing: Standing) -> None:
    if ledger.audit.any():
        tally = ledger.unaided_tally
        split = (tally > 0).sum(axis=-1) > 1
        disputed = ledger.audit & split.any(axis=1)
        standing.why[disputed] = Rule.AUDIT_DISPUTED
        standing.doubtful[disputed] = (tally[:, 0] > 0 if ledger.state.project.task.single else split)[
            disputed
        ]


def _find_retired_labels(ledger: Ledger, standing: Standing) -> None:
    """Those who gave a label that has since been retired are not outvoted merely by that."""
    if not (outdated := ledger.outdated_reads).any():
        return
    votes, cases = ledger.votes, len(ledger.cases)
    giving = votes.per_case(answered(votes.answers), cases)
    if ledger.state.project.task.single:
        tally = votes.tally(cases, standing.best.shape[1])[:, 0]
        agreeing, everyone = (tally * standing.best).sum(axis=1), giving + outdated
    else:
        agreeing, everyone = giving - outdated, giving
    standing.why[(outdated > 0) & (2 * agreeing <= everyone)] = Rule.RETIRED_LABEL


def _apply_references(
    ledger: Ledger, posterior: Floats, standing: Standing, not_asked: Bools, decided: Bools
) -> None:
    project, policy = ledger.state.project, ledger.state.policy
    referenced = ledger.referenced
    standing.why[referenced] = Rule.REFERENCE
    standing.best[referenced] = ledger.references[referenced] == 1
    standing.probability[referenced] = 1
    not_asked[referenced] = (ledger.references[referenced] < 0) & (not project.task.single)
    decided[referenced] = answered(ledger.truth[referenced])
    posterior[referenced] = one_hot(ledger.truth[referenced], posterior.shape[-1])
    # An audit case's reference is only as sure as the reads behind it, of which the model is no part.
    voted = np.array([origin == Origin.AUDIT for origin in ledger.origins], bool)
    if voted.any():
        votes = ledger.unaided_votes.of_cases(voted)
        no_model = np.full_like(posterior[voted], np.nan)
        beliefs = policy.fusion.posterior(no_model, policy.base_rates, policy.confusion, votes)
        certainty = (beliefs * posterior[voted]).sum(axis=-1)
        standing.probability[voted] = certainty.min(axis=1, where=ledger.truth[voted] >= 0, initial=1)
        posterior[voted] = beliefs
    outdated = [row.case for row in compress(ledger.reference_rows, project.outdated(ledger.reference_rows))]
    standing.why[ledger.rows(outdated)] = Rule.RETIRED_LABEL
