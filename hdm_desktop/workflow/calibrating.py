"""Calibrating a project, or carrying a calibration over from another."""

from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from hdm_desktop.decide import drift
from hdm_desktop.decide.arrays import Bools, answered, as_questions
from hdm_desktop.decide.calibration import Calibration, Sample
from hdm_desktop.decide.calibration import calibrate as fit_calibration
from hdm_desktop.decide.deferral import train_on_simulated_readers
from hdm_desktop.decide.fusion import Fusion, fit_weights
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.progress import Progress, quietly
from hdm_desktop.domain.records import LATERAL_VIEWS, ModelKind, Origin
from hdm_desktop.domain.task import SetMethod
from hdm_desktop.domain.words import count, fold_label
from hdm_desktop.store import answers, derived, outputs, settings
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow import audit, fits, opening, opinions, upkeep
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State

USUAL = 0.05  # a view or body part rarer than this among the references is out of scope
REFIT_AFTER = 0.02


def calibrate(project: Project, by_hand: bool = True) -> None:
    """Fit the head, thresholds and fusion weights. Done `by_hand`, it also starts the drift watch afresh.

    While the guarantee is withdrawn and audit cases are too few to restore it, there is nothing to do.
    """
    with project.reading() as tx:
        state = State(project, tx)
        if state.withdrawn and audit.missing(Ledger(state)):
            return
        fit = _fit(state)
    with project.writing() as tx:
        _install(project, tx, fit, restart_watch=by_hand or State(project, tx).fit is None)
        withdrawn = State(project, tx).withdrawn
    if withdrawn and fit.provenance.on_imported:  # there may be audit cases enough already
        keep_current(project)


def is_due(project: Project) -> bool:
    """Whether calibrating is possible, and enough has changed to make it worth doing unasked."""
    with project.reading() as tx:
        state = State(project, tx)
        if project.package_of or not state.model("scorer"):
            return False
        last = state.fit.provenance if state.fit else None
        if last and (
            last.carried_from
            or (last.last_reference, last.scored) == (answers.last_reference(tx), _scored(state))
        ):
            return False
        ledger = Ledger(state)
        usable = usable_cases(ledger)
        if audit.missing(ledger, usable):
            return False
        if last is None:
            return True
        fitting, held, _ = audit.sides(ledger)
        references = int(((fitting | held) & usable).sum())
        changed = max(abs(references - last.references), answers.last_reference(tx) - last.last_reference)
        return changed >= max(1, REFIT_AFTER * last.references)


def keep_current(project: Project, progress: Progress = quietly) -> None:
    """Calibrate if that is due."""
    if project.lead and is_due(project):
        progress("Calibrating", 0, 0)
        calibrate(project, by_hand=False)


def still_needed(ledger: Ledger, unblocked: bool = False) -> int:
    """About how many more scored cases need a reference before the project can be calibrated."""
    return audit.missing(ledger, usable_cases(ledger) if ledger.state.model("scorer") else None, unblocked)


def carry_over(project: Project, folder: Path) -> None:
    """Take another project's model and calibration. They are "not checked here" until audits bear them out."""
    with closing(opening.open_project(folder)) as other, other.reading() as tx:
        source = State(other, tx)
        fit, model = source.fit, source.model("scorer")
    if fit is None or model is None:
        raise HdmError(f"{other.folder} has no current calibration.")
    ours = project.task
    if len({(task.kind, *map(fold_label, task.labels)) for task in (ours, other.task)}) > 1:
        raise HdmError("The two projects must have the same labels in the same order.")
    with project.writing() as tx:
        state = State(project, tx)
        if model.kind is not ModelKind.TABLE:
            settings.save(
                tx,
                scorer=outputs.ensure_model(
                    tx, model, None if model.kind is ModelKind.ENCODER else project.label_keys
                ),
            )
        elif not (active := state.model("scorer")) or active.kind is not ModelKind.TABLE:
            raise HdmError(
                "That calibration is for a table of scores. Import the same model's scores here first."
            )
        held = fit.calibration.held_out
        calibration = replace(fit.calibration, thresholds=held.thresholds(ours, ours.alpha))
        patients = _promised_patients(project, calibration)
        provenance = replace(
            fit.provenance,
            made_for=State(project, tx).wanted,
            patients=patients,
            bound=drift.miss_bound(patients, ours.alpha),
            carried_from=other.task.name,
        )
        _install(project, tx, fits.Fit(calibration, Fusion(), fit.rejector, provenance), restart_watch=True)


