"""Readers' confusion counts, shape (R, Q, C, C) as [reader, question, truth, answer], and what follows."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from hdm_desktop.decide.arrays import Bools, Floats, Ints, log, normalised, one_hot, softmax
from hdm_desktop.decide.votes import Votes, sum_by

# What is assumed of readers before any is scored, and how many reads each assumption is worth.
ACCURACY, SPECIFICITY, SENSITIVITY, PREVALENCE = 0.85, 0.96, 0.75, 0.1
DEFAULT_STRENGTH, POOLED_STRENGTH, ESTIMATED_STRENGTH, TEAM_STRENGTH, SCALE_STRENGTH = 10, 4, 20, 30, 4
RATING_STRENGTH = 5
ROUNDS, ENOUGH_VOTES, ENOUGH_EACH = 8, 50_000, 100
TRUSTS = (0.0, 0.25, 0.5, 0.75, 1.0)


class Basis(IntEnum):
    """What a read was compared with."""

    REFERENCE = 0  # a reference that does not rest on the read
    ESTIMATED = 1  # other people's unaided reads
    MODEL = 2  # the model's likeliest answer: agreement, not accuracy


@dataclass(frozen=True, eq=False)
class Judge:
    """The Dawid-Skene fit that weighs colleagues' votes: (R, Q, C, C) matrices and (Q, C) base rates.

    It is held still between rebuilds, so that a case's counts depend on that case alone. `trust` is
    None for a calibrated model; an uncalibrated one's scores are raised to that power.
    """

    confusion: Floats
    base_rates: Floats
    trust: float | None = None

    def prior(self, model: Floats) -> Floats:
        """(N, Q, C) beliefs before any vote."""
        if self.trust is None:
            return with_base_rates(model, self.base_rates)
        return softmax(log(self.base_rates) + self.trust * np.nan_to_num(log(model)))


def count(votes: Votes, truth: Floats, readers: int) -> Floats:
    """Counts from each vote's (M, Q, C) truth, which may be soft, or zero to leave a question out."""
    _, questions, classes = truth.shape
    cells, shape = votes.cells(classes).ravel(), (readers, questions, 1 + classes)
    sums = [np.bincount(cells, truth[..., y].ravel(), np.prod(shape)).reshape(shape) for y in range(classes)]
    return np.stack(sums, axis=2)[..., 1:].astype(float)


def tabulate(
    votes: Votes, references: Ints, model: Floats, judge: Judge, set_aside: Bools | None = None
) -> Floats:
    """Counts of shape (R, 2, 3, Q, C, C), by reader, unaided or aided, and `Basis`.

    `references` is (M, Q): each vote's independent reference, or -1. `model` is (N, Q, C), nan where the
    model has no opinion. Without a reference, truth is estimated from p(x) and other people's unaided
    votes, and only where there is such a vote: otherwise whoever copies the model would rank first.
    A reader has at most one unaided and one aided vote on a case. The (M,) votes that are `set_aside` are
    scored, and score nobody.
    """
    readers, _, classes, _ = judge.confusion.shape
    asked = (votes.answers >= 0) & ~votes.aided[:, None]
    if set_aside is not None:
        asked &= ~set_aside[:, None]
    own = log(votes.likelihoods(judge.confusion)) * asked[..., None]
    pairs, pair = np.unique(votes.case * readers + votes.reader, return_inverse=True)

    def of_others(values: Floats | Bools) -> Floats:
        return votes.per_case(values, len(model))[votes.case] - sum_by(pair, values, len(pairs))[pair]

    known = ~np.isnan(model[votes.case, :, :1]) & (judge.trust is None)
    estimate = softmax(log(judge.prior(model))[votes.case] + of_others(own))
    truths = (
        one_hot(references, classes).astype(float),
        estimate * ((references < 0) & (of_others(asked) > 0.5))[..., None],
        (one_hot(model.argmax(axis=-1)[votes.case], classes) & known).astype(float),
    )
    modes = (~votes.aided, votes.aided)
    return np.stack([np.stack([count(votes[m], t[m], readers) for t in truths], 1) for m in modes], 1)


def with_base_rates(model: Floats, base_rates: Floats) -> Floats:
    """p(x), or the base rates where the model has no opinion."""
    return np.where(np.isnan(model), base_rates, model)


