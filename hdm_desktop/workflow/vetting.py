"""Which readers may settle a case alone, and whose reads are set aside as signed without looking."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import compress, takewhile

import numpy as np

from hdm_desktop.decide import trust
from hdm_desktop.decide.arrays import Bools, Floats, Ints, answered, question_shape
from hdm_desktop.domain import ranks
from hdm_desktop.domain.records import Outcome, Reader
from hdm_desktop.domain.trust import Trust
from hdm_desktop.store import answers
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.state import State

MAX_RUN_WATCHED = 1000  # a longer run is found when the team is next fitted


@dataclass(frozen=True)
class Vetted:
    """Each reader's trust, by key, and the (case, reader) pairs of the reads to set aside."""

    trust: dict[int, Trust]
    set_aside: list[tuple[int, int]]


def vet(ledger: Ledger) -> Vetted:
    """The ledger holds every case that has been read. A person alone is never set aside."""
    state, latest = ledger.state, ledger.latest
    votes = ledger.history[latest]
    proven = _proven(ledger, np.ones(len(latest), bool))
    answering = answered(votes.answers)
    abnormal = ledger.abnormal[latest]
    blank = ledger.blank[latest]
    by_anyone = _witnessed(ledger, answering)
    by_the_proven = _witnessed(ledger, answering & proven[votes.reader])
    seconds = _seconds(ledger)
    signed = np.array([ledger.reads[at].origin == ranks.SIGNED for at in latest], bool)
    known = ledger.entered_ticks[answered(ledger.entered_ticks)]
    findings = (abnormal & answering).sum() + (known == 1).any(axis=1).sum()

    unlooked = np.zeros(len(latest), bool)
    facts = {}
    in_order = np.argsort(latest)
    for row, reader in enumerate(state.readers):
        own = in_order[votes.reader[in_order] == row]
        cases = len(own)
        own = own[answering[own]]
        if state.alone and reader.active:
            facts[reader.key] = Trust(cases=cases)
            continue
        others = findings - abnormal[own].sum(), answering.sum() + len(known) - len(own)
        usual = min(others, (abnormal[own].sum(), len(own)), key=_share) if proven[row] else others
        limit = trust.run_limit(*usual, has_ticked=bool(abnormal[own].any()))
        in_runs = np.zeros(len(own), bool)
        sequence = own[signed[own]]
        in_runs[signed[own]] = trust.blank_runs(
            blank[sequence], by_the_proven[sequence], limit, _share(usual)
        )
        never_ticks = trust.ticks_nothing(blank[own], (by_the_proven if proven[row] else by_anyone)[own])
        empty = blank[own] if never_ticks else in_runs
        timed = ~np.isnan(seconds[own])
        hasty = np.zeros(len(own), bool)
        hasty[timed] = trust.hasty(seconds[own][timed], state.project.task.min_seconds)
        unlooked[own] = empty | hasty
        facts[reader.key] = Trust(
            cases=cases,
            blank=int((empty & ~hasty).sum()),
            hasty=int(hasty.sum()),
            lapsing=never_ticks or bool(unlooked[own[-1:]].any()),
            run_limit=limit,
            streak=_leading(blank[sequence][::-1]),
        )

    if unlooked.any():
        proven = _proven(ledger, ~unlooked)
    for reader in compress(state.readers, proven):
        facts[reader.key] = replace(facts[reader.key], proven=True)
    return Vetted(facts, [(ledger.reads[at].case, ledger.reads[at].reader) for at in latest[unlooked]])


def may_be_lapsing(state: State, reader: Reader) -> bool:
    """Whether the reads signed since the last fit would be set aside. It looks at those alone, and is quick."""
    known, task = state.team.trust_in(reader), state.project.task
    if known.lapsing or state.alone:
        return False
    # A run that the last fit has cleared is looked at again when it is twice as long.
    length = known.run_limit if known.streak < known.run_limit else 2 * known.streak
    recent = [
        read
        for read in answers.latest_signed(
            state.tx, reader.key, max(min(length, MAX_RUN_WATCHED), 2 * trust.STRETCH)
        )
        if read.key > state.team.last_read and read.outcome == Outcome.ANSWERED
    ]
    run = _leading(not (read.present or read.other) for read in recent)
    if run >= (length - known.streak if run == len(recent) else known.run_limit):
        return True
    seconds: dict[int, float] = defaultdict(float)
    for read in recent:
        if read.seconds is not None:
            seconds[read.case] += read.seconds
    return bool(trust.hasty(np.array(list(seconds.values())), task.min_seconds).any())


def _proven(ledger: Ledger, chosen: Bools) -> Bools:
    """By each reader's unaided read where there is one, since a revision may copy a colleague's answer."""
    places = ledger.latest.copy()
    places[ledger.pair_rows(ledger.unaided)] = ledger.unaided
    votes = ledger.history[places[chosen]]
    task = ledger.state.project.task
    classes = question_shape(len(task.labels), task.single)[1]
    return trust.proven(votes, ledger.entered_truth(votes), len(ledger.state.readers), classes)


def _witnessed(ledger: Ledger, witnesses: Bools) -> Floats:
    """For each latest read: whether its reference has a finding, else the share of other `witnesses` with one."""
    votes = ledger.history[ledger.latest]

    def of_others(values: Bools) -> Floats:
        return votes.per_case(values, len(ledger.cases))[votes.case] - values

    number = of_others(witnesses)
    share = of_others(witnesses & ledger.abnormal[ledger.latest]) / np.maximum(number, 1)
    truth: Ints = ledger.entered_truth(votes)
    return np.where(answered(truth), (truth == 1).any(axis=1), np.where(number > 0, share, np.nan))


def _seconds(ledger: Ledger) -> Floats:
    """For each latest read, the time that its reader has spent on the case in all; nan if never timed."""
    seconds = np.array([read.seconds for read in ledger.reads], float)
    timed = np.flatnonzero(~np.isnan(seconds))
    rows = ledger.pair_rows(timed)
    total = np.bincount(rows, seconds[timed], len(ledger.latest))
    return np.where(np.bincount(rows, minlength=len(ledger.latest)) > 0, total, np.nan)


def _leading(flags: Iterable[bool]) -> int:
    return sum(1 for _ in takewhile(bool, flags))


def _share(counts: tuple[float, float]) -> float:
    return counts[0] / max(counts[1], 1)
