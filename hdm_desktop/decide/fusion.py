"""One posterior from the model and the reads so far."""

from dataclasses import dataclass, field

import numpy as np

from hdm_desktop.decide.arrays import Floats, Ints, log, one_hot, softmax
from hdm_desktop.decide.profiles import count, shrink, with_base_rates
from hdm_desktop.decide.solver import minimise
from hdm_desktop.decide.votes import Votes
from hdm_desktop.domain.task import Task

MOST_READS = 4  # cases with more share the last row of weights
NAIVE = np.array([1.0, 1.0, 0.0, 0.0, 0.0])
FEWEST_AIDED, ASSUMED_COPYING = 30, 0.5
_FOLDS, _SAMPLES, _MOST_DRAWS, _PULL = 4, 20_000, 8, 5.0


@dataclass(frozen=True, eq=False)
class Fusion:
    """Row n - 1 of `weights` holds (a, b, c, d, e) for n reads. `copying` is the share of aided answers that
    merely repeat the model, or None until enough aided reads exist to fit it.
    """

    weights: Floats = field(default_factory=lambda: np.tile(NAIVE, (MOST_READS, 1)))
    copying: float | None = None

    def posterior(self, model: Floats, base_rates: Floats, confusion: Floats, votes: Votes) -> Floats:
        """(N, Q, C), proportional to p(x)^a (product of phi_i(h_i | y))^b base_rate^c exp(d votes for y).

        A multi-label "no" also gains exp(e) from each reader who ticked nothing at all on the case.

        `model` is (N, Q, C), nan where it has no opinion. An aided answer that repeats the model is
        explained as a mixture, copying + (1 - copying) phi. Until `copying` is fitted, the first such answer and
        the model count once: whichever of the two speaks more strongly for that answer.
        """
        cases, _, classes = model.shape
        prior, known = with_base_rates(model, base_rates), ~np.isnan(model[..., :1])
        top = prior.argmax(axis=-1)
        echo = (votes.aided[:, None] & (votes.answers == top[votes.case]))[..., None] & known[votes.case]
        likelihood, copying = votes.likelihoods(confusion), self.copying or ASSUMED_COPYING
        chance = (prior[votes.case] * likelihood).sum(axis=-1, keepdims=True)
        honest = np.where(echo, (1 - copying) * chance / (copying + (1 - copying) * chance), 1)
        # The weights follow the expected number of answers that are the readers' own. They were fitted
        # beside the model's probabilities, and do not suit base rates alone.
        reads = votes.per_case(honest * (votes.answers >= 0)[..., None], cases) * known
        counts, rows = np.arange(MOST_READS + 1), np.vstack([NAIVE, self.weights])
        a, c = (np.interp(reads, counts, rows[:, at]) for at in (0, 2))
        b, d, e = (np.interp(np.maximum(reads, known), counts, rows[:, at]) for at in (1, 3, 4))
        evidence = b[votes.case] * log(likelihood) + d[votes.case] * one_hot(votes.answers, classes)
        evidence = evidence + e[votes.case] * _all_clear(votes, classes)
        if echo.any():
            # Weighting changes what an honest answer says about y, but not how likely that answer is.
            weighted = np.exp(evidence)
            weighted *= chance / (prior[votes.case] * weighted).sum(axis=-1, keepdims=True)
            evidence = np.where(echo, log(copying + (1 - copying) * weighted), evidence)
        if echo.any() and self.copying is None:
            first = echo / np.maximum(votes.per_case(echo, cases), 1)[votes.case]  # one echo's worth in all
            instead = softmax(log(base_rates) + votes.per_case(log(likelihood) * first, cases))
            gain = ((instead - prior) * one_hot(top, classes)).sum(axis=-1, keepdims=True)
            prior = np.where((gain > 0) & (votes.per_case(echo, cases) > 0), instead, prior)
            evidence = evidence * (1 - first)
        return softmax(a * log(prior) + c * log(base_rates) + votes.per_case(evidence, cases))


