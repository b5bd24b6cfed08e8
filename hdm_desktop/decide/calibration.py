"""A calibration: a head fitted on some patients, and thresholds set on others."""

import math
from dataclasses import dataclass

import numpy as np

from hdm_desktop.decide import sets
from hdm_desktop.decide.arrays import Bools, Floats, Ints, sigmoid, softmax
from hdm_desktop.decide.head import Head, fit_head, score_features
from hdm_desktop.decide.scope import Scope, fit_scope
from hdm_desktop.domain.task import SetMethod, Task

FEWEST_TO_FIT = 12


@dataclass(frozen=True, eq=False)
class Sample:
    """Cases with references: (N, D) model outputs, (N, L) ticks and (N,) patient numbers."""

    outputs: Floats
    ticks: Ints
    patients: Ints

    def __getitem__(self, rows: Bools | Ints) -> "Sample":
        return Sample(self.outputs[rows], self.ticks[rows], self.patients[rows])


@dataclass(frozen=True, eq=False)
class Scored:
    """Cases with references, scored by a head that has not seen them. `raw` is what ConfGuide thresholds."""

    probabilities: Floats
    raw: Floats
    ticks: Ints
    patients: Ints

    @property
    def present(self) -> Bools:
        present: Bools = self.ticks == 1
        return present

    def flagged(self, task: Task, thresholds: Floats) -> Bools:
        return flag(task, self.probabilities, self.raw, thresholds)

    def positives(self) -> Ints:
        """(L,) patients with each label."""
        return np.array([len(np.unique(self.patients[column])) for column in self.present.T])

    def thresholds(self, task: Task, alpha: float) -> Floats:
        """(L,) thresholds by the task's method."""
        present, labels = self.present, len(task.labels)
        if task.sets is SetMethod.CONFGUIDE:
            return np.full(labels, sets.confguide_threshold(self.raw, present, alpha))
        values = self.probabilities
        if task.sets is SetMethod.APS:
            jitter = np.random.default_rng(0).random(len(values))
            return np.full(labels, sets.aps_threshold(values, present, self.patients, jitter, alpha))
        thresholds = np.full(labels, sets.patient_threshold(values, present, self.patients, alpha))
        for label in task.critical if task.sets is SetMethod.DEFAULT else ():
            at = task.labels.index(label)
            own = sets.patient_threshold(values[:, [at]], present[:, [at]], self.patients, alpha)
            if own > -math.inf:  # at rank 0 the label is "not ruled out" instead
                thresholds[at] = min(thresholds[at], own)
        return thresholds


@dataclass(frozen=True, eq=False)
class Prediction:
    """(N, L) arrays for N cases. Where `in_scope` is False no guarantee holds and the rest is not advice."""

    probabilities: Floats
    flagged: Bools
    not_ruled_out: Bools
    in_scope: Bools


@dataclass(frozen=True, eq=False)
class Calibration:
    """Outputs are a score for each label if `per_label` (`bounded` if within [0, 1]), then any embedding."""

    head: Head
    per_label: bool
    bounded: bool
    scope: Scope | None
    thresholds: Floats
    positives: Ints
    fitting: Scored
    held_out: Scored

    def predict(self, task: Task, outputs: Floats) -> Prediction:
        """Sets for (N, D) model outputs."""
        probabilities, raw = _score(self.head, outputs, self.per_label, self.bounded)
        flagged = flag(task, probabilities, raw, self.thresholds)
        in_scope = (
            self.scope.covers(outputs[:, len(task.labels) * self.per_label :])
            if self.scope
            else np.ones(len(outputs), bool)
        )
        unproven = self.positives < sets.fewest(task.alpha)
        return Prediction(probabilities, flagged, unproven & ~flagged, in_scope)


def flag(task: Task, probabilities: Floats, raw: Floats, thresholds: Floats) -> Bools:
    """(N, L) sets by the task's method."""
    if task.sets is SetMethod.APS:
        return sets.aps_sets(probabilities, thresholds[0])
    return (raw if task.sets is SetMethod.CONFGUIDE else probabilities) >= thresholds


def shortfall(task: Task, fitting: Ints, held_out: Ints, held_out_patients: Ints) -> int:
    """About how many more patients need a reference before `calibrate` can run; 0 when it can.

    `fitting` holds the fitting cases' patients, `held_out` the other cases' (N, L) ticks. Half of new
    patients go to each side, and only those with a finding count toward the thresholds.
    """
    abnormal = len(np.unique(held_out_patients[(held_out == 1).any(axis=1)]))
    share = 1 if task.single else (abnormal + 1) / (len(np.unique(held_out_patients)) + 2)
    for_thresholds = (sets.fewest(task.alpha) - abnormal) / share
    return max(0, math.ceil(2 * max(FEWEST_TO_FIT - len(np.unique(fitting)), for_thresholds)))


def calibrate(
    task: Task, fitting: Sample, held_out: Sample, per_label: bool, logits: bool = False
) -> Calibration:
    """Fit on one sample and set thresholds on the other.

    `per_label`: outputs start with scores. Those are `logits` if that is known, or if any lies outside 0 to 1.
    """
    if np.intersect1d(fitting.patients, held_out.patients).size:
        raise ValueError("a patient is on both sides of the split")
    skip = len(task.labels) * per_label
    scores, embeddings = (
        fitting.outputs[:, :skip],
        [sample.outputs[:, skip:] for sample in (fitting, held_out)],
    )
    bounded = per_label and not logits and is_bounded(scores)
    features = score_features(scores, task.single, bounded) if per_label else fitting.outputs
    head, out_of_fold = fit_head(features, fitting.ticks, fitting.patients, task.single, per_label)
    raw = unit_scores(scores, task.single, bounded) if per_label else out_of_fold
    scored = Scored(*_score(head, held_out.outputs, per_label, bounded), held_out.ticks, held_out.patients)
    return Calibration(
        head=head,
        per_label=per_label,
        bounded=bounded,
        scope=fit_scope(embeddings[0], embeddings[1], held_out.patients) if embeddings[0].size else None,
        thresholds=scored.thresholds(task, task.alpha),
        positives=scored.positives(),
        fitting=Scored(out_of_fold, raw, fitting.ticks, fitting.patients),
        held_out=scored,
    )


def is_bounded(scores: Floats) -> bool:
    return bool(((scores >= 0) & (scores <= 1)).all())


def unit_scores(scores: Floats, single: bool, bounded: bool) -> Floats:
    """A model's own scores on a scale of 0 to 1: unbounded ones are taken as logits."""
    scores = scores.astype(np.float64)
    return scores if bounded else softmax(scores) if single else sigmoid(scores)


def _score(head: Head, outputs: Floats, per_label: bool, bounded: bool) -> tuple[Floats, Floats]:
    outputs = outputs[:, : len(head.bias)] if per_label else outputs
    # Rounded, so that equal outputs stay tied whichever batch the matrix product meets them in.
    features = score_features(outputs, head.single, bounded) if per_label else outputs
    probabilities = head(features).astype(np.float32).astype(np.float64)
    return probabilities, unit_scores(outputs, head.single, bounded) if per_label else probabilities
