"""Signing a read, and keeping an unsigned one."""

import uuid
from contextlib import suppress

from hdm_desktop.decide.routing import LIKELY
from hdm_desktop.domain import ranks
from hdm_desktop.domain.advice import Advice
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Answer, Outcome
from hdm_desktop.store import answers, drafts, leases, pending
from hdm_desktop.workflow import packing, sides, team, upkeep
from hdm_desktop.workflow.advising import advice_for
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import Project, persistently
from hdm_desktop.workflow.reading import CaseView, case_images
from hdm_desktop.workflow.state import State


def to_acknowledge(project: Project, view: CaseView, answer: Answer) -> list[str]:
    """Critical labels that the model holds likely and a person with no second reader has left out."""
    if not (view.alone and view.advice and view.advice.flagged and answer.outcome is Outcome.ANSWERED):
        return []
    return [c for c in project.task.critical if view.advice.scores[c] >= LIKELY and c not in answer.labels]


def keep_draft(project: Project, key: int, answer: Answer | None) -> None:
    """Keep what the actor has ticked so far, or with None drop it."""
    with project.adding() as tx:
        drafts.save(
            tx, key, team.known_actor(project, tx).key, packing.pack(project, answer) if answer else None
        )


def sign(
    project: Project, key: int, answer: Answer, seen: Advice | None = None, acknowledged: bool = False
) -> Advice | None:
    """`store`, then `count`."""
    store(project, key, answer, seen, acknowledged)
    return count(project, key)


def store(
    project: Project,
    key: int,
    answer: Answer,
    seen: Advice | None = None,
    acknowledged: bool = False,
    seconds: float | None = None,
) -> None:
    """The actor's read, with the advice that was `seen`, is on disk when this returns.

    Signing a case again amends it, and keeps the earlier read. `seconds` is how long the image was on screen.
    """
    packing.check(project, answer)
    if answer.sides and answer.boxes:
        sides.check(project.task, case_images(project, key), answer)
    id_ = uuid.uuid4().hex  # so that a read is stored once, even if the server's word of it is lost
    persistently(lambda: _store(project, key, id_, answer, seen, acknowledged, seconds))


def count(project: Project, key: int) -> Advice | None:
    """Take the actor's stored reads into the profiles and routes, and return this case's new advice.

    It never fails, since the reads are safe already. What cannot be done now stays pending.
    """
    with suppress(HdmError), project.counting() as tx:
        after = upkeep.take_in(project, tx, own=True)
        return next(advice_for(after if after and after.only == [key] else Ledger(State(project, tx), [key])))
    with suppress(HdmError), project.reading() as tx:
        return next(advice_for(Ledger(State(project, tx), [key])))
    return None


def _store(
    project: Project,
    key: int,
    id_: str,
    answer: Answer,
    seen: Advice | None,
    acknowledged: bool,
    seconds: float | None,
) -> None:
    with project.adding() as tx:
        me = team.join(project, tx)
        if seen and seen.scores:
            answers.note_shown(tx, [key], me.key)
        shown_at = answers.shown_at(tx, key, me.key)
        again = any(read.reader == me.key for read in answers.load_reads(tx, [key]))
        read = answers.NewRead(
            id=id_,
            case=key,
            reader=me.key,
            aided=shown_at is not None,
            origin=ranks.SIGNED,
            seconds=seconds,
            acknowledged=acknowledged or (again and shown_at is not None),
            advice=seen.as_json() if seen and shown_at else None,
            advice_shown_at=shown_at,
            **packing.pack(project, answer),
        )
        if answers.add_reads(tx, [read], me.name):
            pending.add(tx, key, me.key, id_)
        drafts.save(tx, key, me.key, None)
        if project.shared:
            leases.release(tx, "read", str(me.key), [key])