def fit_judge(
    votes: Votes, references: Ints, model: Floats, readers: int, single: bool, calibrated: bool = True
) -> Judge:
    """Dawid-Skene by EM on unaided votes, with p(x) as the prior and (N, Q) references held fixed."""
    votes = votes[~votes.aided]
    if (step := len(votes) // ENOUGH_VOTES) > 1:  # an even sample of the cases, and all those of rare readers
        rare = np.bincount(votes.reader)[votes.reader] < ENOUGH_EACH * step
        chosen = (np.arange(len(model)) % step == 0) | (votes.per_case(rare, len(model)) > 0)
        votes, references, model = votes.of_cases(chosen), references[chosen], model[chosen]
    cases, questions, classes = model.shape
    fixed, read = one_hot(references, classes), votes.tally(cases, classes).sum(axis=-1)
    known = references >= 0
    # One vote alone says nothing about its reader.
    informative = (known | (read > 1))[votes.case, :, None]
    assumed = np.full(classes, 1 / classes) if single else np.array([1 - PREVALENCE, PREVALENCE])
    judge = Judge(
        shrink(np.zeros((readers, questions, classes, classes)), None, single),
        np.tile(assumed, (questions, 1)),
    )
    some = np.flatnonzero(read.any(axis=1))[:5000]
    for _ in range(ROUNDS):
        evidence = softmax(votes.log_likelihood(judge.confusion, cases))
        if not calibrated:  # trust the scores as far as they foretell the votes
            options = [replace(judge, trust=trust) for trust in TRUSTS]
            judge = max(
                options,
                key=lambda option: log((option.prior(model[some]) * evidence[some]).sum(axis=-1)).sum(),
            )
        truth = softmax(log(judge.prior(model)) + log(evidence))
        truth = np.where(known[..., None], fixed, truth)
        seen = (truth * (known | (read > 0))[..., None]).sum(axis=0)
        confusion = shrink(count(votes, truth[votes.case] * informative, readers), None, single)
        judge = Judge(confusion, normalised(seen + DEFAULT_STRENGTH * classes * assumed), judge.trust)
    return judge


def shrink(counts: Floats, estimated: Floats | None, single: bool) -> Floats:
    """The (R, Q, C, C) matrices that decisions use.

    Each reader's counts are shrunk toward the team's matrix with its errors scaled by the reader's own
    error ratio, since 100 reads cannot fill 256 cells. Estimated counts are blurred by the colleagues'
    errors, so they only start the team's matrix off and compare a reader with the rest.
    """
    classes = counts.shape[-1]
    right = np.eye(classes)
    estimated = np.zeros_like(counts) if estimated is None else estimated
    guess = estimated.sum(axis=0)
    guess = guess * ESTIMATED_STRENGTH / np.maximum(guess.sum(axis=-1, keepdims=True), ESTIMATED_STRENGTH)
    total = counts.sum(axis=0) + guess

    # Pool over classes, or over a multi-label task's labels with misses and false ticks kept apart.
    def pool(values: Floats) -> Floats:
        pooled: Floats = values.sum(axis=(-3, -2, -1) if single else (-3, -1), keepdims=True)
        return pooled

    assumed = 1 - (ACCURACY if single else np.array([[SPECIFICITY], [SENSITIVITY]]))
    error = (pool(total * (1 - right)) + DEFAULT_STRENGTH * assumed) / (pool(total) + DEFAULT_STRENGTH)
    pooled = right * (1 - error) + (1 - right) * error / (classes - 1)
    team = normalised(total + POOLED_STRENGTH * classes * pooled)

    def expected(own: Floats, matrix: Floats) -> Floats:
        return pool(own.sum(axis=-1, keepdims=True) * matrix * (1 - right))

    made = pool((counts + estimated) * (1 - right))
    due = expected(counts, team) + expected(estimated, normalised(estimated.sum(axis=0) + 1e-6 * team))
    errors = team * (1 - right) * (made + SCALE_STRENGTH) / (due + SCALE_STRENGTH)
    errors /= np.maximum(errors.sum(axis=-1, keepdims=True) / 0.95, 1)
    expected_right = 1 - errors.sum(axis=-1, keepdims=True)

    # How far to trust a reader's own rate on one class depends on how much this team's readers specialise:
    # the strength is the moment estimate for a beta-binomial around those expected rates.
    seen, correct = counts.sum(axis=-1, keepdims=True), (counts * right).sum(axis=-1, keepdims=True)
    noise = np.maximum(seen, 1) * np.maximum(expected_right * (1 - expected_right), 0.01)
    excess = pool(((correct - seen * expected_right) ** 2 / noise - 1) * (seen > 1)).sum(axis=0)
    pairs = pool(np.maximum(seen - 1, 0)).sum(axis=0)
    strength = 1 / np.clip((excess + 1) / (pairs + TEAM_STRENGTH), 1 / TEAM_STRENGTH, 1 / 3) - 1
    rate = (correct + strength * expected_right) / (seen + strength)
    shrunk: Floats = right * rate + (1 - rate) * normalised(counts * (1 - right) + TEAM_STRENGTH * errors)
    return shrunk


def competence(counts: Floats, ratings: Floats | None = None) -> tuple[Floats, Floats]:
    """Beta(a + correct, b + wrong) for every true class: two arrays of shape (..., Q, C).

    a = b = 1, and a reader's self-rated accuracy (`ratings`, nan if none) adds a few reads at that rate.
    """
    correct = np.diagonal(counts, axis1=-2, axis2=-1)
    rating = np.asarray(np.nan if ratings is None else ratings)[..., None, None]
    a, b = (1 + RATING_STRENGTH * np.nan_to_num(share) for share in (rating, 1 - rating))
    return a + correct, b + counts.sum(axis=-1) - correct
