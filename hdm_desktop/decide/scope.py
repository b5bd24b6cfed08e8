"""Whether an image is like the calibration cases: a conformal test on embedding distance."""

from dataclasses import dataclass

import numpy as np

from hdm_desktop.decide.arrays import TINY, Bools, Floats, Ints, patient_weights
from hdm_desktop.decide.sets import risk_threshold

NEIGHBOURS = 5
WITHHELD = 0.02
MOST_EXAMPLES = 2000


@dataclass(frozen=True, eq=False)
class Scope:
    """`examples` are (n, D) unit vectors. Past `limit` an image gets no set."""

    examples: Floats
    limit: float

    def covers(self, embeddings: Floats) -> Bools:
        return _distance(_unit(embeddings), self.examples) <= self.limit


def fit_scope(fitting: Floats, held_out: Floats, patients: Ints) -> Scope:
    """Set the limit so that, on average over patients, at most `WITHHELD` of like images exceed it.

    With too few patients for that, the limit is the farthest held-out case, which withholds 1 in n + 1.
    """
    examples = _unit(fitting[:: -(-len(fitting) // MOST_EXAMPLES)])
    distances, weights = _distance(_unit(held_out), examples), patient_weights(patients)
    limit = -risk_threshold(-distances, weights, round(weights.sum()), WITHHELD)
    return Scope(examples, min(limit, float(distances.max())) + 1e-6)


def _unit(vectors: Floats) -> Floats:
    unit: Floats = (vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + TINY)).astype(np.float32)
    return unit


def _distance(vectors: Floats, examples: Floats) -> Floats:
    """Mean cosine distance to the nearest examples."""
    k = min(NEIGHBOURS, len(examples))
    blocks = np.array_split(vectors, len(vectors) // 4096 + 1)
    return np.concatenate([1 - np.partition(b @ examples.T, -k, axis=1)[:, -k:].mean(axis=1) for b in blocks])
