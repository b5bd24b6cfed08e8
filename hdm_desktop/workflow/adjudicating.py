"""Cases that reading has not settled, and references entered by hand."""

import uuid
from collections import Counter
from dataclasses import dataclass

from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Answer, ImageFile, Origin, Outcome
from hdm_desktop.store import answers, worklist
from hdm_desktop.workflow import audit, reading, upkeep
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State


@dataclass(frozen=True)
class Backlog:
    """How many cases have each action, and the key and name of those to adjudicate, audit cases first."""

    actions: Counter[str]
    disputes: list[tuple[int, str]]


@dataclass(frozen=True)
class Dispute:
    """The reads side by side. The model has no say here, so that audit cases stay independent of it."""

    key: int
    name: str
    images: tuple[ImageFile, ...]
    audit: bool
    reads: tuple[reading.SignedRead, ...]


def backlog(project: Project) -> Backlog:
    with project.reading() as tx:
        rows = worklist.load(tx, None)
    open_ = sorted(
        (r for r in rows if r.action == Action.ADJUDICATE), key=lambda r: (r.audit_rank is None, r.audit_rank)
    )
    return Backlog(Counter(row.action for row in rows), [(row.key, row.name) for row in open_])


def open_dispute(project: Project, key: int) -> Dispute:
    """Whoever has seen colleagues' answers can no longer read the case unaided."""
    reading.note_shown(project, key)
    with project.reading() as tx:
        ledger = Ledger(State(project, tx), [key])
        is_audit = bool(ledger.audit[0])
        unaided = ledger.counted[~ledger.history.aided[ledger.counted]]
        reads = reading.signed_reads(ledger, unaided if is_audit and len(unaided) else None)
    return Dispute(key, ledger.cases[0].name, reading.case_images(project, key), is_audit, tuple(reads))


def set_reference(project: Project, key: int, answer: Answer, origin: Origin = Origin.ADJUDICATED) -> None:
    """Settle a case. An unreadable one gets a reference that says nothing of any label."""
    if answer.outcome is Outcome.UNSURE:
        raise HdmError('A reference cannot be "unsure".')
    asked, present = reading.packed_answer(project, answer)
    with project.writing() as tx, upkeep.changing(project, tx, [key]) as state:
        # The adjudicator's own reads are not scored against their own verdict.
        own = [read.key for read in answers.load_reads(tx, [key]) if state.me and read.reader == state.me.key]
        rests_on = own if origin is Origin.ADJUDICATED else []
        audit.add_references(
            state, [answers.NewReference(uuid.uuid4().hex, key, asked, present, origin, rests_on)]
        )
