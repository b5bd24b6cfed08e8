from dataclasses import replace
from math import prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from hdm_desktop.decide import agreement, deferral, routing, selection, workload
from hdm_desktop.decide.deferral import Competence
from hdm_desktop.decide.fusion import Fusion
from hdm_desktop.decide.policy import Policy, replay
from hdm_desktop.domain.task import Routing
from tests.decide.test_fusion import EVEN, honest_model, matrices, simulate, votes
from tests.worlds import CELLS

SEEDS = st.integers(0, 10**6)


@pytest.fixture(scope="module")
def rejector():
    model, truth = honest_model(np.random.default_rng(0), 2000)
    return deferral.train_on_simulated_readers(model, truth[:, None])


@given(SEEDS)
def test_greedy_selection_follows_the_rule_written_out_for_one_case(seed):
    rng = np.random.default_rng(seed)
    phi = rng.dirichlet(np.ones(4), (5, 4)) * 0.6 + 0.4 * np.eye(4)
    p, answers = rng.dirichlet(np.ones(4)), rng.integers(4, size=5)
    inside = rng.permutation(4)[: rng.integers(1, 5)].tolist()
    odds = {
        i: {j: phi[i, j, h] / (1 - phi[i, j, h]) for j in inside}
        for i, h in enumerate(answers)
        if h in inside
    }
    pseudo = max(inside, key=lambda j: (prod(max(o[j], 1) for o in odds.values()), p[j]))
    kept = [answers[i] for i, o in odds.items() if o[pseudo] > 1]
    found = selection.greedy(
        votes(answers[:, None]), phi[:, None], p[None, None], np.isin(range(4), inside)[None, None]
    )
    assert found[0, 0] == max(inside, key=lambda j: (kept.count(j), p[j]))


@pytest.mark.parametrize("method", list(Routing))
@given(seed=SEEDS)
def test_relabelling_the_classes_changes_no_route(rejector, method, seed):
    rng = np.random.default_rng(seed)
    model, truth = honest_model(rng, 30)
    counts = rng.poisson(np.eye(4) * 2 + 0.3, (3, 1, 4, 4)).astype(float)  # small, so that competences tie
    answers, order = simulate(rng, truth, 0.9, 0.7, 0.6), rng.permutation(4)

    def routes(order):
        policy = Policy(
            replace(CELLS, routing=method),
            counts[..., order, :][..., order],
            0 * counts,
            EVEN,
            Fusion(),
            rejector,
            -2.0,
        )
        p, pool = model[..., order], votes(np.argsort(order)[answers])
        first = policy.stand(p, p[:, 0] > 0.2, pool[:0], np.ones(30, bool))[1].why
        ranked = routing.rank(policy.worth(p), np.ones((30, 3), bool), np.arange(30), 3)
        standing, _ = replay(policy, p, p[:, 0] > 0.2, pool)
        return first.tolist(), ranked.tolist(), order[standing.best.argmax(axis=1)].tolist()

    assert routes(order) == routes(np.arange(4))


def test_the_rejector_reaches_the_optimum_of_the_published_loss():
    """With one kind of example, exp(g) at the optimum is the mean weight of the deferral term."""
    p, truth = np.tile([0.5, 0.3, 0.2], (100, 1)), np.repeat([0, 1, 2], [50, 30, 20])
    mean, variance = np.tile([0.5, 0.9, 0.5], (100, 1)), np.full((100, 3), 0.01)
    margin = deferral.train(p, truth, mean, variance).margins(
        p[:1, None], Competence(mean[:1, None], variance[:1, None])
    )
    assert np.exp(margin[0, 0]) == pytest.approx(0.3 * (0.9 - 0.1) / 0.5, rel=0.02)


def test_a_rejector_trained_on_simulated_readers_follows_a_new_readers_speciality(rejector):
    right = np.where(np.eye(4), 19.0, 10.0)[:, None]
    p = np.full((4, 1, 4), 0.1) + 0.6 * np.eye(4)[:, None]
    assert rejector.margins(p, Competence.of(1 + right, 21 - right)).argmax(axis=1).tolist() == [0, 1, 2, 3]


def test_one_at_a_time_beats_a_majority_with_under_half_of_the_reads():
    rng = np.random.default_rng(0)
    model, truth = honest_model(rng, 3000)
    skills = (0.9, 0.75, 0.7, 0.6, 0.6)
    pool, counts = votes(simulate(rng, truth, *skills)), 1000 * matrices(*skills)
    standing, asked = replay(
        Policy(CELLS, counts, 0 * counts, EVEN, Fusion()), model, model[:, 0] > 0.1, pool
    )
    majority = selection.majority(pool, rng.random(model.shape), np.ones(model.shape, bool))[:, 0]
    assert (standing.best.argmax(axis=1) != truth).mean() < (majority != truth).mean()
    assert asked.mean() < 0.5
    assert asked[pool.reader == 0].mean() > 0.99, "the best reader is asked first"

    anyone = np.zeros((3000, 5))
    expected, _ = workload.forecast(
        Policy(CELLS, counts, 0 * counts, EVEN, Fusion()), model, model[:, 0] > 0.1, pool[:0], anyone
    )
    assert expected.mean() == pytest.approx(asked.sum() / 3000, rel=0.05)


@given(SEEDS, st.integers(2, 8))
def test_nobody_is_swamped_or_starved_and_nobody_barred_is_asked(seed, readers):
    rng = np.random.default_rng(seed)
    worth, shares = rng.random((300, readers)) + 5 * np.arange(readers), rng.uniform(0.3, 1, readers)
    filled = np.bincount(workload.assign(worth, np.zeros(readers), shares), minlength=readers) / shares
    assert filled.max() <= 2 * filled.min() + 5 / shares.min()
    assert filled[-1] > filled[0], "the better reader still gets more"
    worth[rng.random(worth.shape) < 0.6] = -np.inf
    chosen = workload.assign(worth, np.zeros(readers), shares)
    assert np.array_equal(
        np.isfinite(worth[np.arange(300), chosen]) & (chosen >= 0), np.isfinite(worth).any(axis=1)
    )


def test_kappa_is_scikit_learns():
    rng = np.random.default_rng(0)
    answers = simulate(rng, rng.integers(4, size=200), 0.9, 0.7, 0.5)
    kappas, shared = agreement.kappas(votes(answers), 0, 3, 200, 4)
    assert kappas[1:] == pytest.approx([cohen_kappa_score(answers[0], other) for other in answers[1:]])
    assert shared.tolist() == [0, 200, 200]


@pytest.mark.parametrize(("skills", "differ"), [((0.8, 0.8, 0.8), False), ((0.9, 0.8, 0.65), True)])
def test_readers_are_said_to_differ_only_when_they_do(skills, differ):
    rng = np.random.default_rng(0)
    verdicts = [
        agreement.spread(rng.multinomial(60, matrices(*skills)).astype(float)).matters for _ in range(200)
    ]
    assert np.mean(verdicts) == pytest.approx(float(differ), abs=0.08)
