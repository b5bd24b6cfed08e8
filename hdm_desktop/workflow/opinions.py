"""What the active model says of some cases, and where it may not be relied on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hdm_desktop.decide.arrays import Bools, Floats, as_questions
from hdm_desktop.decide.calibration import unit_scores
from hdm_desktop.domain.records import LATERAL_VIEWS, ModelKind
from hdm_desktop.domain.words import listing
from hdm_desktop.store import outputs
from hdm_desktop.store.cases import CaseRow
from hdm_desktop.workflow.state import State

CHUNK = 4096
NO_MODEL = "No model has been chosen."
UNSCORED = "The model has not scored this case."
UNCALIBRATED = "The model is not calibrated yet."
WITHDRAWN = "The guarantee is withdrawn, because the imported references are unlike the other cases."
UNLIKE = "This image is unlike those that the model was calibrated on."


@dataclass(frozen=True, eq=False)
class Opinions:
    """(N, L) arrays. Where `caveats` gives a reason there is no set, and `scores` is raw or nan."""

    scores: Floats
    flagged: Bools
    not_ruled_out: Bools
    caveats: list[str]
    single: bool
    unknown: tuple[str, ...]  # the labels for which the model has no score of its own

    @property
    def has_set(self) -> Bools:
        return np.array([not caveat for caveat in self.caveats], bool)

    @property
    def beliefs(self) -> Floats:
        """(N, Q, C) p(x) or, before calibration, the raw scores."""
        return as_questions(self.scores, self.single)

    @property
    def model(self) -> Floats:
        """(N, Q, C) p(x), nan where there is no set."""
        return as_questions(np.where(self.has_set[:, None], self.scores, np.nan), self.single)


def load(state: State, cases: Sequence[CaseRow]) -> Opinions:
    task, fit, model = state.project.task, state.fit, state.model("scorer")
    shape = len(cases), len(task.labels)
    caveats = [UNSCORED if model else NO_MODEL] * len(cases)
    known = task.among(model.classes) if model and model.classes else task.labels
    unknown = tuple(label for label, own in zip(task.labels, known, strict=True) if not own)
    found = Opinions(
        np.full(shape, np.nan), np.zeros(shape, bool), np.zeros(shape, bool), caveats, task.single, unknown
    )
    keys = [case.key for case in cases]
    bounded = bool(model) and fit is None and not outputs.gives_logits(state.tx, state.settings["scorer"])
    for start in range(0, len(keys) if model else 0, CHUNK):
        scored, vectors = load_outputs(state, keys[start : start + CHUNK])
        rows = np.searchsorted(keys, scored)
        if not scored:
            continue
        if fit is None:
            if model and model.kind is not ModelKind.ENCODER:
                raw = vectors[:, : len(task.labels)]
                found.scores[rows] = unit_scores(raw, task.single, bounded)
            stale = f"The calibration is out of date: the {listing(state.stale)} changed."
            lacking = f" It does not score {listing(unknown)}." * bool(unknown)
            for row in rows:
                caveats[row] = (
                    WITHDRAWN if state.withdrawn else stale if state.stale else UNCALIBRATED
                ) + lacking
            continue
        prediction = fit.calibration.predict(task, vectors)
        seen = fit.provenance.body_parts, fit.provenance.laterals
        for row, in_scope in zip(rows, prediction.in_scope, strict=True):
            caveats[row] = header_caveat(cases[row], *seen) or ("" if in_scope else UNLIKE)
        sound = np.array([not caveats[row] for row in rows])
        found.scores[rows[sound]] = prediction.probabilities[sound]
        found.flagged[rows[sound]] = prediction.flagged[sound]
        found.not_ruled_out[rows[sound]] = prediction.not_ruled_out[sound]
    return found


def load_outputs(state: State, keys: Sequence[int] | None) -> tuple[list[int], Floats]:
    """The active model's outputs. Scores come in the task's order, or not at all if a label has none."""
    key = state.settings["scorer"]
    aliases = state.project.label_aliases
    columns = [aliases.get(label, label) for label in outputs.model_columns(state.tx, key) or ()]
    if columns and not set(state.project.label_keys) <= set(columns):
        return [], np.zeros((0, 0))
    scored, vectors = outputs.load_scores(state.tx, key, keys)
    if columns and scored:
        order = [columns.index(label) for label in state.project.label_keys]
        vectors = vectors[:, [*order, *range(len(columns), vectors.shape[1])]]
    return scored, vectors


def body_part(case: CaseRow) -> str:
    return "CHEST" if case.body_part == "THORAX" else case.body_part or ""


def header_caveat(case: CaseRow, body_parts: list[str], laterals: bool) -> str:
    """Why the header puts a case outside what was seen in calibration, if it does."""
    if case.view in LATERAL_VIEWS and not laterals:
        return "This is a lateral view, and the model was not calibrated on those."
    if body_part(case) and body_parts and body_part(case) not in body_parts:
        return "The header names a body part that the model was not calibrated on."
    return ""
