"""Array conventions, and the one view in which single-label and multi-label tasks are alike.

N counts cases, L labels and R readers. *Ticks* are (N, L) integers: 1 present, 0 not, -1 not asked.
A task is Q *questions* with C *classes* each: one question of L classes if it is single-label, else
L questions of two classes (no, yes). *Answers* are (N, Q) class numbers, -1 where not asked.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
TINY = 1e-9


def softmax(logits: Floats) -> Floats:
    """Over the last axis."""
    return normalised(np.exp(logits - highest(logits)))


def highest(values: Floats) -> Floats:
    """Over the last axis, which is kept. NumPy reduces a short one very slowly, and most tasks have two classes."""
    top: Floats = (
        np.maximum(values[..., :1], values[..., 1:])
        if values.shape[-1] == 2
        else values.max(axis=-1, keepdims=True)
    )
    return top


def sigmoid(logits: Floats) -> Floats:
    result: Floats = np.exp(-np.logaddexp(0, -logits))
    return result


def normalised(values: Floats) -> Floats:
    """Scaled to sum to one over the last axis."""
    result: Floats = values / np.einsum("...c->...", values)[..., None]
    return result


def log(values: Floats) -> Floats:
    """A logarithm that is finite at zero."""
    result: Floats = np.log(np.maximum(values, TINY))
    return result


def question_shape(labels: int, single: bool) -> tuple[int, int]:
    """(Q, C)."""
    return (1, labels) if single else (labels, 2)


def as_questions(probabilities: Floats, single: bool) -> Floats:
    """(N, L) probabilities as (N, Q, C)."""
    return probabilities[:, None, :] if single else np.stack([1 - probabilities, probabilities], axis=-1)


def as_answers(ticks: Ints, single: bool) -> Ints:
    """(N, L) ticks as (N, Q) answers."""
    return np.where((ticks == 1).any(axis=1), ticks.argmax(axis=1), -1)[:, None] if single else ticks


def as_ticks(answers: Ints, labels: int, single: bool) -> Bools:
    """(N, Q) answers as (N, L) booleans."""
    present: Bools = answers == (np.arange(labels) if single else 1)
    return present


def answered(answers: Ints) -> Bools:
    """(N,): whether each row of answers has any."""
    return np.asarray((answers >= 0).any(axis=1))


def one_hot(answers: Ints, classes: int) -> Bools:
    """(..., Q) answers as (..., Q, C); a question that was not asked is all False."""
    hot: Bools = answers[..., None] == np.arange(classes)
    return hot


def patient_weights(patients: Ints) -> Floats:
    """Weights that sum to one within each patient, so that their total counts patients."""
    _, inverse, counts = np.unique(patients, return_inverse=True, return_counts=True)
    weights: Floats = 1 / counts[inverse]
    return weights
