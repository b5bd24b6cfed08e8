import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

from hdm_desktop.decide import sampling, trust
from hdm_desktop.decide.votes import Votes


def is_proven(answers, truth, classes=2):
    cases = np.arange(len(truth))
    return trust.proven(Votes(cases, 0 * cases, answers, cases < 0), truth, 1, classes)[0]


@pytest.mark.parametrize("cases", [15, 40, 300])
def test_ticking_nothing_at_random_or_by_habit_earns_no_trust_and_reading_does(cases):
    rng, earned = np.random.default_rng(cases), []
    for _ in range(200):
        truth = (rng.random((cases, 8)) < np.linspace(0.05, 0.6, 8)).astype(int)
        habit = np.tile(np.arange(8) > 5, (cases, 1)).astype(int)
        reading = truth ^ (rng.random(truth.shape) < 0.1)
        earned.append([is_proven(a, truth) for a in (0 * truth, habit, rng.permutation(truth), reading)])
    nothing, by_habit, at_random, by_reading = np.mean(earned, axis=0)
    assert (nothing, by_habit) == (0, 0)
    assert at_random <= 0.01
    assert by_reading >= 0.99


@pytest.mark.parametrize("abnormal", [0.02, 0.2, 0.7])
def test_an_honest_readers_normal_cases_are_not_taken_for_a_lapse(abnormal):
    rng = np.random.default_rng(0)
    limit = trust.run_limit(abnormal * 2000, 2000)
    blank = rng.random(20_000) > abnormal
    assert not trust.blank_runs(blank, np.full(len(blank), np.nan), limit, abnormal).any()
    blank[1000 : 1000 + limit] = True
    assert trust.blank_runs(blank, np.full(len(blank), np.nan), limit, abnormal)[1000 : 1000 + limit].all()


@given(st.lists(st.booleans(), max_size=40))
def test_a_fast_read_is_hasty_only_in_ten_of_which_eight_are_fast(fast):
    expected = [
        quick and any(sum(fast[max(start, 0) : start + 10]) >= 8 for start in range(at - 9, at + 1))
        for at, quick in enumerate(fast)
    ]
    assert trust.hasty(np.where(fast, 0.1, 5.0), 1).tolist() == expected


@pytest.mark.parametrize("by_patient", [False, True])
def test_random_references_are_taken_for_unlike_in_at_most_2_percent_of_projects(by_patient):
    rng, alarms = np.random.default_rng(0), []
    for _ in range(400):
        cases, labels = rng.integers(100, 1200), rng.integers(2, 15)
        patients = np.unique(
            rng.zipf(1.2, cases) % cases + rng.integers(cases // 4, size=cases), return_inverse=True
        )[1]
        scores = rng.standard_normal((cases, labels)) + 1.5 * rng.standard_normal((cases, labels))[patients]
        chosen = rng.random(cases) < rng.uniform(0.1, 0.8)
        alarms.append(sampling.unlike(scores, chosen[patients] if by_patient else chosen, patients))
    assert np.mean(alarms) <= 0.02


@pytest.mark.parametrize("seed", range(10))
def test_a_shift_that_scipys_rank_test_finds_certain_is_found(seed):
    rng = np.random.default_rng(seed)
    scores, chosen = rng.standard_normal((600, 5)), np.arange(600) < 150
    scores[chosen, 2] += 0.7
    assert mannwhitneyu(scores[chosen, 2], scores[~chosen, 2]).pvalue < 1e-6
    assert sampling.unlike(scores, chosen, np.arange(600))


def test_references_chosen_from_both_ends_are_found_though_their_middle_is_the_same():
    scores = np.random.default_rng(0).standard_normal((600, 1))
    assert sampling.unlike(scores, np.abs(scores[:, 0]) > 1.2, np.arange(600))
