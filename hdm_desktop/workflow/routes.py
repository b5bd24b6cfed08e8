"""Storing routes and decisions, and noting each settled answer that they replace."""

import numpy as np

from hdm_desktop.decide import workload
from hdm_desktop.decide.arrays import Ints
from hdm_desktop.domain import ranks
from hdm_desktop.domain.advice import Action
from hdm_desktop.store import answers, changes, derived
from hdm_desktop.workflow.assessing import Assessment, assess
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.reasons import reason


def save_routes(ledger: Ledger) -> None:
    state, now, unread = ledger.state, assess(ledger), assess(ledger, as_unread=True)
    first, further = _assign(now).tolist(), _further_reads(ledger).tolist()
    rows = [
        derived.RouteRow(
            case=case.key,
            action=now.actions[row].value,
            unread_action=unread.actions[row].value if not ledger.opinions.caveats[row] else "",
            reader=state.readers[first[row]].key if first[row] >= 0 else None,
            further_reads=further[row],
        )
        for row, case in enumerate(ledger.cases)
    ]
    probabilities = now.standing.probability.round(3).tolist()
    decisions = [
        derived.DecisionRow(
            case.key,
            state.project.pack(now.standing.best[row]),
            probabilities[row],
            now.other_findings.get(row, ""),
        )
        if now.decided[row]
        else derived.DecisionRow(case.key, None, None)
        for row, case in enumerate(ledger.cases)
    ]
    _note_changes(now, decisions)
    derived.save_routes(state.tx, rows, decisions)


def _note_changes(now: Assessment, decisions: list[derived.DecisionRow]) -> None:
    ledger = now.ledger
    settled, found = changes.settled(ledger.state.tx, ledger.only), []
    for row, (was, other) in zip(ledger.rows(list(settled)).tolist(), settled.values(), strict=True):
        new = decisions[row]
        holds = now.actions[row] is Action.SETTLED and (new.decision, new.other) == (was, other)
        if not holds:
            found.append(changes.ChangeRow(new.case, was, other, reason(ledger, now, row)))
    changes.add(ledger.state.tx, found)


def _further_reads(ledger: Ledger) -> Ints:
    """(N,) reads past the first that the budget pays for, however the case ends.

    It does not pay for audit cases, for starter sets, or for reads that were imported beside a reference.
    """
    votes = ledger.votes
    paid = ~ledger.audit[votes.case]
    if len(votes) > len(np.unique(votes.case)):
        referenced = answers.cases_with_imported_reference(ledger.state.tx, ledger.only)
        reads = [ledger.reads[at] for at in ledger.latest]
        paid &= np.array([read.origin == ranks.SIGNED or read.case not in referenced for read in reads], bool)
        paid &= ~ledger.paired("starters")[votes.case, votes.reader]
    return np.maximum(np.bincount(votes.case[paid], minlength=len(ledger.cases)) - 1, 0)


def _assign(assessment: Assessment) -> Ints:
    """Whose queue each case goes in, beside the cases that are there already. One with no image is in none."""
    ledger, state, worth = assessment.ledger, assessment.ledger.state, assessment.worth.copy()
    worth[np.array([not case.has_image for case in ledger.cases], bool)] = -np.inf
    anyone = np.array([action is Action.CONFIRM for action in assessment.actions], bool)
    worth[anyone] = np.minimum(worth[anyone], 0)
    # A case that someone has offline stays theirs until it comes back or is reclaimed.
    offline = ledger.paired("handouts") & np.isfinite(worth)
    worth[offline.any(axis=1, keepdims=True) & ~offline] = -np.inf
    lengths = derived.queue_lengths(state.tx, leaving_out=ledger.only) if np.isfinite(worth).any() else {}
    capacities = [reader.capacity for reader in state.readers if reader.capacity]
    shares = np.array([reader.capacity or max(capacities, default=1) for reader in state.readers], float)
    loads = np.array([lengths.get(reader.key, 0) for reader in state.readers], float)
    return workload.assign(worth, loads, shares / shares.max(initial=1))
