"""Signing a read, and keeping an unsigned one."""

import uuid

from hdm_desktop.decide.routing import LIKELY
from hdm_desktop.domain.advice import Advice
from hdm_desktop.domain.records import Answer, Outcome
from hdm_desktop.store import answers, drafts
from hdm_desktop.workflow import packing, team, upkeep
from hdm_desktop.workflow.advising import advice_for
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.reading import CaseView


def to_acknowledge(project: Project, view: CaseView, answer: Answer) -> list[str]:
    """Critical labels that the model holds likely and a person with no second reader has left out."""
    if not (view.alone and view.advice and view.advice.flagged and answer.outcome is Outcome.ANSWERED):
        return []
    return [c for c in project.task.critical if view.advice.scores[c] >= LIKELY and c not in answer.labels]


def keep_draft(project: Project, key: int, answer: Answer | None) -> None:
    """Keep what the actor has ticked so far, or with None drop it."""
    with project.writing() as tx:
        drafts.save(
            tx, key, team.known_actor(project, tx).key, packing.pack(project, answer) if answer else None
        )


def sign(
    project: Project, key: int, answer: Answer, seen: Advice | None = None, acknowledged: bool = False
) -> Advice:
    """Store the actor's read, with the advice that was `seen`, and return the case's new advice.

    The read is on disk when this returns. Signing a case again amends it, and keeps the earlier read.
    """
    packing.check(project, answer)
    with project.writing() as tx:
        me = team.join(project, tx)
        with upkeep.changing(project, tx, [key]) as after:
            if seen and seen.scores:
                answers.note_shown(tx, [key], me.key)
            shown_at = answers.shown_at(tx, key, me.key)
            again = any(read.reader == me.key for read in answers.load_reads(tx, [key]))
            read = answers.NewRead(
                id=uuid.uuid4().hex,
                case=key,
                reader=me.key,
                aided=shown_at is not None,
                origin="signed",
                acknowledged=acknowledged or (again and shown_at is not None),
                advice=seen.as_json() if seen and shown_at else None,
                advice_shown_at=shown_at,
                **packing.pack(project, answer),
            )
            answers.add_reads(tx, [read], project.actor)
            drafts.save(tx, key, me.key, None)
        return next(advice_for(after))
