"""Guidance: arguments for and against labels, streamed as they are written and then kept."""

import re
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

from hdm_desktop.domain.advice import Advice
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Guidance
from hdm_desktop.exchange.prompt_file import fill
from hdm_desktop.models.messages import Write
from hdm_desktop.models.worker import Worker
from hdm_desktop.store import cases, outputs
from hdm_desktop.workflow import modelling, reading, team
from hdm_desktop.workflow.advising import advice_for
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State

TOP_RANKED = 3
Drafts = Generator[Guidance, None, None]
_SENTENCES = re.compile(r".*[.!?](?=\s|$)", re.DOTALL)


def labels_to_argue(advice: Advice) -> tuple[str, ...]:
    """The set or, where there is none, the labels that the model ranks highest."""
    return tuple(advice.scores)[:TOP_RANKED] if advice.flagged is None else advice.flagged


def guide(project: Project, worker: Worker, key: int, labels: Sequence[str]) -> Drafts:
    """Each label's text as it grows; the last for a label is final. Closing the generator stops the model."""
    task, prompts = project.task, modelling.prompts(project)
    templates = [fill(side, task.subject, "{label}") for side in (prompts.in_favour, prompts.against)]
    asked = "\n".join([*templates, str(prompts.most_tokens)])
    modelling.pin_revisions(project)
    wanted = {label: project.label_key(label) for label in map(task.label, labels)}
    with project.reading() as tx:
        state, images = State(project, tx), cases.load_images(tx, [key])
        if (model := state.model("guide")) is None:
            raise HdmError(
                "No guidance model has been chosen. Choose one on the Models page or with hdm model."
            )
        if not images:
            raise HdmError("This case has no image to argue from.")
        model_key, flags = (
            state.settings["guide"],
            outputs.load_objections(tx, key, state.me.key) if state.me else set(),
        )
        stored = {label: outputs.load_guidance(tx, key, wanted[label], model_key, asked) for label in wanted}
    for label, kept in stored.items():
        if kept:
            wrong = tuple(
                side
                for side, text in zip(("for", "against"), kept, strict=False)
                if (wanted[label], side, text) in flags
            )
            yield Guidance(label, *kept, wrong)
    if not (missing := [label for label, kept in stored.items() if not kept]):
        return
    questions = tuple(fill(template, task.subject, label) for label in missing for template in templates)
    drafts: list[Guidance] = []
    with closing(worker.ask(Write(model, images[0].file, questions, prompts.most_tokens))) as replies:
        for reply in replies:
            sides, tokens = (
                [text.strip() for text in reply.texts],
                map(sum, zip(reply.tokens[::2], reply.tokens[1::2], strict=True)),
            )
            earlier, drafts = drafts, list(map(Guidance, missing, sides[::2], sides[1::2], tokens))
            yield from [d for d in drafts if d not in earlier] or drafts[:1]  # each reply is a chance to stop
    final = [
        replace(d, in_favour=whole_sentences(d.in_favour), against=whole_sentences(d.against)) for d in drafts
    ]
    with project.adding() as tx:
        # A study's frontal view may have come in while the model wrote about another.
        same_image = [row.file.sha256 for row in cases.load_images(tx, [key])][:1] == [images[0].file.sha256]
        for text in final if same_image else ():
            outputs.save_guidance(tx, key, wanted[text.label], model_key, asked, text)
    yield from final


def guide_reader(project: Project, worker: Worker, key: int, labels: Sequence[str]) -> Drafts:
    """`guide` for the actor's own screen."""
    reading.reveal(project, key)
    yield from guide(project, worker, key, labels)


def prepare(project: Project, worker: Worker, key: int) -> Generator[None, None, None]:
    """Write and keep a coming case's guidance, showing none of it. It yields wherever it can be stopped."""
    with project.reading() as tx:
        ledger = Ledger(State(project, tx), [key])
        labels = labels_to_argue(next(advice_for(ledger))) if ledger.cases[0].view is not None else ()
    if labels:
        with closing(guide(project, worker, key, labels)) as drafts:
            yield from (None for _ in drafts)


def flag_wrong(project: Project, key: int, label: str, side: str, argument: str, wrong: bool) -> None:
    """Record, or take back, the actor's word that an argument is wrong."""
    with project.adding() as tx:
        which = {"case": key, "label": project.label_key(label), "reader": team.known_actor(project, tx).key}
        outputs.set_objection(tx, wrong, side=side, argument=argument, **which)


def whole_sentences(text: str) -> str:
    """Drop a last sentence that was cut off. If it is the only one, mark the cut."""
    match = _SENTENCES.match(text)
    return match[0] if match else text and f"{text}\N{HORIZONTAL ELLIPSIS}"
