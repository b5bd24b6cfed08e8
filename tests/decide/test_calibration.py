from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss

from hdm_desktop.decide import drift, evidence, sets
from hdm_desktop.decide.calibration import Sample, Scored, calibrate, shortfall
from hdm_desktop.decide.head import fit_head
from hdm_desktop.decide.scope import fit_scope
from hdm_desktop.domain.task import SetMethod
from tests import worlds
from tests.worlds import CELLS, CHEST


def sample(task, rng, cases, first=0, **how):
    return Sample(*worlds.draw(task, rng, cases, **how), first + np.arange(cases))


def scored(scores, ticks):
    return Scored(scores, scores, ticks, np.arange(len(ticks)))


@pytest.mark.parametrize(
    "task", [CHEST, CELLS, replace(CELLS, sets=SetMethod.APS)], ids=["multi", "single", "aps"]
)
def test_the_whole_pipeline_meets_alpha_among_cases_with_findings(task):
    rng, misses = np.random.default_rng(0), []
    new = sample(task, rng, 4000)
    for _ in range(60):
        made = calibrate(task, sample(task, rng, 40), sample(task, rng, 80, first=40), per_label=True)
        misses.append(
            sets.miss_rate(made.predict(task, new.outputs).flagged, new.ticks == 1, new.patients)[0]
        )
    assert 0.005 < np.mean(misses) <= task.alpha + 3 * np.std(misses) / 60**0.5


@pytest.mark.parametrize("task", [CHEST, replace(CELLS, critical=("blast",))], ids=["multi", "single"])
def test_a_critical_label_that_the_model_underrates_has_its_own_guarantee(task):
    rng, with_own, without = np.random.default_rng(0), [], []

    def underrated(cases):
        scores, ticks = worlds.draw(task, rng, cases)
        scores[:, -1] *= 0.3
        return scores, ticks

    scores, ticks = underrated(5000)
    positives = scores[ticks[:, -1] == 1, -1]
    for _ in range(300):
        cases = scored(*underrated(150))
        with_own.append((positives < cases.thresholds(task, 0.1)[-1]).mean())
        without.append((positives < cases.thresholds(replace(task, critical=()), 0.1)[-1]).mean())
    assert np.mean(with_own) <= 0.105 < 0.2 < np.mean(without)


def test_a_label_that_calibration_never_saw_is_not_ruled_out():
    rng, how = np.random.default_rng(0), {"prevalence": np.array([0.4, 0.4, 0])}
    made = calibrate(
        CHEST, sample(CHEST, rng, 100, **how), sample(CHEST, rng, 100, 100, **how), per_label=True
    )
    found = made.predict(CHEST, sample(CHEST, rng, 50, **how).outputs)
    assert np.isfinite(found.probabilities).all()
    assert (found.flagged | found.not_ruled_out)[:, 2].all()
    assert not found.not_ruled_out[:, :2].any()


def test_a_tiny_calibration_set_flags_everything_and_says_how_many_more_it_needs():
    scores, ticks = worlds.draw(CELLS, np.random.default_rng(0), 9)
    assert (scored(scores[:8], ticks[:8]).thresholds(CELLS, 0.1) == -np.inf).all()
    assert shortfall(CELLS, np.arange(20), ticks[:5], np.arange(5)) == 8
    assert shortfall(CELLS, np.arange(20), ticks, np.arange(9)) == 0


def test_a_patient_on_both_sides_is_an_error():
    cases = sample(CHEST, np.random.default_rng(0), 30)
    with pytest.raises(ValueError, match="both sides"):
        calibrate(CHEST, cases, cases, per_label=True)


def test_the_head_is_as_good_as_scikit_learns_tuned_logistic_regression():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=3300)
    features = 0.3 * rng.standard_normal((4, 60))[truth] + rng.standard_normal((3300, 60)) + 5
    head, _ = fit_head(features[:300], np.eye(4, dtype=int)[truth[:300]], np.arange(300), True, False)
    peer = LogisticRegressionCV(
        scoring="neg_log_loss", max_iter=500, l1_ratios=(0,), use_legacy_attributes=False
    )
    theirs = peer.fit(features[:300] - 5, truth[:300]).predict_proba(features[300:] - 5)
    assert log_loss(truth[300:], head(features[300:])) <= 1.03 * log_loss(truth[300:], theirs)


def test_scores_bunched_near_a_half_become_reliable_probabilities():
    rng = np.random.default_rng(0)
    fitting, held = (sample(CHEST, rng, 2000, first) for first in (0, 2000))
    squeeze = [
        replace(s, outputs=0.5 + 0.01 * np.log(s.outputs / (1 - s.outputs)) + [0, 0.02, -0.02])
        for s in (fitting, held)
    ]
    stated, observed = evidence.reliability(calibrate(CHEST, *squeeze, per_label=True).held_out)
    assert len(stated) == 10
    assert np.abs(stated - observed.share).max() < 0.08


def test_scope_withholds_few_like_images_and_all_unlike_ones():
    rng, withheld = np.random.default_rng(0), []
    for _ in range(60):
        like = 3 + rng.standard_normal((700, 16))
        scope = fit_scope(like[:100], like[100:200], np.arange(100))
        withheld.append(1 - scope.covers(like[200:]).mean())
        assert not scope.covers(np.vstack([-like[:5], np.zeros(16)])).any()
    assert 0.01 < np.mean(withheld) <= 0.025


def alarms(true_rates, steps=600, projects=200):
    rng, bounds = np.random.default_rng(0), np.full(steps, drift.miss_bound(100, 0.1))
    runs = (rng.random(steps) < true_rates(rng) for _ in range(projects))
    return np.mean([drift.evidence(losses, bounds).max() >= drift.ALARM for losses in runs])


def test_the_alarm_stays_quiet_in_healthy_projects_however_often_it_is_watched():
    assert alarms(lambda rng: rng.beta(10, 91)) <= 0.01


def test_the_alarm_fires_under_a_shift_that_comes_late():
    assert alarms(lambda rng: np.where(np.arange(600) < 480, 0.1, 0.45)) >= 0.95
