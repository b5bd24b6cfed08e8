"""Guidance: arguments for and against labels, streamed as they are written and then kept."""

import hashlib
import re
import tomllib
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

from hdm_desktop.domain.advice import Advice
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Guidance
from hdm_desktop.models import catalogue
from hdm_desktop.models.messages import Write
from hdm_desktop.models.worker import Worker
from hdm_desktop.resources import RESOURCES
from hdm_desktop.store import cases, outputs
from hdm_desktop.workflow import reading
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State

TOP_RANKED = 3
_SENTENCES = re.compile(r".*[.!?](?=\s|$)", re.DOTALL)


def labels_to_argue(advice: Advice) -> tuple[str, ...]:
    """The set or, where there is none, the labels that the model ranks highest."""
    return tuple(advice.scores)[:TOP_RANKED] if advice.flagged is None else advice.flagged


def guide(
    project: Project, worker: Worker, key: int, labels: Sequence[str]
) -> Generator[Guidance, None, None]:
    """Each label's text as it grows; the last for a label is final. Closing the generator stops the model."""
    task, template = project.task, (RESOURCES / "prompts" / "guidance.toml").read_text("utf-8")
    prompts, version = (
        tomllib.loads(template),
        hashlib.sha256((task.subject + template).encode()).hexdigest()[:16],
    )
    wanted = {label: project.label_keys[task.labels.index(label)] for label in map(task.label, labels)}
    with project.reading() as tx:
        state, images = State(project, tx), cases.load_images(tx, [key])
        if (model := state.model("guide")) is None:
            raise HdmError(
                "No guidance model has been chosen. Choose one on the Models page or with hdm model."
            )
        if not images:
            raise HdmError("This case has no image to argue from.")
        model_key = state.settings["guide"]
        stored = {
            label: outputs.load_guidance(tx, key, wanted[label], model_key, version) for label in wanted
        }
    yield from (Guidance(label, *text) for label, text in stored.items() if text)
    if not (missing := [label for label, text in stored.items() if not text]):
        return
    questions = [
        prompts[side].format(subject=task.subject, label=label)
        for label in missing
        for side in ("for", "against")
    ]
    request = Write(catalogue.locate(model), images[0].file, tuple(questions), prompts["most_tokens"])
    drafts = []
    with closing(worker.ask(request)) as replies:
        for reply in replies:
            drafts = [
                Guidance(
                    label,
                    reply.texts[at].strip(),
                    reply.texts[at + 1].strip(),
                    sum(reply.tokens[at : at + 2]),
                )
                for at, label in zip(range(0, len(questions), 2), missing, strict=True)
            ]
            yield from drafts
    final = [
        replace(d, in_favour=whole_sentences(d.in_favour), against=whole_sentences(d.against)) for d in drafts
    ]
    with project.writing() as tx:
        for text in final:
            outputs.save_guidance(tx, key, wanted[text.label], model_key, version, text)
    yield from final


def guide_reader(
    project: Project, worker: Worker, key: int, labels: Sequence[str]
) -> Generator[Guidance, None, None]:
    """`guide` for the actor's own screen: never on a blind case, and their read is aided from then on."""
    with project.reading() as tx:
        if reading.is_blind(Ledger(State(project, tx), [key])):
            raise HdmError("Give your own answer on this case first.")
    reading.note_shown(project, key)
    yield from guide(project, worker, key, labels)


def whole_sentences(text: str) -> str:
    """Drop a last sentence that was cut off. If it is the only one, mark the cut."""
    match = _SENTENCES.match(text)
    return match[0] if match else text and f"{text}\N{HORIZONTAL ELLIPSIS}"
