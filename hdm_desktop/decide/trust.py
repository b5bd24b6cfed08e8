"""Who may settle a case alone, and which reads were signed without looking.

Nothing here uses the model or a fit: only what readers answered, and references that people entered.
"""

import math

import numpy as np

from hdm_desktop.decide.arrays import Bools, Floats, Ints, one_hot
from hdm_desktop.decide.profiles import count
from hdm_desktop.decide.votes import Votes

MIN_COMPARED, MIN_SURPLUS, MIN_KAPPA, MIN_Z = 10, 5, 0.1, 3
MIN_RUN = 12
RUN_CHANCE, MISSING_CHANCE, CLEARING_CHANCE = 1e-6, 1e-4, 1e-3
FIRST_RUN_CHANCE = 1e-3  # a reader has only one first run, and so one occasion for a false alarm
MIN_NOTICED = 0.25  # of the cases on which others find something, the share on which any reader does too
STRETCH, MIN_HASTY = 10, 8


def proven(votes: Votes, references: Ints, readers: int, classes: int) -> Bools:
    """(R,): whether a reader's answers follow the references, and colleagues' answers where there is none.

    Ticking nothing, ticking at random and always giving one answer all have a Cohen's kappa of 0. The surplus
    of agreements over chance, summed over the questions, must be `MIN_Z` times its standard deviation under
    independence (Fleiss, Cohen and Everitt 1969). `references` is (M, Q), -1 where a vote has none.
    """
    own = one_hot(votes.answers, classes)
    others = votes.tally(votes.case.max(initial=-1) + 1, classes)[votes.case] - own
    colleagues = others / np.maximum(others.sum(axis=-1, keepdims=True), 1)
    truth = np.where(references[..., None] >= 0, one_hot(references, classes), colleagues)
    counts = count(votes, truth, readers)

    compared = counts.sum(axis=(2, 3))
    true_shares = counts.sum(axis=3) / np.maximum(compared, 1)[..., None]
    given_shares = counts.sum(axis=2) / np.maximum(compared, 1)[..., None]
    both = true_shares * given_shares
    chance = both.sum(axis=-1)
    surplus = (np.einsum("rqcc->rq", counts) - compared * chance).sum(axis=1)
    variance = compared * (chance + chance**2 - (both * (true_shares + given_shares)).sum(axis=-1))
    shown: Bools = (
        (compared.max(axis=1, initial=0) > MIN_COMPARED - 0.5)
        & (surplus >= MIN_SURPLUS)
        & (surplus >= MIN_KAPPA * (compared * (1 - chance)).sum(axis=1))
        & (surplus**2 >= MIN_Z**2 * variance.sum(axis=1))
    )
    return shown


def run_limit(abnormal: float, answers: float, has_ticked: bool = True) -> int:
    """How many blank reads in a row are not chance, where `abnormal` of the others' `answers` have a finding.

    The share is taken two standard errors low, so that a few early findings accuse nobody.
    """
    share = max(abnormal - 2 * math.sqrt(abnormal * (1 - abnormal / max(answers, 1))), 0) / (answers + 2)
    chance = RUN_CHANCE if has_ticked else FIRST_RUN_CHANCE
    length = math.log(chance) / math.log1p(-share) if share else math.inf
    return int(min(max(MIN_RUN, length + 1), 10**9))


def blank_runs(blank: Bools, witnessed: Floats, limit: int, usual: float) -> Bools:
    """Which of a reader's (T,) reads, in the order signed, lie in a run of at least `limit` blank ones.

    Cases may come sorted, with the normal ones together. So a run is cleared once others have found far less
    on it than the `usual` share: `witnessed` is the share of them who found something, or nan with nobody.
    """
    suspect = np.zeros(len(blank), bool)
    edges = np.flatnonzero(np.diff(blank, prepend=False, append=False)).reshape(-1, 2)
    for start, end in edges[edges[:, 1] - edges[:, 0] >= limit]:
        seen = witnessed[start:end][~np.isnan(witnessed[start:end])]
        suspect[start:end] = not _falls_short(seen.sum(), len(seen), usual / 2, usual, CLEARING_CHANCE)
    return suspect


def ticks_nothing(blank: Bools, witnessed: Floats) -> bool:
    """Whether a reader leaves blank nearly every case on which most others find something."""
    noticed = ~blank[witnessed > 0.5]
    return _falls_short(noticed.sum(), len(noticed), MIN_NOTICED, 2 * MIN_NOTICED, MISSING_CHANCE)


def hasty(seconds: Floats, too_fast: float) -> Bools:
    """Which of a reader's (T,) timed reads took less than `too_fast`, in a stretch where nearly all did."""
    fast = seconds < too_fast
    if not len(fast):
        return fast
    window = np.ones(STRETCH)
    ends_a_stretch = np.convolve(fast, window) >= MIN_HASTY
    in_a_stretch: Bools = np.convolve(ends_a_stretch, window, "valid") > 0
    return fast & in_a_stretch


def _falls_short(hits: float, tries: int, below: float, expected: float, chance: float) -> bool:
    """Whether the share of hits is under `below`, and Chernoff's bound makes so few unlikely at `expected`."""
    if not tries or hits >= below * tries:
        return False
    share = max(hits / tries, 1e-12)
    divergence = share * math.log(share / expected) + (1 - share) * math.log((1 - share) / (1 - expected))
    return tries * divergence > -math.log(chance)
