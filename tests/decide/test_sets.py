import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mapie.classification import SplitConformalClassifier
from sklearn.base import BaseEstimator, ClassifierMixin

from hdm_desktop.decide import sets
from tests import worlds

SEEDS, ALPHAS = st.integers(0, 10**6), st.sampled_from([0.05, 0.1, 0.2, 0.45])


class Given(ClassifierMixin, BaseEstimator):
    """A fitted classifier whose input is its output."""

    classes_, is_fitted_ = np.arange(4), True

    def fit(self, x, y):
        return self

    def __sklearn_is_fitted__(self):
        return True

    def predict_proba(self, x):
        return x

    def predict(self, x):
        return x.argmax(axis=1)


@pytest.mark.parametrize("alpha", [0.05, 0.1, 0.2])
@pytest.mark.parametrize("method", ["lac", "aps"])
def test_single_label_sets_agree_with_mapie(alpha, method):
    p, ticks = worlds.draw(worlds.CELLS, np.random.default_rng(0), 3000)
    n = 499
    peer = SplitConformalClassifier(Given(), 1 - alpha, method, prefit=True, random_state=0)
    theirs = peer.conformalize(p[:n], ticks[:n].argmax(axis=1)).predict_set(p[n:])[1][..., 0]
    present, jitter = ticks[:n] == 1, 1 - np.random.RandomState(0).uniform(size=n)
    if method == "aps":
        ours = sets.aps_sets(p[n:], sets.aps_threshold(p[:n], present, np.arange(n), jitter, alpha))
    else:
        ours = p[n:] >= sets.patient_threshold(p[:n], present, np.arange(n), alpha)
    assert np.array_equal(ours, theirs)


@given(SEEDS, st.integers(1, 80), ALPHAS)
def test_the_split_threshold_is_the_textbook_order_statistic(seed, n, alpha):
    p = np.random.default_rng(seed).random(n).round(1)
    rank = math.ceil(round((1 - alpha) * (n + 1), 9))
    expected = np.sort(p)[::-1][rank - 1] if rank <= n else -math.inf
    for patients in (None, np.arange(n)):
        assert sets.patient_threshold(p[:, None], np.ones((n, 1), bool), patients, alpha) == expected


@given(SEEDS, ALPHAS)
def test_confguide_threshold_is_the_papers_search_over_lambda(seed, alpha):
    scores, ticks = worlds.draw(worlds.CHEST, np.random.default_rng(seed), 40)

    def risk(step):
        missed = ((ticks == 1) & (scores < (1000 - step) / 1000)).sum(axis=1) / np.maximum(
            1, ticks.sum(axis=1)
        )
        return (missed.sum() + 1) / 41

    step = next(step for step in range(1001) if risk(step) <= alpha + 1e-12)
    assert sets.confguide_threshold(scores, ticks == 1, alpha) == pytest.approx(1 - step / 1000)


def test_the_longest_plateau_is_the_one_that_the_paper_chose():
    risks = np.linspace(0.01, 0.9, len(sets.ALPHAS))
    risks[1:3], risks[6:8], risks[8:11], risks[12:14] = 0.093, 0.318, 0.434, 0.498
    assert [(p.start, p.end) for p in sets.plateaus(sets.ALPHAS, risks)] == [
        (0.45, 0.55),
        (0.1, 0.15),
        (0.35, 0.4),
        (0.65, 0.7),
    ]


@pytest.mark.parametrize("n", [9, 14, 60])
@pytest.mark.parametrize("levels", [None, 4], ids=["continuous", "tied"])
def test_the_exact_miss_rate_averages_at_most_alpha_over_calibration_sets(n, levels):
    """Scores are uniform, so a threshold's true miss rate is the threshold itself."""
    rng, misses = np.random.default_rng(0), []
    for _ in range(3000):
        scores = np.floor(rng.random((n, 1)) * levels) / levels if levels else rng.random((n, 1))
        misses.append(sets.patient_threshold(scores, np.ones((n, 1), bool), np.arange(n), 0.1))
    assert np.mean(misses) <= 0.1 + 3 * np.std(misses) / 3000**0.5
    assert levels or np.mean(misses) == pytest.approx(math.floor(0.1 * (n + 1) + 1e-9) / (n + 1), abs=0.005)


def test_patients_with_many_easy_images_do_not_dilute_the_promise():
    rng, weighted, pooled = np.random.default_rng(0), [], []
    for _ in range(400):
        skill = rng.random(50)
        patients = np.repeat(np.arange(50), np.where(skill > 0.8, 30, 1))
        scores, present = skill[patients, None], np.ones((len(patients), 1), bool)
        weighted.append(sets.patient_threshold(scores, present, patients, 0.1))
        pooled.append(sets.patient_threshold(scores, present, None, 0.1))
    assert np.mean(weighted) <= 0.105 < 0.2 < np.mean(pooled)


def test_tied_probabilities_enter_an_adaptive_set_together():
    p = np.array([[0.25, 0.5, 0.25]])
    assert [sets.aps_sets(p, -mass).sum() for mass in (0.4, 0.6)] == [1, 3]
