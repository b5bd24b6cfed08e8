"""How readers compare with one another, and with their earlier selves."""

from dataclasses import dataclass

import numpy as np

from hdm_desktop.decide.arrays import Bools, Floats, Ints, one_hot
from hdm_desktop.decide.votes import Votes

FEWEST_SHARED, FEWEST_IN_A_STEP, MOST_STEPS = 10, 15, 12
WORTH_ROUTING = 0.02


@dataclass(frozen=True)
class Spread:
    """Whether readers' error rates differ: the p-value, and their standard deviation beyond chance."""

    p_value: float
    deviation: float

    @property
    def matters(self) -> bool:
        return self.p_value < 0.05 and self.deviation >= WORTH_ROUTING


def kappas(votes: Votes, reader: int, readers: int, cases: int, classes: int) -> tuple[Floats, Ints]:
    """Cohen's kappa between one reader and each of R, and the cases that they share; nan with too few.

    kappa = (observed - chance) / (1 - chance), with both summed over a multi-label task's labels.
    """
    own = np.full((cases, votes.answers.shape[1]), -1)
    own[votes.case[votes.reader == reader]] = votes.answers[votes.reader == reader]
    kappa, shared = np.full(readers, np.nan), np.zeros(readers, int)
    votes = votes[(own[votes.case] >= 0).any(axis=1) & (votes.reader != reader)]
    for other in np.unique(votes.reader):
        theirs = votes[votes.reader == other]
        both = ((own[theirs.case] >= 0) & (theirs.answers >= 0))[..., None]
        ours_hot, theirs_hot = (one_hot(a, classes) & both for a in (own[theirs.case], theirs.answers))
        shared[other], total = both.any(axis=1).sum(), both.sum()
        chance = (ours_hot.sum(axis=0) * theirs_hot.sum(axis=0) / np.maximum(both.sum(axis=0), 1)).sum()
        if shared[other] >= FEWEST_SHARED and chance < total:
            kappa[other] = ((ours_hot & theirs_hot).sum() - chance) / (total - chance)
    return kappa, shared


def spread(counts: Floats) -> Spread | None:
    """From (R, Q, C, C) counts: do readers find each true class equally often? None with too few reads.

    Pearson's chi-square of reader against right or wrong, summed over the classes, so that specialists
    with the same overall accuracy differ too. Its excess over the degrees of freedom gives the deviation.
    """
    from scipy.special import chdtrc  # slow to import

    right, seen = np.diagonal(counts, axis1=-2, axis2=-1), counts.sum(axis=-1)
    usable = seen >= 3
    right, seen = right * usable, seen * usable
    rate = right.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    variance = rate * (1 - rate)
    freedom = np.maximum(usable.sum(axis=0) - 1, 0) * (variance > 0)
    if not freedom.sum():
        return None
    squares = ((right - seen * rate) ** 2 / np.maximum(seen, 1)).sum(axis=0)
    statistic = (squares / np.maximum(variance, 1e-12))[freedom > 0].sum()
    beyond_chance = (squares - freedom * variance) / np.maximum(seen.sum(axis=0), 1)
    deviation = np.sqrt(max(beyond_chance[freedom > 0].mean(), 0))
    return Spread(float(chdtrc(freedom.sum(), statistic)), float(deviation))


def learning_curve(right: Bools, scored: Bools) -> tuple[Ints, Floats, Ints]:
    """Accuracy over successive stretches of (M, Q) answers: each one's last read, accuracy and length."""
    steps = min(len(right) // FEWEST_IN_A_STEP, MOST_STEPS)
    stretches = np.array_split(np.arange(len(right)), steps) if steps > 1 else []
    accuracy = np.array([right[rows][scored[rows]].mean() for rows in stretches])
    lengths = np.array([len(rows) for rows in stretches], int)
    return lengths.cumsum(), accuracy, lengths
