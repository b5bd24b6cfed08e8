"""Tables of scores, which count as a model."""

import hashlib
from collections.abc import Sequence

import numpy as np

from hdm_desktop.decide.arrays import Floats
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.layout import Layout, Scale
from hdm_desktop.domain.records import Model, ModelKind
from hdm_desktop.exchange import tables
from hdm_desktop.store import outputs, settings
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow.admitting import Admission, refuse_two_answers
from hdm_desktop.workflow.import_plan import Imported
from hdm_desktop.workflow.importing_answers import Save
from hdm_desktop.workflow.matching import Candidate
from hdm_desktop.workflow.project import Project

ROUNDING = 1e-4
LAST_BITS = 3e-7  # of a float32, which dividing a percentage by 100 may change
MIN_TELLING = 20  # fewer logits than this may all lie between 0 and 1 by chance


def plan_scores(
    project: Project,
    tx: Tx,
    parsed: Sequence[tables.Scores],
    admission: Admission,
    result: Imported,
    layout: Layout,
) -> Save:
    """The tables together become the active model.

    They are more output of the active table's model instead, so that its calibration holds, where they
    repeat some of its scores exactly and contradict none, or where the user says so with `extend`.
    """
    active: int = settings.load(tx).get("scorer", 0)
    from_table = active and outputs.load_model(tx, active).kind is ModelKind.TABLE
    comparable = active if from_table and outputs.model_columns(tx, active) == list(project.label_keys) else 0
    active_logits = bool(comparable) and outputs.gives_logits(tx, comparable)
    scale = layout.scale or (Scale.LOGITS if layout.extend and active_logits else _scale(parsed))
    vectors: dict[Candidate, Floats] = {}
    for table, meant in zip(parsed, admission.cases, strict=True):
        scores = _on_scale(table, scale)
        refuse_two_answers(table, meant, [row.tobytes() for row in scores])
        for row, case in enumerate(meant):
            if (vectors.setdefault(case, scores[row]) != scores[row]).any():
                raise table.sheet.error(row, "case", "another of these tables gives this case other scores")
    old = dict(zip(*outputs.load_scores(tx, comparable, admission.keys), strict=True)) if comparable else {}
    repeated = [case for case in vectors if case.key in old]
    was, now = [old[case.key or 0] for case in repeated], [vectors[case] for case in repeated]
    agrees = bool(comparable) and np.allclose(was, now, rtol=LAST_BITS, atol=0)
    if layout.extend and not agrees:
        raise HdmError(
            "These scores do not extend the active model: it is no such table, or they contradict it."
        )
    extends = agrees and bool(old or layout.extend)
    rescales = extends and scale is Scale.LOGITS and not active_logits
    if rescales and outputs.count_scored(tx, comparable) * len(project.label_keys) >= MIN_TELLING:
        raise HdmError(
            "These scores are logits, and the active model's lie from 0 to 1. They cannot be mixed."
        )
    result.known = len(old) if extends else 0
    result.added = len(vectors) - result.known
    if all(np.isin(table.scores, (0, 1)).all() for table in parsed):
        result.notes.append("Every score is 0 or 1. If these are people's answers, import them as such.")
    if active and not extends:
        result.notes.append(
            "These scores take the place of the active model's, and need a calibration of their own."
        )

    def save() -> None:
        by_key = {case.key or 0: vector for case, vector in vectors.items()}
        model = comparable if extends else _new_model(project, tx, parsed[0].sheet.name, by_key)
        if scale is Scale.LOGITS:
            outputs.mark_logits(tx, model)
        outputs.save_scores(tx, model, by_key)
        settings.save(tx, scorer=model)

    return save


def _new_model(project: Project, tx: Tx, name: str, vectors: dict[int, Floats]) -> int:
    digest = hashlib.sha256(repr(project.label_keys).encode())
    for key in sorted(vectors):
        digest.update(b"%d " % key + vectors[key].tobytes())
    model = Model(ModelKind.TABLE, name, digest.hexdigest()[:40], "as imported")
    return outputs.ensure_model(tx, model, project.label_keys)


def _scale(parsed: Sequence[tables.Scores]) -> Scale:
    """One for all the tables. Scores above 1 with none below 0 could be percentages, counts or logits."""
    scores = np.concatenate([table.scores for table in parsed])
    if scores.min() < -ROUNDING:
        for table in parsed:
            if table.scores.size >= MIN_TELLING and table.scores.min() >= 0 and table.scores.max() <= 1:
                raise HdmError(
                    f"{table.sheet.name} has scores from 0 to 1, and another of these tables has logits."
                )
        return Scale.LOGITS
    for table in parsed:
        if table.scores.max() > 1 + ROUNDING:
            raise HdmError(
                f"{table.sheet.name} has scores up to {table.scores.max():g} and none below 0. Say whether they are "
                'in percent or are logits, under "Scores are" or with --scale percent or --scale logits.'
            )
    return Scale.PROBABILITY


def _on_scale(table: tables.Scores, scale: Scale) -> Floats:
    if scale is Scale.LOGITS:
        return table.scores
    scores = table.scores / 100 if scale is Scale.PERCENT and not table.in_percent else table.scores
    outside = ((scores < -ROUNDING) | (scores > 1 + ROUNDING)).any(axis=1)
    if outside.any():
        span = "0 to 100" if scale is Scale.PERCENT else "0 to 1"
        raise table.sheet.error(int(outside.argmax()), "case", f"a score in this row lies outside {span}")
    return scores.clip(0, 1)
