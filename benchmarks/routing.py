"""Error against reading on real readers' answers, beside the published rules and two libraries."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.multiannotator import get_label_quality_multiannotator
from crowdkit.aggregation import DawidSkene
from scipy.stats import spearmanr
from sklearn.metrics import f1_score

from benchmarks import datasets
from benchmarks.datasets import Dataset
from benchmarks.report import arguments, mean, table
from hdm_desktop.decide import evaluation, profiles
from hdm_desktop.decide.arrays import Bools, as_answers
from hdm_desktop.decide.evaluation import DEFAULT, GREEDY, Result, Trial
from hdm_desktop.decide.fusion import fit_copying
from hdm_desktop.decide.policy import replay
from hdm_desktop.decide.routing import Why
from hdm_desktop.decide.votes import Votes
from hdm_desktop.exchange import tables

ALPHAS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2)
BY_ALPHA = (GREEDY, "Majority within the set", "Straitouri's rule")
ANONYMOUS_READERS = 6


def _votes(dataset: Dataset, seed: int) -> Votes:
    """cifar10h names no readers, so six of each case's real votes are dealt to six nameless ones."""
    if dataset.folder.name != "cifar10h":
        return dataset.votes()
    counts, rng = tables.read_scores(dataset.folder / "votes.csv", dataset.task), np.random.default_rng(seed)
    assert counts.cases == dataset.names
    dealt = [
        rng.choice(np.repeat(np.arange(len(row)), row), ANONYMOUS_READERS, False)
        for row in counts.scores.astype(int)
    ]
    case, reader = np.indices((len(dealt), ANONYMOUS_READERS)).reshape(2, -1)
    return Votes(case, reader, np.reshape(dealt, (-1, 1)), np.zeros(len(case), bool))


def _trials(dataset: Dataset, splits: int, share: float = 0.5) -> Iterator[tuple[Trial, dict[float, Bools]]]:
    """Each split's trial, and its sets at other alphas."""
    for seed in range(splits):
        known = dataset.split(seed, share)
        made = dataset.calibrate(known, seed)
        trial = evaluation.prepare(
            dataset.task, dataset.sample, _votes(dataset, seed), known, dataset.held(seed), made
        )
        p = trial.model[:, 0] if dataset.task.single else trial.model[..., 1]
        yield trial, {alpha: p >= made.held_out.thresholds(dataset.task, alpha) for alpha in ALPHAS}


def _libraries(trial: Trial) -> dict[str, Result]:
    votes, reads = trial.votes, len(trial.votes) / len(trial.model)
    long = pd.DataFrame({"task": votes.case, "worker": votes.reader, "label": votes.answers[:, 0]})
    wide = long.pivot(index="task", columns="worker", values="label")
    with warnings.catch_warnings(action="ignore"):
        skene = DawidSkene(n_iter=30).fit_predict(long).sort_index()
        options = {"verbose": False, "return_detailed_quality": False, "return_annotator_stats": False}
        lab = get_label_quality_multiannotator(wide, trial.model[:, 0], **options)["label_quality"][
            "consensus_label"
        ]
    return {
        name: Result(found.to_numpy(int)[:, None], reads)
        for name, found in (("Dawid-Skene (crowd-kit)", skene), ("CROWDLAB (cleanlab)", lab))
    }


def single_label(data: Path, splits: int) -> None:
    columns: dict[str, list[str]] = defaultdict(list)
    for name in ("imagenet16h", "cifar10h"):
        found = defaultdict(list)
        for trial, sets in _trials(datasets.load(data, name), splits):
            results = trial.compare(np.random.default_rng(0)) | _libraries(trial)
            results |= {f"{DEFAULT}, settling at {settle}": trial.run(settle) for settle in (0.7, 0.5)}
            rules = replace(trial, policy=replace(trial.policy, rejector=None))
            for alpha, flagged in sets.items():
                others = replace(rules, flagged=flagged).published(np.random.default_rng(0))
                results |= {(method, alpha): others[method] for method in BY_ALPHA}
            for method, result in results.items():
                found[method].append((trial.error(result), result.reads, result.adjudicated))
        for method in [method for method in found if isinstance(method, str)]:
            best = (
                min(ALPHAS, key=lambda a: np.mean(found[method, a], axis=0)[0])
                if method in BY_ALPHA
                else None
            )
            error, reads, stuck = np.transpose(found[(method, best) if best else method])
            note = f" (alpha {best})" if best else f" ({stuck.mean():.0%} to adjudicate)" * bool(stuck.any())
            columns[method] += [mean(error, 2) + note, f"{reads.mean():.2f}"]
    table(
        "Single-label",
        ["Method", "imagenet16h error", "Reads", "cifar10h error", "Reads"],
        [[m, *c] for m, c in columns.items()],
    )


