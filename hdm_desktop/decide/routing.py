"""Our default rule: ask one reader at a time, and stop when sure."""

from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np

from hdm_desktop.decide.arrays import Bools, Floats, Ints, as_ticks, log, one_hot
from hdm_desktop.domain.task import Task

LIKELY = 0.5


class Why(IntEnum):
    """Where a case stands."""

    NO_SET = auto()  # unread, and no guarantee holds
    MODEL_SURE = auto()
    MODEL_UNSURE = auto()
    READER_BETTER = auto()  # IFD defers
    MODEL_KEPT = auto()  # IFD does not
    SURE = auto()  # settled
    IN_DOUBT = auto()
    UNSUPPORTED = auto()  # no reader gave the likeliest answer
    CRITICAL_TICKED = auto()  # a reader ticked a critical label that would be voted away
    EVERYONE = auto()  # greedy selection waits for every reader
    CRITICAL_LIKELY = auto()  # the only reader left out a critical label that the model holds likely
    OUTVOTED = auto()  # it would settle on an answer that most of its readers rejected
    UNPROVEN = auto()  # the answer rests on one reader who is not trusted to settle cases alone


@dataclass(frozen=True, eq=False)
class Standing:
    """For N cases: (N, L) best guess, its (N,) probability, `Why`, and the (N, L) labels in question."""

    best: Bools
    probability: Floats
    why: Ints
    doubtful: Bools


def stand(
    task: Task,
    posterior: Floats,
    tally: Floats,
    model: Floats,
    flagged: Bools,
    verdict: Ints | None = None,
    trusted: Floats | None = None,
    set_aside: Floats | None = None,
) -> Standing:
    """Judge (N, Q, C) posteriors, given the votes for each answer, p(x) (nan with no set) and the sets.

    `trusted` tallies those of the votes whose readers may settle a case alone; by default all. `set_aside`
    tallies further votes, which support nothing but still object.

    Another method may pass its own (N, Q) `verdict`, which then needs no particular probability. The rules
    on who gave the answer, and those on critical labels, hold under every method.
    """
    labels, single, classes = len(task.labels), task.single, posterior.shape[-1]

    def per_label(values: Floats) -> Floats:
        return values[:, 0] if single else values[..., 1]

    ticks, reads = per_label(tally), tally.sum(axis=-1)
    critical = np.isin(task.labels, task.critical)
    favourite = posterior.argmax(axis=-1) if verdict is None else verdict
    # With no model, only the base rates could speak against an answer that every reader gave.
    unanimous = (reads > 0) & (tally.max(axis=-1) == reads) & np.isnan(model[..., 0])
    favourite = np.where(unanimous, tally.argmax(axis=-1), favourite)
    best = as_ticks(favourite, labels, single)
    # Voting a critical finding away takes two readers against it, and more against than for.
    every_vote = tally if set_aside is None else tally + set_aside
    all_ticks = per_label(every_vote)
    contested = critical & ~best & (all_ticks > 0) & (reads - ticks < np.maximum(2, all_ticks + 1))
    overlooked = critical & (ticks == 0) & (reads == 1) & (per_label(model) >= LIKELY)
    answers = favourite if single else (best | contested).astype(int)
    chosen = one_hot(answers, classes)
    certainty = (posterior * chosen).sum(axis=-1)
    unsure = certainty < task.settle_at
    support = (tally * chosen).sum(axis=-1)
    unsupported = support == 0
    outvoted = 2 * (every_vote * chosen).sum(axis=-1) < every_vote.sum(axis=-1)
    vouched = support if trusted is None else (trusted * chosen).sum(axis=-1)
    unproven = (support < 2) & (vouched == 0)
    if single:  # the labels in question are the two likeliest, or the set while nobody has read
        pair = per_label(posterior) >= np.sort(per_label(posterior), axis=1)[:, [-2]]
        unsure = unsure & pair
        unsupported, outvoted, unproven = (holds & best for holds in (unsupported, outvoted, unproven))
    unread, has_set = ~reads.any(axis=1), ~np.isnan(model[:, 0, 0])
    open_ = flagged | unsure if single else (flagged != best) | unsure
    model_unsure = (unsure | (flagged != best)).any(axis=1)
    rules = [
        (Why.NO_SET, unread & ~has_set, np.zeros_like(best)),
        (Why.MODEL_UNSURE, unread & model_unsure, open_),
        (Why.MODEL_SURE, unread, best),
        (Why.CRITICAL_TICKED, contested.any(axis=1), contested),
        (Why.CRITICAL_LIKELY, overlooked.any(axis=1), overlooked),
        (Why.IN_DOUBT, unsure.any(axis=1) & (verdict is None), unsure),
        (Why.UNSUPPORTED, unsupported.any(axis=1), unsupported),
        (Why.OUTVOTED, outvoted.any(axis=1), outvoted),
        (Why.UNPROVEN, unproven.any(axis=1), np.zeros_like(best)),
    ]
    why = np.select([holds for _, holds, _ in rules], [int(why) for why, _, _ in rules], int(Why.SURE))
    doubtful = np.select([holds[:, None] for _, holds, _ in rules], [about for _, _, about in rules], False)
    return Standing(as_ticks(answers, labels, single), certainty.min(axis=1), why, doubtful)


def expected_help(posterior: Floats, confusion: Floats) -> Floats:
    """(N, R) mutual information between each reader's answer and the truth, summed over questions.

    I = H(sum over y of p(y) phi(. | y)) - sum over y of p(y) H(phi(. | y)). It reads no class identity,
    so it serves a reader never seen before.
    """
    readers, questions, classes, _ = confusion.shape
    noise = -(confusion * log(confusion)).sum(axis=-1).reshape(readers, questions * classes)
    help_: Floats = -posterior.reshape(len(posterior), questions * classes) @ noise.T
    by_question = confusion.transpose(1, 2, 0, 3).reshape(questions, classes, readers * classes)
    step = max(1, 2**20 // max(1, readers * classes))
    for start in range(0, len(posterior), step):
        for question, matrices in enumerate(by_question):
            answers = posterior[start : start + step, question] @ matrices
            entropy = (answers * np.log(answers)).reshape(len(answers), readers, classes) @ np.ones(classes)
            help_[start : start + step] -= entropy
    return help_


def rank(worth: Floats, allowed: Bools, numbers: Ints, most: int) -> Ints:
    """(N, most) readers by falling worth, padded with -1. Equals take turns by the cases' `numbers`."""
    readers = worth.shape[1]
    turn = (np.arange(readers) - numbers[:, None]) % max(readers, 1)
    order = np.lexsort((turn, np.where(allowed, -worth.round(9), np.inf)), axis=1)[:, :most]
    return np.where(np.take_along_axis(allowed, order, axis=1), order, -1)