def fit_weights(model: Floats, base_rates: Floats, votes: Votes, truth: Ints, task: Task) -> Floats:
    """(a, b, c, d, e) for each number of reads, by maximum likelihood on cases with (N, Q) references.

    `model` must come from heads that have not seen these cases, and `votes` must be unaided and
    independent of the references. Each case is scored with matrices counted on other cases.
    """
    if not len(votes):
        return Fusion().weights
    cases, _, classes = model.shape
    readers, hot = int(votes.reader.max()) + 1, one_hot(truth, classes).astype(float)
    logs = np.zeros((len(votes), *model.shape[1:]))
    for fold in range(_FOLDS):
        held = votes.case % _FOLDS == fold
        confusion = shrink(count(votes[~held], hot[votes.case[~held]], readers), None, task.single)
        logs[held] = log(votes[held].likelihoods(confusion))
    rng, draws = np.random.default_rng(0), int(np.clip(_SAMPLES // truth.size, 1, _MOST_DRAWS))
    places = [votes.places(rng.random(len(votes))) for _ in range(draws)]
    rows = [NAIVE]
    for n in range(1, MOST_READS + 1):
        terms, targets = [], []
        for place in places:
            first = votes[place < n]
            usable = (_reads(first, cases) == n) & (truth >= 0)
            said, clear = (first.per_case(v, cases) for v in (logs[place < n], _all_clear(first, classes)))
            parts = log(model), said, log(base_rates), first.tally(cases, classes), clear
            terms.append(np.stack(np.broadcast_arrays(*parts), axis=-1)[usable])
            targets.append(hot[usable])
        rows.append(_regress(np.concatenate(terms), np.concatenate(targets), rows[-1], _PULL * draws))
    return np.array(rows[1:])


def fit_copying(model: Floats, truth: Floats, confusion: Floats, votes: Votes) -> float | None:
    """How often aided readers repeat the model beyond what their unaided record predicts.

    Maximises the product over aided answers of copying [h = model's answer] + (1 - copying) P(h), where
    P(h) is the sum over y of truth(y) phi(h | y), and (N, Q, C) `truth` is a reference or else p(x).
    """
    votes = votes[votes.aided & ~np.isnan(model[votes.case, 0, 0]) & (votes.answers >= 0).any(axis=1)]
    if len(votes) < FEWEST_AIDED:
        return None
    asked = votes.answers >= 0
    honest = (truth[votes.case] * votes.likelihoods(confusion)).sum(axis=-1)[asked]
    echo = (votes.answers == model.argmax(axis=-1)[votes.case])[asked]
    grid = np.linspace(0.02, 0.9, 45)
    # The extra log terms are a Beta(3, 3) prior.
    fits = [log(c * echo + (1 - c) * honest).sum() + 2 * np.log(c * (1 - c)) for c in grid]
    return float(grid[np.argmax(fits)])


def _reads(votes: Votes, cases: int) -> Ints:
    return votes.per_case(votes.answers >= 0, cases).astype(int)


def _all_clear(votes: Votes, classes: int) -> Floats:
    """(M, Q, C): 1 at "no" on the labels of a multi-label read that ticks none of them."""
    clear = (votes.answers <= 0).all(axis=1, keepdims=True) & (votes.answers.shape[1] > 1)
    return one_hot(np.where(clear, votes.answers, -1), classes).astype(float)


def _regress(terms: Floats, targets: Floats, start: Floats, pull: float) -> Floats:
    """Conditional logit on (S, C, F) terms, with a ridge toward `start`."""

    def objective(weights: Floats) -> tuple[float, Floats]:
        p, away = softmax(terms @ weights), weights - start
        loss = -(targets * log(p)).sum() + pull * (away**2).sum() / 2
        return float(loss), np.einsum("scf,sc->f", terms, p - targets) + pull * away

    return minimise(objective, start, [(0, None), (0.05, None), (None, None), (0, None), (0, None)])
