from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import confusion_matrix

from hdm_desktop.decide import profiles, routing
from hdm_desktop.decide.arrays import as_questions, one_hot
from hdm_desktop.decide.fusion import Fusion, fit_copying, fit_weights
from hdm_desktop.decide.profiles import Basis
from hdm_desktop.decide.routing import Why
from hdm_desktop.decide.votes import Votes
from tests.worlds import CELLS, CHEST

EVEN = np.full((1, 4), 0.25)


def votes(answers, aided=False):
    """From (R, N) answers to one question: every reader reads every case."""
    reader, case = np.indices(np.shape(answers)).reshape(2, -1)
    return Votes(case, reader, np.reshape(answers, (-1, 1)), np.full(len(case), aided))


def matrices(*accuracies):
    return np.array([[np.eye(4) * a + (1 - np.eye(4)) * (1 - a) / 3] for a in accuracies])


def simulate(rng, truth, *accuracies):
    return np.array(
        [(truth + rng.integers(1, 4, len(truth)) * (rng.random(len(truth)) > a)) % 4 for a in accuracies]
    )


def honest_model(rng, cases):
    p = rng.dirichlet(np.full(4, 0.4), cases)
    return p[:, None], (p.cumsum(axis=1) < rng.random((cases, 1))).sum(axis=1)


@given(st.integers(0, 10**6))
def test_counts_are_scikit_learns_confusion_matrix(seed):
    truth, *answers = np.random.default_rng(seed).integers(4, size=(3, 30))
    cast = votes(answers)
    counts = profiles.count(cast, one_hot(truth[cast.case, None], 4).astype(float), 2)
    assert counts[:, 0].tolist() == [confusion_matrix(truth, a, labels=range(4)).tolist() for a in answers]


def test_the_posterior_is_bayes_rule():
    posterior = Fusion().posterior(
        np.array([[[0.5, 0.3, 0.1, 0.1]]]), EVEN, matrices(0.7, 0.4), votes([[1], [0]])
    )
    joint = np.array([0.5 * 0.1 * 0.4, 0.3 * 0.7 * 0.2, 0.1 * 0.1 * 0.2, 0.1 * 0.1 * 0.2])
    assert posterior[0, 0] == pytest.approx(joint / joint.sum())


@pytest.mark.parametrize(("model", "expected"), [(0.9, 0.9), (0.4, 0.7)])
def test_an_aided_read_that_repeats_the_model_does_not_count_it_twice(model, expected):
    p = np.array([[[model, *[(1 - model) / 3] * 3]]])
    assert Fusion().posterior(p, EVEN, matrices(0.7), votes([[0]], aided=True))[0, 0, 0] == pytest.approx(
        expected
    )


def test_the_share_of_copied_answers_is_recovered_without_references():
    rng = np.random.default_rng(0)
    model, truth = honest_model(rng, 4000)
    answers = np.where(rng.random(4000) < 0.3, model[:, 0].argmax(axis=1), simulate(rng, truth, 0.8))
    assert fit_copying(model, model, matrices(0.8), votes(answers, aided=True)) == pytest.approx(
        0.3, abs=0.05
    )


def test_readers_who_err_together_are_weighted_down():
    rng = np.random.default_rng(0)
    model, truth = honest_model(rng, 3000)
    apart, together = simulate(rng, truth, 0.8, 0.8), simulate(rng, truth, 0.8).repeat(2, axis=0)
    weights = [
        fit_weights(model, EVEN, votes(answers), truth[:, None], CELLS)[1] for answers in (apart, together)
    ]
    odds = np.log(0.8 / (0.2 / 3))
    assert [b + d / odds for _, b, _, d, _ in weights] == pytest.approx([1, 0.5], abs=0.1)


def test_shrinking_keeps_a_readers_level_and_fills_the_cells_never_seen():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=60)
    cast = votes(simulate(rng, truth, 1, 0.8, 0.5))
    shrunk = profiles.shrink(
        profiles.count(cast, one_hot(truth[cast.case, None], 4).astype(float), 4), None, True
    )
    accuracy = np.einsum("rqcc->r", shrunk) / 4
    assert (shrunk > 0).all()
    assert np.allclose(shrunk.sum(axis=-1), 1)
    assert accuracy[0] > 0.92 > accuracy[1] > 0.65 > accuracy[2]
    assert accuracy[2] < accuracy[3] < accuracy[0], "a newcomer is taken for the team's average"


