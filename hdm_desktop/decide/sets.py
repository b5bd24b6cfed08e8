"""Conformal thresholds. A label is in the set when its conformity is at least its threshold."""

import math
from dataclasses import dataclass

import numpy as np

from hdm_desktop.decide.arrays import Bools, Floats, Ints, patient_weights

ROUNDING = 1e-9
CONFGUIDE_GRID = 1000
ALPHAS = np.round(np.arange(0.05, 0.951, 0.05), 2)


def fewest(alpha: float) -> int:
    """The smallest n with 1 / (n + 1) <= alpha: below it no threshold can keep the promise."""
    return math.ceil(1 / alpha - 1 - ROUNDING)


def risk_threshold(conformity: Floats, loss: Floats | None, n: float, alpha: float) -> float:
    """The largest t with (sum of `loss` over `conformity` < t, plus 1) / (n + 1) <= alpha; else -inf.

    Conformal risk control (Angelopoulos et al. 2022). Entry i is a true finding, and loss[i] is what
    missing it adds to the loss of its unit, of which there are n. With every loss 1 (`None`) this is
    the floor(alpha (n + 1))-th smallest value, the split conformal threshold.
    """
    allowed = alpha * (n + 1) - 1 + ROUNDING
    if allowed < 0:
        return -math.inf
    if loss is None:
        return float(np.partition(conformity, int(allowed))[int(allowed)])
    order = np.argsort(conformity)
    missed = int(np.searchsorted(np.cumsum(loss[order]), allowed, side="right"))
    return float(conformity[order[missed]]) if missed < len(order) else math.inf


def patient_threshold(conformity: Floats, present: Bools, patients: Ints | None, alpha: float) -> float:
    """One threshold for (N, L) conformities: the share of a case's findings that is missed, averaged
    over a patient's cases with findings and then over patients, is at most alpha in expectation.
    """
    cases, values = np.flatnonzero(present) // present.shape[1], conformity[present]
    findings = np.bincount(cases, minlength=len(present))
    if patients is None and findings.max(initial=0) <= 1:
        return risk_threshold(values, None, len(values), alpha)
    weights = (findings > 0).astype(float)
    if patients is not None:
        weights[findings > 0] = patient_weights(patients[findings > 0])
    return risk_threshold(values, weights[cases] / findings[cases], round(weights.sum()), alpha)


def miss_shares(flagged: Bools, present: Bools) -> Floats:
    """Each case's share of findings left out of its set; 0 with no finding (ConfGuide's equation 1)."""
    shares: Floats = (present & ~flagged).sum(axis=1) / np.maximum(present.sum(axis=1), 1)
    return shares


def miss_rate(flagged: Bools, present: Bools, patients: Ints) -> tuple[float, int]:
    """The rate that `patient_threshold` controls, and the number of patients behind it (nan at 0)."""
    abnormal = present.any(axis=1)
    if not abnormal.any():
        return math.nan, 0
    weights = patient_weights(patients[abnormal])
    return float(np.average(miss_shares(flagged, present)[abnormal], weights=weights)), round(weights.sum())


def aps_threshold(
    probabilities: Floats, present: Bools, patients: Ints | None, jitter: Floats, alpha: float
) -> float:
    """Minus the probability mass that adaptive sets must reach (Romano et al. 2020).

    A case's conformity is minus the mass of the labels likelier than its own, and minus u p_y for the
    (N,) uniform `jitter` u.
    """
    own = np.einsum("nl,nl->n", probabilities, present)
    mass = np.einsum("nl,nl->n", probabilities, probabilities > own[:, None]) + jitter * own
    return patient_threshold(-mass[:, None], np.asarray(present.any(axis=1))[:, None], patients, alpha)


def aps_sets(probabilities: Floats, threshold: float) -> Bools:
    """The likeliest labels, up to the one that crosses the mass; tied labels enter together.

    This is a superset of the randomised set that is never empty and is the same every time.
    """
    ranked = np.sort(probabilities, axis=1)[:, ::-1]
    last = np.count_nonzero(np.cumsum(ranked[:, :-1], axis=1) <= -threshold, axis=1)
    inside: Bools = probabilities >= ranked[np.arange(len(ranked)), last][:, None]
    return inside


def confguide_threshold(scores: Floats, present: Bools, alpha: float) -> float:
    """1 - lambda by ConfGuide's equations 1 to 3, on a grid of step 0.001, for raw scores in [0, 1].

    As published, every case counts once and a case with no finding counts as no miss.
    """
    cases = np.nonzero(present)[0]
    exact = risk_threshold(scores[present], 1 / present.sum(axis=1)[cases], len(scores), alpha)
    return float(np.clip(np.floor(exact * CONFGUIDE_GRID), 0, CONFGUIDE_GRID)) / CONFGUIDE_GRID


@dataclass(frozen=True)
class Plateau:
    """A run of alphas over which the risk does not change."""

    start: float
    end: float


def plateaus(alphas: Floats, risks: Floats) -> list[Plateau]:
    """Longest first, and the lowest alpha among equals. ConfGuide suggests the first one's start."""
    runs = np.split(np.arange(len(alphas)), np.flatnonzero(np.abs(np.diff(risks)) > ROUNDING) + 1)
    runs = sorted((run for run in runs if len(run) > 1), key=len, reverse=True)
    return [Plateau(float(alphas[run[0]]), float(alphas[run[-1]])) for run in runs]