def multi_label(data: Path, splits: int) -> None:
    rows = []
    for name, share in (("chexpert-five", 0.5), ("chexpert", 0.5), ("nih", 0.5), ("nih", 0.7)):
        dataset, found = datasets.load(data, name), defaultdict(list)
        critical = np.isin(dataset.task.labels, dataset.task.critical)
        for trial, _ in _trials(dataset, splits, share):
            results, positive = trial.compare(np.random.default_rng(0)), (trial.truth == 1) & critical
            for method in ("Model alone", "One reader", "Majority", GREEDY, DEFAULT):
                result = results[method]
                sensitivity = result.answers[positive].mean() if positive.any() else np.nan
                f1 = f1_score(trial.truth, result.answers, average="micro")
                found[method].append((trial.error(result), f1, result.reads, result.adjudicated, sensitivity))
        for method, figures in found.items():
            error, f1, reads, stuck, sensitivity = np.transpose(figures)
            cells = (
                mean(error, 2),
                mean(f1, 3, False),
                f"{reads.mean():.2f}",
                f"{stuck.mean():.0%}",
                mean(sensitivity, 0),
            )
            rows.append([f"{name}, {share:.0%} known", method, *cells])
    table(
        "Multi-label",
        ["Data", "Method", "Error per label", "F1", "Reads", "To adjudicate", "Critical found"],
        rows,
    )


def stated(data: Path, splits: int) -> None:
    rows = []
    for name in ("imagenet16h", "cifar10h", "chexpert-five", "nih"):
        found = defaultdict(list)
        for trial, _ in _trials(datasets.load(data, name), splits):
            policy, votes, model = trial.policy, trial.votes, trial.model
            copies = (np.random.default_rng(0).random(len(votes)) < 0.5) & ~np.isnan(model[votes.case, 0, 0])
            answers = np.where(copies[:, None], model.argmax(axis=-1)[votes.case], votes.answers)
            aided = Votes(votes.case, votes.reader, answers, np.ones(len(votes), bool))
            # The share that copies is fitted on one read of each case, with no references.
            first = aided[aided.places(np.random.default_rng(0).random(len(aided))) == 0]
            fitted = replace(
                policy,
                fusion=replace(policy.fusion, copying=fit_copying(model, model, policy.confusion, first)),
            )
            for readers, used, pool in (
                ("unaided", policy, votes),
                ("copying half the time", fitted, aided),
                ("the same, before that is fitted", policy, aided),
            ):
                standing, asked = replay(used, model, trial.flagged, pool)
                posterior = used.fusion.posterior(model, used.base_rates, used.confusion, pool[asked])
                # A multi-label probability is that of the least certain label, so that label is the one checked.
                least = np.arange(len(model)), posterior.max(axis=-1).argmin(axis=1)
                right = (as_answers(standing.best.astype(int), used.task.single) == trial.truth)[least]
                chosen = (standing.why == Why.SURE) & (standing.probability < 0.97)
                found[readers].append(
                    (standing.probability[chosen].mean(), right[chosen].mean(), asked.sum() / len(model))
                )
        for readers, figures in found.items():
            claim, truth, reads = np.transpose(figures)
            rows.append(
                [
                    name,
                    readers,
                    f"{claim.mean():.1%}",
                    f"{truth.mean():.1%}",
                    mean(100 * (truth - claim), 1, False),
                    f"{reads.mean():.2f}",
                ]
            )
    table(
        "Cases settled below 0.97",
        ["Data", "Readers", "Stated", "Right", "Difference, points", "Reads"],
        rows,
    )


def ranking(data: Path, splits: int) -> None:
    dataset, rows = datasets.load(data, "imagenet16h"), []
    everyone, none = dataset.votes(), np.full(dataset.truth.shape, -1)
    no_model, readers = np.full((len(none), 1, len(dataset.task.labels)), np.nan), everyone.reader.max() + 1

    def accuracy(votes: Votes) -> np.ndarray:
        return np.bincount(votes.reader, (votes.answers == dataset.truth[votes.case])[:, 0]) / np.bincount(
            votes.reader
        )

    for most, model in product((99, 3), (dataset.sample.outputs[:, None], no_model)):
        found = []
        for seed in range(splits if most == 3 else 1):
            votes = everyone[everyone.places(np.random.default_rng(seed).random(len(everyone))) < most]
            judge = profiles.fit_judge(votes, none, model, readers, True, calibrated=False)
            counts = profiles.tabulate(votes, none[votes.case], model, judge)[:, 0, profiles.Basis.ESTIMATED]
            estimate = np.einsum("rqcc->r", counts) / counts.sum(axis=(1, 2, 3))
            found.append([spearmanr(estimate, accuracy(basis)).statistic for basis in (votes, everyone)])
        rows.append(
            [
                "all (six)" if most > 3 else most,
                "none" if model is no_model else "uncalibrated",
                *(mean(column, 3, False) for column in np.transpose(found)),
            ]
        )
    table(
        "Ranking readers with no references (Spearman)",
        ["Reads a case", "Model", "With accuracy on those reads", "On all their reads"],
        rows,
    )


if __name__ == "__main__":
    PARTS = {part.__name__: part for part in (single_label, multi_label, stated, ranking)}
    chosen = arguments(__doc__, PARTS, splits=20)
    for part in chosen.only:
        PARTS[part](chosen.data, chosen.splits)
