"""Whether references could be a random sample of the cases, going by the model's scores alone."""

from statistics import NormalDist

import numpy as np

from hdm_desktop.decide.arrays import TINY, Bools, Floats, Ints
from hdm_desktop.decide.votes import sum_by

FALSE_ALARMS = 0.004  # for one look; a project takes several
MIN_CASES = 15
MIN_SHIFT = 0.03  # in mean rank, from 0 to 1


def unlike(scores: Floats, referenced: Bools, patients: Ints) -> bool:
    """Whether the (N, L) scores of the `referenced` cases differ from the others' by more than chance.

    Each label's score and each case's highest are ranked. The ranks (Wilcoxon) and their distances from the
    middle (Ansari and Bradley) are compared, with Bonferroni's correction. A patient's cases are alike, so
    the variance is that of patients' sums: z = sum(u) / sqrt(sum(u^2)), u = sum of (g - mean g)(r - mean r).
    """
    if min(referenced.sum(), (~referenced).sum()) < MIN_CASES:
        return False
    ranks = np.stack([_ranks(column) for column in (*scores.T, scores.max(axis=1))], axis=1)
    features = np.hstack([ranks, 2 * np.abs(ranks - 0.5)])
    terms = (referenced - referenced.mean())[:, None] * (features - features.mean(axis=0))
    sums = sum_by(patients, terms, int(patients.max()) + 1)
    z = np.abs(sums.sum(axis=0)) / np.sqrt((sums**2).sum(axis=0) + TINY)
    shift = np.abs(features[referenced].mean(axis=0) - features[~referenced].mean(axis=0))
    critical = NormalDist().inv_cdf(1 - FALSE_ALARMS / 2 / len(z))
    return bool(((z > critical) & (shift >= MIN_SHIFT)).any())


def _ranks(values: Floats) -> Floats:
    """From 0 to 1; equal values share their mean rank."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(counts) - counts / 2)[inverse] / len(values)
    return ranks
