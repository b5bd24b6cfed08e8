"""What a calibration's own cases show: risk curves, misses per label and reliability."""

from dataclasses import dataclass

import numpy as np

from hdm_desktop.decide import sets
from hdm_desktop.decide.arrays import Floats, Ints
from hdm_desktop.decide.calibration import Calibration, Scored
from hdm_desktop.domain.task import SetMethod, Task

BINS = 10
FEWEST_IN_A_BIN = 10


@dataclass(frozen=True, eq=False)
class RiskCurve:
    """ConfGuide's figure 2."""

    alphas: Floats
    risks: Floats
    sizes: Floats

    @property
    def plateaus(self) -> list[sets.Plateau]:
        return sets.plateaus(self.alphas, self.risks)


@dataclass(frozen=True, eq=False)
class Rates:
    """Shares with 95% intervals and the counts behind them. A share is nan where its count is 0."""

    share: Floats
    low: Floats
    high: Floats
    count: Ints


def rates(share: Floats, count: Ints) -> Rates:
    """Wilson intervals."""
    z2, n, p = 1.96**2, np.maximum(count, 1e-12), np.nan_to_num(share)
    centre = (n * p + z2 / 2) / (n + z2)
    half = np.sqrt(z2 * n * p * (1 - p) + z2**2 / 4) / (n + z2)
    return Rates(share, np.clip(centre - half, 0, 1), np.clip(centre + half, 0, 1), count)


def risk_curve(task: Task, cases: Scored) -> RiskCurve:
    """Miss rate and mean set size on `cases`, with thresholds set on the same cases at each alpha."""
    risks, sizes = [], []
    for alpha in sets.ALPHAS:
        flagged = cases.flagged(task, cases.thresholds(task, alpha))
        if task.sets is SetMethod.CONFGUIDE:
            risks.append(sets.miss_shares(flagged, cases.present).mean())
        else:
            risks.append(sets.miss_rate(flagged, cases.present, cases.patients)[0])
        sizes.append(flagged.sum(axis=1).mean())
    return RiskCurve(sets.ALPHAS, np.array(risks), np.array(sizes))


def label_misses(task: Task, calibration: Calibration) -> Rates:
    """For each label, the share of held-out patients with it whose set left it out."""
    cases = calibration.held_out
    flagged = cases.flagged(task, calibration.thresholds)
    columns = range(len(task.labels))
    pairs = [sets.miss_rate(flagged[:, [at]], cases.present[:, [at]], cases.patients) for at in columns]
    return rates(np.array([share for share, _ in pairs]), np.array([count for _, count in pairs]))


def reliability(cases: Scored) -> tuple[Floats, Rates]:
    """Mean stated probability in each tenth of the scale, and how often those labels were present."""
    asked = cases.ticks >= 0
    stated, present = cases.probabilities[asked], cases.present[asked]
    bins = np.minimum((stated * BINS).astype(int), BINS - 1)
    count = np.bincount(bins, minlength=BINS)
    kept = count >= FEWEST_IN_A_BIN
    stated_sum, present_sum = (np.bincount(bins, values, BINS)[kept] for values in (stated, present))
    return stated_sum / count[kept], rates(present_sum / count[kept], count[kept])
