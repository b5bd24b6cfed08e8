"""An alarm on audit cases' miss rate that stays valid however often it is looked at."""

import math

import numpy as np

from hdm_desktop.decide.arrays import Floats
from hdm_desktop.decide.sets import ROUNDING

FALSE_ALARMS = 0.01
ALARM = 1 / FALSE_ALARMS
_BETS = np.array([0.05, 0.15, 0.35, 0.7])
_HORIZON = 200


def miss_bound(patients: int, alpha: float) -> float:
    """The 99% upper bound of the miss rate of one calibration on this many patients.

    A threshold at rank k of n misses at a Beta(k, n + 1 - k) rate. Alpha is only that rate's mean, so
    testing against alpha itself would raise the alarm in many healthy projects.
    """
    from scipy.special import betaincinv  # slow to import, and needed only when calibrating

    rank = max(1, math.floor(alpha * (patients + 1) + ROUNDING))
    return float(betaincinv(rank, patients + 1 - rank, 0.99))


def evidence(losses: Floats, bounds: Floats) -> Floats:
    """The running evidence, shape (T,), that losses in [0, 1] exceed their bounds on average.

    A gambler stakes a share c of their wealth on each: W *= 1 + c (loss / bound - 1). Gamblers with
    several c join at every step, so that a late shift is not hidden by a good start; their starting
    wealths sum to 1. While the bounds hold the total is a supermartingale, and by Ville's inequality it
    ever reaches `ALARM` with probability at most `FALSE_ALARMS`.
    """
    wealth, waiting, totals = np.zeros(len(_BETS)), 1.0, []
    for step, (loss, bound) in enumerate(zip(losses, bounds, strict=True), start=1):
        joining = waiting - _HORIZON / (_HORIZON + step)
        waiting -= joining
        wealth = np.minimum((wealth + joining / len(_BETS)) * (1 + _BETS * (loss / bound - 1)), 1e12)
        totals.append(wealth.sum() + waiting)
    return np.array(totals)