def test_without_references_readers_are_ranked_truly_and_copying_the_model_gains_nothing():
    rng = np.random.default_rng(0)
    model, truth = honest_model(rng, 1500)
    answers = np.vstack([simulate(rng, truth, 0.95, 0.85, 0.55), model[:, 0].argmax(axis=1)])
    cast, none = votes(answers), np.full((1500, 1), -1)
    counts = profiles.tabulate(cast, none[cast.case], model, profiles.fit_judge(cast, none, model, 4, True))
    estimated = np.einsum("rqcc->r", counts[:, 0, Basis.ESTIMATED])
    assert np.argsort(estimated).tolist() == np.argsort((answers == truth).mean(axis=1)).tolist()


def test_a_read_with_no_colleague_and_no_reference_is_not_scored():
    model, truth = honest_model(np.random.default_rng(0), 10)
    counts = profiles.tabulate(
        votes([truth]), np.full((10, 1), -1), model, profiles.Judge(matrices(0.8), EVEN)
    )
    assert counts[0, 0].sum(axis=(1, 2, 3)).tolist() == [0, 0, 10]


@given(st.integers(0, 10**6))
def test_expected_help_is_the_mutual_information(seed):
    rng = np.random.default_rng(seed)
    p, phi = rng.dirichlet(np.ones(4)), rng.dirichlet(np.ones(4), 4)
    joint = p[:, None] * phi
    expected = stats.entropy(joint.ravel(), np.outer(p, joint.sum(axis=0)).ravel())
    assert routing.expected_help(p[None, None], phi[None, None])[0, 0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("posterior", "model", "ticks", "reads", "why"),
    [
        ([0.9, 0.1, 0.1], [0.9, 0.1, 0.1], [0, 0, 0], 0, Why.MODEL_SURE),
        ([0.9, 0.5, 0.1], [0.9, 0.5, 0.1], [0, 0, 0], 0, Why.MODEL_UNSURE),
        ([0.9, 0.1, 0.1], [0.9, 0.1, 0.1], [1, 0, 0], 1, Why.SURE),
        ([0.9, 0.45, 0.1], [0.9, 0.1, 0.1], [1, 1, 0], 1, Why.IN_DOUBT),
        ([0.99, 0.1, 0.1], [0.99, 0.1, 0.1], [0, 0, 0], 3, Why.UNSUPPORTED),
        ([0.9, 0.1, 0.01], [0.9, 0.1, 0.1], [2, 0, 1], 2, Why.CRITICAL_TICKED),
        ([0.9, 0.1, 0.01], [0.9, 0.1, 0.1], [3, 0, 1], 3, Why.SURE),
        ([0.9, 0.1, 0.1], [0.9, 0.1, 0.7], [1, 0, 0], 1, Why.CRITICAL_LIKELY),
        ([0.9, 0.1, 0.1], [0.9, 0.1, 0.7], [2, 0, 0], 2, Why.SURE),
    ],
)
def test_a_case_settles_only_when_sure_and_a_reader_said_so(posterior, model, ticks, reads, why):
    tally = np.array([[[reads - n, n] for n in ticks]], float)
    questions = [as_questions(np.array([p]), False) for p in (posterior, model)]
    standing = routing.stand(CHEST, questions[0], tally, questions[1], np.array([model]) > 0.4)
    assert standing.why[0] == why
    assert standing.best[0, 2] == (why is Why.CRITICAL_TICKED)


def test_an_empty_single_label_set_is_never_sure():
    p = np.array([[[0.97, 0.01, 0.01, 0.01]]])
    standing = routing.stand(replace(CELLS, settle=0.9), p, np.zeros((1, 1, 4)), p, np.zeros((1, 4), bool))
    assert standing.why[0] == Why.MODEL_UNSURE
