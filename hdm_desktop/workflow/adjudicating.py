"""Cases that reading has not settled, and references entered by hand."""

import uuid
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from hdm_desktop.decide.arrays import Ints, answered
from hdm_desktop.domain import ranks
from hdm_desktop.domain.advice import Decision
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Answer, ImageFile, Origin, Outcome
from hdm_desktop.store import answers, worklist
from hdm_desktop.workflow import audit, changes, conflicts, packing, reading, upkeep
from hdm_desktop.workflow.advising import advice_for
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State

MOST_LISTED = 5000


@dataclass(frozen=True)
class Side:
    """A read or reference in a dispute. It `votes` if it is a read that counts. Retired labels are named as such."""

    who: str
    answer: Answer
    remark: str
    votes: bool


@dataclass(frozen=True)
class Dispute:
    """The reads side by side, and the readers whom greedy selection would keep.

    An audit case shows its unaided reads and nothing that comes from the model. `best_guess` is what
    the program would answer, and `reason` why it has not. `earlier` answers were once settled.
    """

    key: int
    name: str
    images: tuple[ImageFile, ...]
    audit: bool
    reads: tuple[Side, ...]
    kept: tuple[str, ...] | None
    reference: Answer | None
    best_guess: Decision | None = None
    reason: str = ""
    other_finding: str = ""
    confirmed: bool = False  # the reference is
    earlier: tuple[changes.Change, ...] = ()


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
        if conflict := ledger.cases[0].conflict:
            reads = _both_sides(ledger)
        else:
            reads = _reads(ledger, ledger.unaided if is_audit and len(ledger.unaided) else ledger.latest)
        kept = None if is_audit or conflict else _kept(ledger)
        earlier = () if is_audit else tuple(changes.load(tx, keys=[key]))
        other = ledger.other_findings.get(0, "")
        reference = (
            Answer(project.names(ledger.references[0] == 1), other=other)
            if answered(ledger.truth)[0]
            else None
        )
        advice = next(advice_for(ledger))
    return Dispute(
        key=key,
        name=ledger.cases[0].name,
        images=reading.case_images(project, key),
        audit=is_audit,
        reads=tuple(reads),
        kept=kept,
        reference=reference,
        best_guess=None if is_audit else advice.decision,
        reason=advice.route.reason,
        other_finding=other,
        confirmed=ledger.origins[0] == Origin.CONFIRMED,
        earlier=earlier,
    )


def other_finding(project: Project, key: int) -> str:
    with project.reading() as tx:
        return Ledger(State(project, tx), [key]).other_findings.get(0, "")


def _reads(ledger: Ledger, places: Ints) -> list[Side]:
    sides = []
    for at, read in zip(places.tolist(), reading.signed_reads(ledger, places), strict=True):
        set_aside = bool(ledger.set_aside[at])
        remark = "set aside" if set_aside else "aided" if read.aided else "unaided"
        if ledger.cases[0].conflict:  # one reader may have two
            remark = (
                f"{ledger.reads[at].origin}\n{datetime.fromisoformat(read.at).astimezone():%Y-%m-%d %H:%M}"
            )
        answer = replace(read.answer, labels=_labels(ledger, ledger.reads[at].present))
        sides.append(Side(read.reader, answer, remark, votes=not set_aside))
    return sides


def _both_sides(ledger: Ledger) -> list[Side]:
    """Every current read and reference, and where each came from."""
    tx = ledger.state.tx
    current = {
        read.key for reads in answers.lineages(tx, ledger.only).values() for read in ranks.current(reads)
    }
    sides = _reads(ledger, np.flatnonzero([read.key in current for read in ledger.reads]))
    for row in answers.load_references(tx, ledger.only):
        if row.origin not in ranks.RESTATED:
            outcome = Outcome.ANSWERED if row.asked else Outcome.UNREADABLE
            answer = Answer(_labels(ledger, row.present), outcome, other=row.other or "")
            sides.append(Side("Reference", answer, row.origin, votes=False))
    return sides


def _labels(ledger: Ledger, present: str) -> tuple[str, ...]:
    project, keys = ledger.state.project, ledger.state.project.stored_keys(present)
    retired = [f"{name} (retired)" for key, name in ledger.state.retired_labels.items() if key in keys]
    return (*project.names(project.unpack([present])[0]), *retired)


def _kept(ledger: Ledger) -> tuple[str, ...]:
    """Those kept on every label on which the readers differ."""
    state = ledger.state
    heeded = ledger.heeded_votes
    votes = heeded[answered(heeded.answers)]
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
    project.need_home()
    packing.check(project, answer)
    packed = packing.pack(project, answer)
    new = answers.NewReference(
        uuid.uuid4().hex, key, packed["asked"], packed["present"], origin, other=packed["other"]
    )
    with project.writing() as tx:
        for row in answers.load_references(tx, [key]):
            outranks = ranks.RANKS[row.origin] > ranks.RANKS[origin]
            if outranks and (conflicts.contradicts(project, new, row) or not new.asked):
                raise HdmError(
                    "This case has a reference confirmed by CT or pathology, which says otherwise. Only another "
                    "confirmed answer (--confirmed) can replace it."
                )
        with upkeep.changing(project, tx, [key]) as after:
            me = after.state.me
            # Their own reads are not scored against their own verdict.
            if origin is Origin.ADJUDICATED and me:
                own = [read.key for read in answers.load_reads(tx, [key]) if read.reader == me.key]
                new = replace(new, rests_on=own)
            audit.add_references(after.state, [new])
        upkeep.refit_if_due(project, tx)
