"""Choosing models, and scoring cases with them."""

from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.progress import Progress, quietly
from hdm_desktop.domain.records import ImageFile, Model, ModelKind
from hdm_desktop.domain.words import count
from hdm_desktop.models import catalogue
from hdm_desktop.models.messages import Describe, Score
from hdm_desktop.models.worker import Worker as Worker
from hdm_desktop.store import cases, outputs, settings
from hdm_desktop.workflow import upkeep
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State

PRESETS = catalogue.PRESETS
_REQUEST = 1024


@dataclass(frozen=True)
class Models:
    scorer: Model | None
    guide: Model | None
    guide_warning: str
    cases: int
    scored: int
    waiting: int


@dataclass
class Scoring:
    scored: int = 0
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"Scored {count(self.scored, 'case')}" + (
            f"; {len(self.notes):,} failed." if self.notes else "."
        )


def choose_model(project: Project, spec: str, guidance: bool = False) -> Model:
    """Make a preset, Hugging Face id or folder the active model, downloading its weights if need be."""
    model = catalogue.fetch(spec)
    if (model.kind is ModelKind.VLM) != guidance:
        remedy = "it cannot write guidance" if guidance else "choose it for guidance (--guidance) instead"
        raise HdmError(f"{model.source} is a {model.kind}: {remedy}.")
    with project.writing() as tx:
        settings.save(tx, **{"guide" if guidance else "scorer": outputs.ensure_model(tx, model)})
        settings.record(tx, project.actor, "choose model", **vars(model))
        if not guidance:
            upkeep.rebuild(project, tx)
    return model


def models(project: Project) -> Models:
    with project.reading() as tx:
        state = State(project, tx)
        scorer, guide = state.model("scorer"), state.model("guide")
        scored = len(outputs.scored_cases(tx, state.settings["scorer"])) if scorer else 0
        warning = catalogue.warning(guide) if guide else ""
        return Models(scorer, guide, warning, len(cases.all_keys(tx)), scored, len(_unscored(state)))


def describe_device(worker: Worker) -> str:
    (description,) = worker.ask(Describe())
    return str(description)


def score(project: Project, worker: Worker, progress: Progress = quietly) -> Scoring:
    """Run the active model on the cases that lack its output. Each batch is kept, so a stopped run resumes."""
    with project.reading() as tx:
        state = State(project, tx)
        if (model := state.model("scorer")) is None:
            raise HdmError("No model has been chosen. Choose one with: hdm model PROJECT dinov2-small")
        key, waiting = state.settings["scorer"], _unscored(state)
    result, total = Scoring(), len(waiting)
    while waiting:
        progress("Scoring", total - len(waiting), total)
        request = Score(catalogue.locate(model), dict(islice(waiting.items(), _REQUEST)))
        with closing(worker.ask(request)) as replies:
            for reply in replies:
                with project.writing() as tx, upkeep.changing(project, tx, list(reply.outputs)):
                    outputs.save_scores(tx, key, reply.outputs)
                result.scored += len(reply.outputs)
                result.notes += [
                    f"Not scored: {waiting[case].path}: {why}." for case, why in reply.failures.items()
                ]
                for case in (*reply.outputs, *reply.failures):
                    del waiting[case]
                progress("Scoring", total - len(waiting), total)
                if worker.wanted:
                    break
    return result


def _unscored(state: State) -> dict[int, ImageFile]:
    model = state.model("scorer")
    if model is None or model.kind is ModelKind.TABLE:
        return {}
    done = outputs.scored_cases(state.tx, state.settings["scorer"])
    return {row.case: row.file for row in cases.load_images(state.tx) if row.scored and row.case not in done}
