"""Identity-free deferral (Strong et al.): a rejector that sees roles, never classes or readers."""

from dataclasses import dataclass

import numpy as np

from hdm_desktop.decide.arrays import Floats, Ints, highest, log, sigmoid
from hdm_desktop.decide.solver import minimise

INPUTS, HIDDEN = 6, 12
CAUTION = 1.0  # c, in standard deviations
MOST_EXAMPLES = 6000
_DECAY = 1e-5
_VARIANCE_SCALE = 10.0


@dataclass(frozen=True, eq=False)
class Competence:
    """The Beta profile's (R, Q, C) means and variances."""

    mean: Floats
    variance: Floats

    @classmethod
    def of(cls, a: Floats, b: Floats) -> "Competence":
        return cls(a / (a + b), a * b / ((a + b) ** 2 * (a + b + 1)))


@dataclass(frozen=True, eq=False)
class Rejector:
    """An MLP with one tanh layer, as a flat array of weights."""

    weights: Floats

    def margins(self, p: Floats, competence: Competence) -> Floats:
        """(N, R) g - log p_k for (N, Q, C) probabilities; the largest over a multi-label task's labels."""
        margins = np.empty((len(p), len(competence.mean)))
        for reader in range(len(competence.mean)):
            margins[:, reader] = self.paired_margins(p, competence, reader)
        return margins

    def paired_margins(self, p: Floats, competence: Competence, readers: Ints | int) -> Floats:
        """(N,) margins for one reader, or for each row's own."""
        inputs, _ = roles(p, competence.mean[readers], competence.variance[readers])
        margins: Floats = (_forward(self.weights, inputs)[0] - log(inputs[..., 0])).max(axis=1)
        return margins


def roles(p: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Ints]:
    """(..., 6) inputs (p_k, p_e, mu_k, s2_k, mu_e, s2_e), and e.

    k is the model's top class and e the reader's best. Ties go by the other quantities, never by index.
    """
    p, mean, variance = np.broadcast_arrays(p, mean, variance)
    k, e = _first(p, mean, -variance), _first(mean, -variance, p)

    def at(values: Floats, role: Ints) -> Floats:
        return np.take_along_axis(values, role[..., None], axis=-1)[..., 0]

    spread = _VARIANCE_SCALE * variance
    return np.stack([at(p, k), at(p, e), at(mean, k), at(spread, k), at(mean, e), at(spread, e)], axis=-1), e


def train(p: Floats, truth: Ints, mean: Floats, variance: Floats) -> Rejector:
    """Fit on S examples: (S, C) probabilities, (S,) true classes, and a reader's (S, C) profile for each.

    With q the softmax over (log p_1 .. log p_K, g), the loss is -log q_y - w log q_defer, where
    w = max(0, mu_y - c s_y) [e = y]. The model is frozen, so this is (1 + w) log(1 + exp g) - w g.
    """
    inputs, best = roles(p, mean, variance)
    rows = np.arange(len(p))
    w = np.maximum(0, mean[rows, truth] - CAUTION * np.sqrt(variance[rows, truth])) * (best == truth)

    def objective(weights: Floats) -> tuple[float, Floats]:
        g, hidden = _forward(weights, inputs)
        slope = ((1 + w) * sigmoid(g) - w) / len(g)
        back = slope[:, None] * _layers(weights)[2] * (1 - hidden**2)
        gradient = np.r_[(_centred(inputs).T @ back).ravel(), back.sum(axis=0), slope @ hidden, slope.sum()]
        loss = ((1 + w) * np.logaddexp(0, g) - w * g).mean() + _DECAY * weights @ weights
        return float(loss), gradient + 2 * _DECAY * weights

    return Rejector(minimise(objective, np.random.default_rng(0).normal(0, 0.3, (INPUTS + 2) * HIDDEN + 1)))


def train_on_simulated_readers(p: Floats, truth: Ints, team: Competence | None = None) -> Rejector:
    """Train on a project's (N, Q, C) out-of-sample probabilities and (N, Q) references.

    Each example gets a reader of its own: a simulated specialist with a context set of random size or,
    half the time, one of the `team`. The rejector then serves readers whom it has never seen.
    """
    rng, classes = np.random.default_rng(0), p.shape[-1]
    case, question = rng.choice(np.argwhere(truth >= 0), MOST_EXAMPLES).T
    shape = len(case), classes
    skill = rng.uniform(1 / classes, 0.9, (len(case), 1)) + rng.normal(0, 0.05, shape)
    skill = np.where(rng.random(shape) < 1.5 / classes, rng.uniform(0.85, 1, shape), skill.clip(0, 1))
    seen = rng.poisson(np.exp(rng.uniform(0, 4, (len(case), 1))), shape)
    right = rng.binomial(seen, skill)
    profile = Competence.of(1.0 + right, 1.0 + seen - right)
    if team and len(team.mean):
        readers = rng.integers(len(team.mean), size=len(case))[::2]
        profile.mean[::2], profile.variance[::2] = (
            v[readers, question[::2]] for v in (team.mean, team.variance)
        )
    return train(p[case, question], truth[case, question], profile.mean, profile.variance)


def _first(*keys: Floats) -> Ints:
    """The class that is highest on the first key, then on the next among equals."""
    leading = np.ones(keys[0].shape, bool)
    for key in keys:
        leading &= key == highest(np.where(leading, key, -np.inf))
    first: Ints = leading.argmax(axis=-1)
    return first


def _layers(weights: Floats) -> list[Floats]:
    return np.split(weights, [INPUTS * HIDDEN, (INPUTS + 1) * HIDDEN, (INPUTS + 2) * HIDDEN])


def _centred(inputs: Floats) -> Floats:
    return 4 * inputs - 2


def _forward(weights: Floats, inputs: Floats) -> tuple[Floats, Floats]:
    first, first_bias, second, second_bias = _layers(weights)
    hidden = np.tanh(_centred(inputs) @ first.reshape(INPUTS, HIDDEN) + first_bias)
    return hidden @ second + second_bias, hidden