def _install(project: Project, tx: Tx, fit: fits.Fit, restart_watch: bool) -> None:
    fits.save_fit(tx, fit)
    if restart_watch:
        derived.clear_checks(tx)
    settings.record(tx, project.actor, "calibrate", references=fit.provenance.references)
    upkeep.rebuild(project, tx)


def _scored(state: State) -> int:
    return outputs.count_scored(state.tx, state.settings["scorer"])


def _usual(ledger: Ledger) -> tuple[list[str], bool]:
    """The body parts that are usual among the references, and whether lateral views are."""
    rows = [case for case, origin in zip(ledger.cases, ledger.origins, strict=True) if origin]
    parts = Counter(opinions.body_part(case) for case in rows if case.body_part)
    laterals = sum(case.view in LATERAL_VIEWS for case in rows)
    return sorted(part for part, n in parts.items() if n >= USUAL * len(rows)), laterals > USUAL * len(rows)


def usable_cases(ledger: Ledger) -> Bools:
    """Cases that the model has scored and whose header is not out of scope."""
    scored, seen = outputs.scored_cases(ledger.state.tx, ledger.state.settings["scorer"]), _usual(ledger)
    return np.array(
        [case.key in scored and not opinions.header_caveat(case, *seen) for case in ledger.cases], bool
    )


def _fit(state: State) -> fits.Fit:
    project, task, ledger = state.project, state.project.task, Ledger(state)
    if (model := state.model("scorer")) is None:
        raise HdmError("There is nothing to calibrate: choose a model or import scores first.")
    usable = usable_cases(ledger)
    if needed := audit.missing(ledger, usable):
        if not audit.missing(ledger):
            raise HdmError("Too few of the cases with a reference have been scored. Score them first.")
        raise HdmError(
            f"Calibration needs references for about {count(needed, 'more patient')}. "
            "Import some, or read the audit cases at the top of the queue."
        )
    fitting, held, patients = audit.sides(ledger)
    rows = np.flatnonzero((fitting | held) & usable)
    scored, vectors = opinions.load_outputs(state, ledger.keys[rows].tolist())
    if not scored:
        raise HdmError(
            "The table of scores lacks a label that was added since. Import scores for every label."
        )
    sample, is_held = Sample(vectors, ledger.references[rows], patients[rows]), held[rows]
    logits = outputs.gives_logits(state.tx, state.settings["scorer"])
    per_label = model.kind is not ModelKind.ENCODER
    calibration = fit_calibration(task, sample[~is_held], sample[is_held], per_label, logits)

    probabilities = np.zeros(ledger.references.shape)
    probabilities[rows[~is_held]] = calibration.fitting.probabilities
    probabilities[rows[is_held]] = calibration.held_out.probabilities
    votes = ledger.unaided_votes
    votes = votes[answered(ledger.independent_truth(votes))].of_cases((fitting | held) & usable)
    model_says, truth = as_questions(probabilities[rows], task.single), ledger.truth[rows]
    weights = fit_weights(model_says, state.team.judge.base_rates, votes, truth, task)
    rejector = train_on_simulated_readers(model_says, truth, state.policy.competence)

    behind = _promised_patients(project, calibration)
    own_reading = any(ledger.origins[row] == Origin.SOLO for row in rows)
    last, bound = answers.last_reference(state.tx), drift.miss_bound(behind, task.alpha)
    provenance = fits.Provenance(
        state.wanted, len(rows), last, _scored(state), behind, bound, own_reading, *_usual(ledger)
    )
    provenance = replace(provenance, on_imported=not state.references_unlike)
    return fits.Fit(calibration, Fusion(weights), rejector, provenance)


def _promised_patients(project: Project, calibration: Calibration) -> int:
    held = calibration.held_out
    if project.task.sets is SetMethod.CONFGUIDE:
        return len(held.patients)
    return len(np.unique(held.patients[held.present.any(axis=1)]))
