"""Whether the imported references stand for the project's other cases."""

from typing import Any

import numpy as np

from hdm_desktop.decide import sampling
from hdm_desktop.domain.draws import sets_thresholds
from hdm_desktop.domain.records import ModelKind, Origin
from hdm_desktop.store import answers, cases, outputs
from hdm_desktop.workflow import opinions, patients
from hdm_desktop.workflow.state import REFERENCE_CHECK, State

MAX_COMPARED = 4000  # on each side


def check_references(state: State) -> dict[str, Any]:
    """What the setting `REFERENCE_CHECK` should be: the verdict, and what it was reached on.

    It is first reached at calibration. "Unlike" stands until the model, references or scored cases change.
    """
    tx, last = state.tx, dict(state.settings.get(REFERENCE_CHECK, {}))
    model, fit = state.model("scorer"), state.last_fit
    imported = answers.last_reference(tx, Origin.IMPORTED)
    relied_on = fit and fit.provenance.on_imported and not fit.provenance.carried_from
    if not (model and imported and (relied_on or state.references_unlike)):
        return last
    basis = [state.settings["scorer"], imported, outputs.count_scored(tx, state.settings["scorer"])]
    needs_head = model.kind is ModelKind.ENCODER
    if (state.references_unlike and last["basis"] == basis) or (needs_head and (state.stale or not fit)):
        return last
    return {"unlike": _unlike(state, needs_head), "basis": basis}


def _unlike(state: State, needs_head: bool) -> bool:
    tx, task, fit = state.tx, state.project.task, state.last_fit
    scored = outputs.scored_cases(tx, state.settings["scorer"])
    rows = [case for case in cases.load(tx) if case.key in scored]
    if fit:  # these get no set in any event
        seen = fit.provenance.body_parts, fit.provenance.laterals
        rows = [case for case in rows if not opinions.header_caveat(case, *seen)]
    referenced = answers.cases_with_imported_reference(tx, None)
    unit = dict(zip((case.key for case in rows), patients.units(tx, rows), strict=True))
    if needs_head:  # it is surer of the patients that it was fitted on
        rows = [case for case in rows if sets_thresholds(task.seed, unit[case.key])]
    rows.sort(key=lambda case: case.draw)
    sides = ([case.key for case in rows if (case.key in referenced) == side] for side in (True, False))
    keys, vectors = opinions.load_outputs(state, [key for side in sides for key in side[:MAX_COMPARED]])
    if not keys:
        return False
    if needs_head:
        assert fit
        vectors = fit.calibration.predict(task, vectors).probabilities
    numbers = np.unique([unit[key] for key in keys], return_inverse=True)[1]
    return sampling.unlike(vectors[:, : len(task.labels)], np.isin(keys, list(referenced)), numbers)
