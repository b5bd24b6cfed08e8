"""Choosing models and their prompts."""

import hashlib
from dataclasses import dataclass, replace

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Model, ModelKind
from hdm_desktop.domain.words import fold_label, listing
from hdm_desktop.exchange import prompt_file
from hdm_desktop.models import catalogue
from hdm_desktop.models.messages import Describe, Scorer
from hdm_desktop.models.worker import Worker as Worker
from hdm_desktop.store import cases, outputs, settings
from hdm_desktop.workflow import upkeep
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State

PRESETS = catalogue.PRESETS
_ASKED = "; asked "


@dataclass(frozen=True)
class Models:
    scorer: Model | None
    guide: Model | None
    guide_warning: str
    cases: int
    scored: int
    objections: int


def choose_model(project: Project, spec: str, guidance: bool = False, bits: int = 0) -> Model:
    """Make a preset, Hugging Face id or folder the active model, downloading its weights if need be."""
    if bits not in ((0, 4, 8) if guidance else (0,)):
        raise HdmError("Only a guidance model can be quantised, to 4 or 8 bits.")
    model = replace(catalogue.fetch(spec), bits=bits)
    if (model.kind is ModelKind.VLM) != guidance:
        remedy = "it cannot write guidance" if guidance else "choose it for guidance (--guidance) instead"
        raise HdmError(f"{model.source} is a {model.kind}: {remedy}.")
    _activate(project, model if guidance else _for_task(project, model)[0])
    return model


def active_scorer(project: Project) -> tuple[int, Scorer | None]:
    """The active model's key, and what to run for it; nothing for a table.

    A model that is asked about other labels or with other prompts than before becomes a new one here.
    """
    with project.reading() as tx:
        state = State(project, tx)
        if (model := state.model("scorer")) is None:
            raise HdmError("No model has been chosen. Choose one with: hdm model PROJECT dinov2-small")
    if model.kind is ModelKind.TABLE:
        return state.settings["scorer"], None
    current, scorer = _for_task(project, model)
    return state.settings["scorer"] if current == model else _activate(project, current), scorer


def models(project: Project) -> Models:
    with project.reading() as tx:
        state = State(project, tx)
        scorer, guide = state.model("scorer"), state.model("guide")
        scored = outputs.count_scored(tx, state.settings["scorer"]) if scorer else 0
        warning = catalogue.warning(guide) if guide else ""
        return Models(scorer, guide, warning, len(cases.all_keys(tx)), scored, outputs.count_objections(tx))


def describe_device(worker: Worker) -> str:
    (description,) = worker.ask(Describe())
    return str(description)


def prompt_text(project: Project) -> str:
    return prompt_file.prompt_text(project.folder)


def prompts(project: Project) -> prompt_file.Prompts:
    return prompt_file.parse_prompts(prompt_text(project))


def save_prompts(project: Project, text: str) -> None:
    prompt_file.parse_prompts(text)
    (project.folder / prompt_file.NAME).write_text(text, "utf-8")


def _activate(project: Project, model: Model) -> int:
    per_label = model.kind in (ModelKind.ZERO_SHOT, ModelKind.CLASSIFIER)
    with project.writing() as tx:
        key = outputs.ensure_model(tx, model, project.label_keys if per_label else None)
        settings.save(tx, **{"guide" if model.kind is ModelKind.VLM else "scorer": key})
        settings.record(tx, project.actor, "choose model", **vars(model))
        if model.kind is not ModelKind.VLM:
            upkeep.rebuild(project, tx)
    return key


def _for_task(project: Project, model: Model) -> tuple[Model, Scorer]:
    """What the model is asked is part of its preprocessing, and so of its identity."""
    task, scorer = project.task, Scorer(catalogue.locate(model), model.kind)
    if model.kind is ModelKind.ENCODER:
        return model, scorer
    if model.kind is ModelKind.ZERO_SHOT:
        texts = prompts(project)
        present, absent = (
            tuple(prompt_file.fill(t, task.subject, label) for label in task.labels)
            for t in (texts.present, texts.absent)
        )
        scorer = replace(scorer, single=task.single, labels=present, negatives=() if task.single else absent)
    else:
        own = {
            fold_label(name): name
            for name in catalogue.read_config(scorer.folder).get("id2label", {}).values()
        }
        if missing := [label for label in task.labels if fold_label(label) not in own]:
            raise HdmError(
                f"{model.source} has no class for {listing(missing)}. It has {listing(list(own.values()), most=8)}."
            )
        scorer = replace(
            scorer, single=task.single, labels=tuple(own[fold_label(label)] for label in task.labels)
        )
    asked = hashlib.sha256(repr((scorer.labels, scorer.negatives)).encode()).hexdigest()[:16]
    return replace(model, preprocessing=model.preprocessing.partition(_ASKED)[0] + _ASKED + asked), scorer
