"""From a model's raw output to probabilities: a regularised logistic head, applied in NumPy."""

from dataclasses import dataclass

import numpy as np

from hdm_desktop.decide.arrays import TINY, Floats, Ints, log, sigmoid, softmax
from hdm_desktop.decide.solver import minimise

PENALTIES = 10.0 ** np.arange(3.5, -1.1, -0.75)
FOLDS = 4
MOST_CASES_FOR_TUNING = 2000


@dataclass(frozen=True, eq=False)
class Head:
    """p = link(features @ weights + bias), with `weights` (D, L)."""

    weights: Floats
    bias: Floats
    single: bool

    def __call__(self, features: Floats) -> Floats:
        """(N, D) features to (N, L) probabilities."""
        return _link(features @ self.weights + self.bias, self.single)


def score_features(scores: Floats, single: bool, bounded: bool) -> Floats:
    """Scores within [0, 1] as log-odds (log-probabilities if single-label); others as they are."""
    scores = scores.astype(np.float64)
    if not bounded:
        return scores
    return log(scores) if single else log(scores) - log(1 - scores)


def fit_head(
    features: Floats, ticks: Ints, patients: Ints, single: bool, per_label: bool
) -> tuple[Head, Floats]:
    """Fit a head, and return it with its (N, L) out-of-fold probabilities.

    logit_l = b_l + s z_l + W_l z on standardised features z, with a ridge penalty on W chosen by
    cross-validation over patients. The term s z_l exists where feature l is label l's own score
    (`per_label`): one slope for all labels, so that rare ones borrow it from common ones. Ridge shrinks
    every logit, so they are then stretched by the factor that suits the out-of-fold predictions best.
    """
    centre, spread = features.mean(axis=0), features.std(axis=0) + TINY
    if single and per_label:  # the classes' scores share a scale, which the model means
        centre, spread = np.zeros_like(centre), np.full_like(spread, spread.mean())
    z = ((features - centre) / spread).astype(np.float64)
    # The solution lies in the span of the cases, and in this basis the problem is well conditioned.
    basis = np.linalg.svd(z, full_matrices=False)[2].T
    problem = _Problem(z @ basis, z if per_label else np.zeros(ticks.shape), ticks, single)
    folds = np.unique(patients, return_inverse=True)[1] % FOLDS

    sample = np.arange(0, len(z), -(-len(z) // MOST_CASES_FOR_TUNING))
    penalty, logits = _tune(problem.rows(sample), folds[sample])
    if len(sample) < len(z):
        logits = _out_of_fold(problem, folds, penalty, {})
    stretch, _ = _stretch(problem, logits)

    weights, slope, bias = problem.unpack(problem.solve(penalty))
    weights = basis @ weights + (slope * np.eye(len(basis)) if per_label else 0)
    weights = stretch * weights / spread[:, None]
    head = Head(weights, problem.stretched(bias, stretch) - centre @ weights, single)
    return head, _link(problem.stretched(logits, stretch), single)


def _link(logits: Floats, single: bool) -> Floats:
    return softmax(logits) if single else sigmoid(logits)


class _Problem:
    """Penalised log loss over the labels that were asked."""

    def __init__(self, z: Floats, own: Floats, ticks: Ints, single: bool) -> None:
        self.z, self.own, self.ticks, self.single = z, own, ticks, single
        self.present = (ticks == 1).astype(float)
        self.asked = np.ones(ticks.shape) if single else (ticks >= 0).astype(float)
        share = (self.present.sum(axis=0) + 0.5) / (self.asked.sum(axis=0) + 1)
        self.base: Floats = np.log(share if single else share / (1 - share))

    def rows(self, chosen: Ints) -> "_Problem":
        return _Problem(self.z[chosen], self.own[chosen], self.ticks[chosen], self.single)

    def unpack(self, theta: Floats) -> tuple[Floats, float, Floats]:
        labels = len(self.base)
        return theta[labels + 1 :].reshape(-1, labels), float(theta[labels]), theta[:labels]

    def logits(self, theta: Floats) -> Floats:
        weights, slope, bias = self.unpack(theta)
        return self.z @ weights + slope * self.own + bias

    def stretched(self, logits: Floats, stretch: float) -> Floats:
        return self.base + stretch * (logits - self.base)

    def loss(self, logits: Floats) -> tuple[float, Floats]:
        """The loss and its gradient in the logits."""
        p = _link(logits, self.single)
        terms = -self.present * log(p) if self.single else np.logaddexp(0, logits) - self.present * logits
        return float((terms * self.asked).sum()), (p - self.present) * self.asked

    def solve(self, penalty: float, start: Floats | None = None) -> Floats:
        labels = len(self.base)
        # A weak pull toward the label's frequency keeps the bias of a label with no positives finite.
        prior = np.concatenate([self.base, np.zeros(1 + self.z.shape[1] * labels)])
        pull = np.concatenate([np.full(labels + 1, 0.1), np.full(self.z.shape[1] * labels, penalty)])
        energy = np.r_[[len(self.z)] * labels, (self.own**2).sum(), (self.z**2).sum(axis=0).repeat(labels)]
        scale: Floats = (pull + 0.03 * energy) ** -0.5

        def objective(scaled: Floats) -> tuple[float, Floats]:
            theta = scaled * scale
            loss, slope = self.loss(self.logits(theta))
            gradient = np.r_[slope.sum(axis=0), (slope * self.own).sum(), (self.z.T @ slope).ravel()]
            away = theta - prior
            return loss + 0.5 * float((pull * away**2).sum()), (gradient + pull * away) * scale

        return minimise(objective, (prior if start is None else start) / scale) * scale


def _out_of_fold(problem: _Problem, folds: Ints, penalty: float, starts: dict[int, Floats]) -> Floats:
    logits = np.zeros(problem.ticks.shape)
    for fold in np.unique(folds):
        held = folds == fold
        starts[fold] = problem.rows(np.flatnonzero(~held)).solve(penalty, starts.get(fold))
        logits[held] = problem.rows(np.flatnonzero(held)).logits(starts[fold])
    return logits


def _tune(problem: _Problem, folds: Ints) -> tuple[float, Floats]:
    """Relax the penalty until the out-of-fold loss has turned upward."""
    starts: dict[int, Floats] = {}
    tried: list[tuple[float, float, Floats]] = []
    for penalty in PENALTIES:
        logits = _out_of_fold(problem, folds, penalty, starts)
        tried.append((_stretch(problem, logits)[1], penalty, logits))
        if tried[-1][0] > 1.01 * min(trial[0] for trial in tried):
            break
    return min(tried, key=lambda trial: trial[0])[1:]


def _stretch(problem: _Problem, logits: Floats) -> tuple[float, float]:
    """The best factor and its loss. The small cost of leaving 1 keeps a few easy cases from deciding it."""
    factors = 2.0 ** np.linspace(-1, 2, 25)
    losses = [problem.loss(problem.stretched(logits, f))[0] + 4 * np.log(f) ** 2 for f in factors]
    return float(factors[np.argmin(losses)]), float(min(losses))
