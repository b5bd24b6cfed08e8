"""Cases that reading has not settled, and references entered by hand."""

import uuid
from dataclasses import dataclass

import numpy as np

from hdm_desktop.decide.arrays import answered
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Answer, ImageFile, Origin, Outcome, SignedRead
from hdm_desktop.store import answers, worklist
from hdm_desktop.workflow import audit, packing, reading, upkeep
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State

MOST_LISTED = 5000


@dataclass(frozen=True)
class Dispute:
    """The reads side by side, and the readers whom greedy selection would keep.

    An audit case shows its unaided reads and nothing that comes from the model.
    """

    key: int
    name: str
    images: tuple[ImageFile, ...]
    audit: bool
    reads: tuple[SignedRead, ...]
    kept: tuple[str, ...] | None
    reference: Answer | None


def disputes(project: Project) -> list[tuple[int, str]]:
    """The key and name of each case to adjudicate, audit cases first."""
    project.need_lead()
    with project.reading() as tx:
        return worklist.disputes(tx, MOST_LISTED)


def open_dispute(project: Project, key: int) -> Dispute:
    """Whoever has seen colleagues' answers can no longer read the case unaided."""
    reading.note_shown(project, key)
    with project.reading() as tx:
        ledger = Ledger(State(project, tx), [key])
        is_audit = bool(ledger.audit[0]) and ledger.origins[0] is None
        reads = reading.signed_reads(ledger, ledger.unaided if is_audit and len(ledger.unaided) else None)
        if ledger.cases[0].conflict:
            reads = _both_sides(ledger)
        kept = None if is_audit else _kept(ledger)
        reference = Answer(project.names(ledger.references[0] == 1)) if (ledger.truth >= 0).any() else None
    return Dispute(
        key, ledger.cases[0].name, reading.case_images(project, key), is_audit, tuple(reads), kept, reference
    )


def _both_sides(ledger: Ledger) -> list[SignedRead]:
    """Every read that nothing supersedes, and the references likewise."""
    project, tx = ledger.state.project, ledger.state.tx
    current = {
        read.key for reads in answers.lineages(tx, ledger.only).values() for read in answers.current(reads)
    }
    reads = reading.signed_reads(ledger, np.flatnonzero([read.key in current for read in ledger.reads]))
    references = project.ticks(answers.load_references(tx, ledger.only))
    return reads + [SignedRead("Reference", Answer(project.names(ticks == 1)), False) for ticks in references]


def _kept(ledger: Ledger) -> tuple[str, ...]:
    """Those kept on every label on which the readers differ."""
    state, votes = ledger.state, ledger.votes[answered(ledger.votes.answers)]
    kept = state.policy.kept_by_greedy(ledger.opinions.model, ledger.opinions.flagged, votes)
    differ = (votes.answers != votes.answers[:1]).any(axis=0)
    return tuple(
        state.readers[row].name
        for row in votes.reader[kept[:, differ if differ.any() else ~differ].all(axis=1)]
    )


def set_reference(project: Project, key: int, answer: Answer, origin: Origin = Origin.ADJUDICATED) -> None:
    """Settle a case. An unreadable one gets a reference that says nothing of any label."""
    if answer.outcome is Outcome.UNSURE:
        raise HdmError('A reference cannot be "unsure".')
    packing.check(project, answer)
    asked, present = (packing.pack(project, answer)[name] for name in ("asked", "present"))
    with project.writing() as tx, upkeep.changing(project, tx, [key]) as after:
        state = after.state
        # The adjudicator's own reads are not scored against their own verdict.
        own = [read.key for read in answers.load_reads(tx, [key]) if state.me and read.reader == state.me.key]
        rests_on = own if origin is Origin.ADJUDICATED else []
        audit.add_references(
            state, [answers.NewReference(uuid.uuid4().hex, key, asked, present, origin, rests_on)]
        )
