"""Choosing models and their prompts."""

import hashlib
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Model, ModelKind
from hdm_desktop.domain.words import listing
from hdm_desktop.exchange import prompt_file
from hdm_desktop.hooks.parts import BUILT_IN, Question
from hdm_desktop.models import catalogue
from hdm_desktop.models.messages import Describe, Find
from hdm_desktop.models.worker import Worker as Worker
from hdm_desktop.store import cases, outputs, settings
from hdm_desktop.workflow import upkeep
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State

copy_into = catalogue.copy_into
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
    """Make a preset, Hugging Face id, folder or plugin's model the active model, downloading its weights if need be."""
    project.need_lead()
    if bits not in ((0, 4, 8) if guidance else (0,)):
        raise HdmError("Only a guidance model can be quantised, to 4 or 8 bits.")
    model = replace(_find(spec, guidance), bits=bits)
    if (model.kind is ModelKind.VLM) != guidance:
        remedy = "it cannot write guidance" if guidance else "choose it for guidance (--guidance) instead"
        raise HdmError(f"{model.source} is a {model.kind}: {remedy}.")
    pin_revisions(project)
    _activate(project, model if guidance else _for_task(project, model).model)
    return model


def active_scorer(project: Project) -> tuple[int, Question | None]:
    """The active model's key, and what to run for it; nothing for a table.

    A model that is asked about other labels or with other prompts than before becomes a new one here.
    """
    pin_revisions(project)
    with project.reading() as tx:
        state = State(project, tx)
        if (model := state.model("scorer")) is None:
            raise HdmError("No model has been chosen. Choose one with: hdm model PROJECT dinov2-small")
    if model.kind is ModelKind.TABLE:
        return state.settings["scorer"], None
    question = _for_task(project, model)
    return state.settings["scorer"] if question.model == model else _activate(
        project, question.model
    ), question


def pin_revisions(project: Project) -> None:
    """Tie each model whose revision only samples its folder to all of that folder, keeping its outputs.

    On a server this waits for a lead.
    """
    if not project.lead:
        return
    with project.reading() as tx:
        stored = outputs.load_models(tx)
    for key, model in stored.items():
        if model.kind is ModelKind.TABLE:
            continue
        revision = catalogue.full_revision(model)
        if revision != model.revision:
            with project.writing() as tx:
                outputs.set_revision(tx, key, revision)


def models(project: Project) -> Models:
    with project.reading() as tx:
        state = State(project, tx)
        scorer, guide = state.model("scorer"), state.model("guide")
        scored = outputs.count_scored(tx, state.settings["scorer"]) if scorer else 0
        warning = catalogue.warning(guide) if guide else ""
        return Models(scorer, guide, warning, len(cases.all_keys(tx)), scored, outputs.count_objections(tx))


def choices(guidance: bool) -> dict[str, str]:
    """What can be chosen by name, and a few words on each."""
    from hdm_desktop.hooks.registry import plugins

    offered = plugins().writers if guidance else plugins().scorers
    others = {name: part.about for name, part in offered.items() if name != BUILT_IN}
    return {p.source: p.about for p in catalogue.PRESETS.values() if p.guidance == guidance} | others


def suggestion(project: Project) -> tuple[str, str] | None:
    """The name of a model that suits a project with none, and a few words on it."""
    with project.reading() as tx:
        if settings.load(tx).get("scorer") or project.package_of or project.synthetic or not project.lead:
            return None
    from hdm_desktop.hooks.registry import plugins

    suited = (s for s in plugins().scorers.values() if s.suits and s.suits in project.task.subject.lower())
    return next(((scorer.name, scorer.about) for scorer in suited), None)


def describe_device(worker: Worker) -> str:
    (description,) = worker.ask(Describe())
    return str(description)


def prompt_text(project: Project) -> str:
    """On a server they are in the store, since every computer must ask its models the same."""
    with project.reading() as tx:
        return (
            str(settings.load(tx)["prompts"]) if project.shared else prompt_file.prompt_text(project.folder)
        )


def prompts(project: Project) -> prompt_file.Prompts:
    return prompt_file.parse_prompts(prompt_text(project))


def save_prompts(project: Project, text: str) -> None:
    prompt_file.parse_prompts(text)
    if project.shared:
        with project.writing() as tx:
            settings.save(tx, prompts=text)
    else:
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


def _find(spec: str, guidance: bool) -> Model:
    """Another's plugin looks in a worker of its own, since it may need torch, and may crash."""
    from hdm_desktop.hooks import registry  # looking for plugins takes a while

    offered = registry.plugins().writers if guidance else registry.plugins().scorers
    name, source = (spec, "") if spec in offered else registry.split(spec)
    if name == BUILT_IN:
        if not ("/" in spec or spec.lower() in catalogue.PRESETS or Path(spec).is_dir()):
            known = listing(
                [
                    *(n for n, p in catalogue.PRESETS.items() if p.guidance == guidance),
                    *offered.keys() - {BUILT_IN},
                ],
                "or",
                30,
            )
            raise HdmError(
                f'"{spec}" is not a folder, a Hugging Face id, {known}.{registry.safe_mode_note()}'
            )
        return offered[name].find(source)
    with closing(Worker(may_download=True)) as worker:
        (model,) = worker.ask(Find(name, source, guidance))
    if not isinstance(model, Model) or model.kind in (ModelKind.TABLE, ModelKind.ZERO_SHOT):
        raise HdmError(f"The plugin {name} must describe a classifier, an encoder or a VLM, as a Model.")
    return replace(model, source=f"{name}:{model.source}", classes=tuple(model.classes))


def _for_task(project: Project, model: Model) -> Question:
    """What the model is asked is part of its preprocessing, and so of its identity."""
    task = project.task
    if model.kind is ModelKind.ENCODER:
        return Question(model, task.single)
    if model.kind is ModelKind.ZERO_SHOT:
        texts = prompts(project)
        labels, absent = (
            tuple(prompt_file.fill(t, task.subject, label) for label in task.labels)
            for t in (texts.present, texts.absent)
        )
        negatives = () if task.single else absent
    else:
        own = model.classes or [*catalogue.read_config(catalogue.locate(model)).get("id2label", {}).values()]
        labels, negatives = task.among(own), ()
        # A plugin's model is made for no one task, so it may lack some findings.
        if not (any if model.classes and not task.single else all)(labels):
            missing = [label for label, known in zip(task.labels, labels, strict=True) if not known]
            raise HdmError(
                f"{model.source} has no class for {listing(missing)}. It has {listing(own, most=8)}."
            )
    asked = hashlib.sha256(repr((labels, negatives)).encode()).hexdigest()[:16]
    model = replace(model, preprocessing=model.preprocessing.partition(_ASKED)[0] + _ASKED + asked)
    return Question(model, task.single, labels, negatives)
