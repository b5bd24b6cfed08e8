"""Whether the sets keep their promise on real data, what they cost in false flags, and how fast they are."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from mapie.classification import SplitConformalClassifier
from PIL import Image
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from benchmarks import datasets
from benchmarks.report import arguments, mean, seconds, table
from hdm_desktop.decide import evidence, sampling, sets
from hdm_desktop.decide.arrays import Bools, Floats, Ints, patient_weights
from hdm_desktop.decide.calibration import Scored
from hdm_desktop.domain.task import SetMethod

ALPHAS = (0.05, 0.1, 0.2)


def coverage(data: Path, splits: int) -> None:
    rows, critical_rows, quality = [], [], defaultdict(list)
    for name in ("nih", "chexpert", "blood", "imagenet16h", "cifar10h"):
        dataset, found = datasets.load(data, name), defaultdict(list)
        for seed in range(splits):
            known = dataset.split(seed, 0.7)
            made, new = dataset.calibrate(known, seed), dataset.sample[~known]
            first, present = made.predict(dataset.task, new.outputs), new.ticks == 1
            given, p = first.in_scope, first.probabilities
            for alpha in ALPHAS:
                flagged = p >= made.held_out.thresholds(dataset.task, alpha)
                found[alpha, "miss"].append(
                    sets.miss_rate(flagged[given], present[given], new.patients[given])[0]
                )
                found[alpha, "size"].append(flagged[given].sum(axis=1).mean())
                for label in dataset.task.critical:
                    at = dataset.task.labels.index(label)
                    own = made.positives[at] >= sets.fewest(alpha)
                    miss = sets.miss_rate(
                        flagged[given][:, [at]], present[given][:, [at]], new.patients[given]
                    )[0]
                    negatives = flagged[given & ~present[:, at], at].mean()
                    found[alpha, label].append((own, *((miss, negatives) if own else (np.nan, np.nan))))
            if name == "blood":
                quality["blood, accuracy"].append((p.argmax(axis=1) == present.argmax(axis=1)).mean())
            for label in ("Effusion", "Pneumothorax") if name == "nih" else ():
                at = dataset.task.labels.index(label)
                quality[f"nih, AUC for {label}"].append(roc_auc_score(present[:, at], p[:, at]))
        rows.append([name, *(f"{mean(found[a, 'miss'])} ({np.mean(found[a, 'size']):.1f})" for a in ALPHAS)])
        for label in dataset.task.critical:
            for alpha in ALPHAS:
                own, miss, negatives = np.array(found[alpha, label], float).T
                critical_rows.append(
                    [f"{name}, {label}", alpha, f"{own.mean():.0%}", mean(miss), mean(negatives, 0)]
                )
    table("Miss rate (and labels in a set)", ["Data", *(f"alpha {alpha}" for alpha in ALPHAS)], rows)
    header = [
        "Label",
        "alpha",
        "Splits with a threshold of its own",
        "Miss rate in those",
        "Negatives flagged",
    ]
    table("Critical labels", header, critical_rows)
    table(
        "The head on dinov2-small", ["Measure", "Mean"], [[k, mean(v, 3, False)] for k, v in quality.items()]
    )


def _false_flags_at(scores: Floats, present: Bools, miss: float) -> float:
    """False flags a case when one threshold on `scores` is moved to give exactly this miss rate."""
    order = np.argsort(-scores, axis=None)
    shares = (present / np.maximum(present.sum(axis=1, keepdims=True), 1)).ravel()[order]
    caught = np.cumsum(shares) / present.any(axis=1).sum()
    return float(np.cumsum(~present.ravel()[order])[np.searchsorted(caught, 1 - miss - 1e-9)] / len(scores))


def false_flags(data: Path, splits: int) -> None:
    dataset, found = datasets.load(data, "chexpert"), []
    for seed in range(splits):
        known = dataset.split(seed, 0.5)
        old, new = dataset.sample[known], dataset.sample[~known]
        ours, present = dataset.calibrate(known, seed).predict(dataset.task, new.outputs), new.ticks == 1
        miss = sets.miss_rate(ours.flagged, present, new.patients)[0]
        published = new.outputs >= sets.confguide_threshold(old.outputs, old.ticks == 1, 0.1)
        prevalence = old.ticks.mean(axis=0) + 1e-6 * np.random.default_rng(seed).random(present.shape)
        found.append(
            [
                (miss, (ours.flagged & ~present).sum(axis=1).mean()),
                (miss, _false_flags_at(new.outputs, present, miss)),
                (
                    sets.miss_rate(published, present, new.patients)[0],
                    (published & ~present).sum(axis=1).mean(),
                ),
                (miss, _false_flags_at(prevalence, present, miss)),
                (
                    (ours.not_ruled_out & present).sum() / (~ours.flagged & present).sum(),
                    ours.not_ruled_out.sum(axis=1).mean(),
                ),
            ]
        )
    values = np.array(found)
    names = [
        "Default",
        "Published rule, at the same miss rate",
        "Published rule, at alpha 0.1",
        "Prevalence alone, at the same miss rate",
    ]
    rows = [[name, mean(values[:, at, 0]), mean(values[:, at, 1], 2, False)] for at, name in enumerate(names)]
    table(
        "False flags on chexpert (250 references, alpha 0.1)",
        ["Rule", "Miss rate", "False flags a case"],
        rows,
    )
    print(f"\nRatio to the published rule: {values[:, 0, 1].mean() / values[:, 1, 1].mean():.3f}.")
    labels, share = mean(values[:, 4, 1], 1, False), mean(values[:, 4, 0], 0)
    print(f"Not ruled out: {labels} labels a case, {share} of the missed findings.")


def published(data: Path, splits: int) -> None:
    dataset, found, suggested = datasets.load(data, "chexpert"), defaultdict(list), []
    task = replace(dataset.task, sets=SetMethod.CONFGUIDE)
    for seed in range(splits):
        known = dataset.split(seed, 202 / 500)
        old, new = dataset.sample[known], dataset.sample[~known]
        scored = Scored(old.outputs, old.outputs, old.ticks, old.patients)
        suggested += [plateau.start for plateau in evidence.risk_curve(task, scored).plateaus[:1]]
        for rule, threshold in (
            ("Threshold 0.5", 0.5),
            ("Risk control, alpha 0.45", scored.thresholds(task, 0.45)),
        ):
            flagged = new.outputs >= threshold
            misses = [sets.miss_shares(s.outputs >= threshold, s.ticks == 1).mean() for s in (old, new)]
            figures = [
                precision_recall_fscore_support(new.ticks, flagged, average=a, zero_division=0)[:3]
                for a in ("macro", "micro")
            ]
            found[rule].append([*misses, *np.ravel(figures)])
    header = [
        "Rule",
        "Miss, calibration",
        "Miss, test",
        *(f"{a} {m}" for a in ("Macro", "Micro") for m in ("Pr", "Rec", "F1")),
    ]
    rows = [
        [rule, *(f"{100 * value:.1f}" for value in np.mean(values, axis=0))] for rule, values in found.items()
    ]
    table("ConfGuide as published (202 calibration cases; percent)", header, rows)
    print(
        f"\nA plateau in {len(suggested)} of {splits} splits; median suggested alpha {np.median(suggested):g}."
    )


class _Given(ClassifierMixin, BaseEstimator):
    """A classifier whose input is its output."""

    def fit(self, x: Floats, y: Ints) -> "_Given":
        self.classes_ = np.arange(x.shape[1])
        return self

    def predict_proba(self, x: Floats) -> Floats:
        return x

    def predict(self, x: Floats) -> Ints:
        return x.argmax(axis=1)


def _race(classes: int, method: str) -> list[object]:
    rng, n = np.random.default_rng(0), 99_999
    held, new = rng.dirichlet(np.full(classes, 0.2), (2, n))
    truth = (held.cumsum(axis=1) < rng.random((n, 1))).sum(axis=1)
    present = np.eye(classes, dtype=bool)[truth]

    def ours() -> Bools:
        if method == "lac":
            return new >= sets.patient_threshold(held, present, None, 0.1)
        jitter = 1 - np.random.RandomState(0).uniform(size=n)
        return sets.aps_sets(new, sets.aps_threshold(held, present, None, jitter, 0.1))

    def theirs() -> Bools:
        peer = SplitConformalClassifier(_Given().fit(held, truth), 0.9, method, prefit=True, random_state=0)
        return peer.conformalize(held, truth).predict_set(new)[1][..., 0]

    mine, peers = seconds(ours), seconds(theirs)
    agree = (ours() == theirs()).all(axis=1).mean()
    return [
        method,
        classes,
        f"{agree:.3%}",
        f"{1000 * mine:.0f} ms",
        f"{1000 * peers:.0f} ms",
        f"{peers / mine:.1f}",
    ]


def speed(data: Path, splits: int) -> None:
    rows = (_race(classes, method) for method in ("lac", "aps") for classes in (4, 16, 100))
    table(
        "Calibrating on 100,000 cases and predicting 100,000",
        ["Score", "Classes", "Same sets", "Ours", "MAPIE", "Ratio"],
        rows,
    )


def _strangers(data: Path) -> Iterator[tuple[str, Floats]]:
    for pattern in ("RG2_*", "RG3_*", "dx_image*", "xrv_chest_fake_mono1*", "RG1_J2KI*", "xrv_chest.dcm"):
        yield pattern, datasets.embed(sorted((data / "dicom").glob(pattern)))
    yield "1,500 blood cells", datasets.load(data, "blood").sample.outputs
    with tempfile.TemporaryDirectory() as folder:
        for grey in (0, 128, 255):
            Image.new("L", (512, 512), grey).save(Path(folder, f"{grey}.png"))
        yield "blank (black, grey, white)", datasets.embed(sorted(Path(folder).iterdir()))


def scope(data: Path, splits: int) -> None:
    dataset, strangers, found = datasets.load(data, "nih"), dict(_strangers(data)), defaultdict(list)
    for seed in range(splits):
        known = dataset.split(seed, 0.7)
        made, new = dataset.calibrate(known, seed), dataset.sample[~known]
        withheld = ~made.predict(dataset.task, new.outputs).in_scope
        found["held-back nih films, by patient"].append(
            np.average(withheld, weights=patient_weights(new.patients))
        )
        found["held-back nih films, by film"].append(withheld.mean())
        for name, outputs in strangers.items():
            found[name].append(1 - made.predict(dataset.task, outputs).in_scope.mean())
    table(
        "Images given no set, by distance alone",
        ["Images", "Withheld"],
        [[k, mean(v)] for k, v in found.items()],
    )


def fair_sample(data: Path, splits: int) -> None:
    """How often references are taken for unlike the other cases: random ones, and those with a finding."""
    rows = []
    for name in ("chexpert", "chexpert-five", "imagenet16h", "cifar10h"):
        dataset, found = datasets.load(data, name), defaultdict(list)
        scores, patients = dataset.sample.outputs, dataset.sample.patients
        present = dataset.sample.ticks == 1
        commonest = present[:, present.sum(axis=0).argmax()]
        for seed in range(10 * splits):
            known = dataset.split(seed, (0.1, 0.3, 0.5, 0.7)[seed % 4])
            found["random"].append(sampling.unlike(scores, known, patients))
            if seed < splits:
                found["one label"].append(sampling.unlike(scores, known & commonest, patients))
        rows.append([name, *(f"{np.mean(alarms):.1%}" for alarms in found.values())])
    table("References taken for unlike the rest", ["Data", "Random patients", "All with one label"], rows)


if __name__ == "__main__":
    PARTS = {part.__name__: part for part in (coverage, false_flags, published, speed, scope, fair_sample)}
    chosen = arguments(__doc__, PARTS, splits=100)
    for part in chosen.only:
        PARTS[part](chosen.data, chosen.splits)
