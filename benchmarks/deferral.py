"""Deferring to readers never seen in training, who are known only from a few context cases."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from sklearn.decomposition import PCA

from benchmarks import datasets
from benchmarks.datasets import Dataset
from benchmarks.l2d_pop import L2DPop
from benchmarks.report import arguments, mean, table
from hdm_desktop.decide import deferral, evaluation
from hdm_desktop.decide.arrays import Bools, Floats, Ints, one_hot
from hdm_desktop.decide.policy import Policy
from hdm_desktop.decide.profiles import count
from hdm_desktop.decide.votes import Votes

CONTEXTS = (10, 25, 50, 100)
SPECIAL, GENERAL = 0.95, 0.6


def _specialists(dataset: Dataset, rng: np.random.Generator) -> tuple[Votes, Bools]:
    """One simulated reader for each class. Half of the specialities are kept out of training."""
    classes, truth = len(dataset.task.labels), dataset.truth[:, 0]
    reader, case = np.indices((classes, len(truth))).reshape(2, -1)
    wrong = rng.random(len(case)) > np.where(truth[case] == reader, SPECIAL, GENERAL)
    answers = (truth[case] + wrong * rng.integers(1, classes, len(case))) % classes
    return Votes(case, reader, answers[:, None], np.zeros(len(case), bool)), rng.permutation(
        classes
    ) < classes // 2


def _areas(pool: Votes, score: Floats, answers: Ints, own: Ints, truth: Ints) -> tuple[float, float]:
    """AURSAC and AURDAC when each case goes to its best-scoring vote, best first, and gets that `answers`."""
    chosen = np.flatnonzero(pool.places(-score) == 0)
    chosen = chosen[np.argsort(-score[chosen], kind="stable")]
    deferred, kept = answers[chosen] == truth[pool.case[chosen]], (own == truth)[pool.case[chosen]]
    system = (kept.sum() + np.cumsum(deferred.astype(int) - kept)) / len(chosen)
    return system.mean(), (np.cumsum(deferred) / np.arange(1, len(chosen) + 1)).mean()


def _split(dataset: Dataset, seed: int) -> dict[tuple[str, int], tuple[float, float]]:
    rng, known, held, truth = (
        np.random.default_rng(seed),
        dataset.split(seed, 0.6),
        dataset.held(seed),
        dataset.truth[:, 0],
    )
    if dataset.per_label:
        votes = dataset.votes()
        trained = rng.random(votes.reader.max() + 1) < 0.5
    else:
        votes, trained = _specialists(dataset, rng)
    made, history = dataset.calibrate(known, seed), votes[trained[votes.reader] & known[votes.case]]
    p = made.predict(dataset.task, dataset.sample.outputs).probabilities
    p[known & ~held] = made.fitting.probabilities
    base = evaluation.prepare(
        dataset.task, dataset.sample, votes[trained[votes.reader]], known, held, made
    ).policy
    features = np.log(p + 1e-6) if dataset.per_label else dataset.sample.outputs
    features = np.hstack([PCA(16, whiten=True, random_state=0).fit(features[known]).transform(features), p])
    pool, past = votes[~trained[votes.reader] & ~known[votes.case]], votes[known[votes.case]]
    own, given, found = p.argmax(axis=1), pool.answers[:, 0], {}
    for size in CONTEXTS:
        context = past[replace(past, case=past.reader).places(rng.random(len(past))) < size]
        counts = count(context, one_hot(dataset.truth[context.case], p.shape[1]).astype(float), len(trained))
        policy: Policy = replace(base, counts=counts, estimated=0 * counts)
        sample = history[rng.permutation(len(history))[: deferral.MOST_EXAMPLES]]
        profile = (values[sample.reader, 0] for values in vars(policy.competence).values())
        published = deferral.train(p[sample.case], truth[sample.case], *profile)
        torch.manual_seed(seed)
        alone = Votes(np.arange(len(pool)), pool.reader, pool.answers, pool.aided)
        fused = policy.fusion.posterior(p[pool.case, None], policy.base_rates, policy.confusion, alone)[
            :, 0
        ].argmax(axis=1)
        worth = policy.worth(p[:, None])[pool.case, pool.reader]
        methods = {
            "Model confidence": (1e-9 * rng.random(len(pool)) - p.max(axis=1)[pool.case], given),
            "L2D-Pop": (L2DPop(features, p, truth).fit(history, size).margins(context, pool), given),
            "IFD, trained on the other readers": (
                published.margins(p[:, None], policy.competence)[pool.case, pool.reader],
                given,
            ),
            "IFD, as a project trains it": (
                base.rejector.margins(p[:, None], policy.competence)[pool.case, pool.reader],
                given,
            ),
            "Default, one read": (worth, fused),
            "Default's routing, reader's answer alone": (worth, given),
        }
        found |= {(method, size): _areas(pool, *how, own, truth) for method, how in methods.items()}
    return found


def _report(data: Path, name: str, splits: int) -> None:
    found = defaultdict(lambda: defaultdict(list))
    for seed in range(splits):
        for (method, size), areas in _split(datasets.load(data, name), seed).items():
            found[method][size].append(areas)
    rows = [
        [
            method,
            *(" / ".join(mean(area, 3, False) for area in np.transpose(runs)) for runs in sizes.values()),
        ]
        for method, sizes in found.items()
    ]
    table(f"{name}: AURSAC / AURDAC", ["Method", *(f"{size} context cases" for size in CONTEXTS)], rows)


if __name__ == "__main__":
    torch.set_num_threads(1)
    chosen = arguments(__doc__, ("blood", "imagenet16h"), splits=10)
    for part in chosen.only:
        _report(chosen.data, part, chosen.splits)
