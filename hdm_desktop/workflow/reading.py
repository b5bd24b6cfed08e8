"""A reader's day: the worklist, one case as they may see it, and signing."""

import uuid
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from hdm_desktop.decide.arrays import Ints
from hdm_desktop.decide.routing import LIKELY
from hdm_desktop.domain.advice import Action, Advice
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Answer, ImageFile, Outcome
from hdm_desktop.domain.words import listing
from hdm_desktop.models import catalogue
from hdm_desktop.store import answers, cases, pairs, worklist
from hdm_desktop.workflow import opinions, team, upkeep
from hdm_desktop.workflow.advising import advice_for
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State

SIDES = ("left", "right", "both")


class Status(StrEnum):
    """What the worklist says of a case. The first four are all that someone who has not signed it sees."""

    UNREAD = "To read"
    BLIND = "Blind"
    MODEL_SURE = "Model sure"
    MODEL_UNSURE = "Model unsure"
    WAITING = "Needs a read"
    IN_DOUBT = "In doubt"
    SETTLED = "Settled"


_UNSIGNED = {"": Status.UNREAD, Action.CONFIRM: Status.MODEL_SURE, Action.DEFER: Status.MODEL_UNSURE}
_SIGNED: dict[str, Status] = {Action.SETTLED: Status.SETTLED, Action.ADJUDICATE: Status.IN_DOUBT}


@dataclass(frozen=True, slots=True)
class Entry:
    key: int
    name: str
    status: Status
    signed: bool
    queued: bool


@dataclass(frozen=True)
class SignedRead:
    reader: str
    answer: Answer
    aided: bool


@dataclass(frozen=True)
class CaseView:
    """One case as one reader may see it. While it is `blind` there is no advice in here at all."""

    key: int
    name: str
    images: tuple[ImageFile, ...]
    audit: bool
    blind: bool
    alone: bool
    advice: Advice | None
    own: Answer | None
    colleagues: tuple[SignedRead, ...]
    unscored: bool
    guide_note: str | None  # what must be said beside generated text; None with no guidance model


def list_cases(project: Project) -> list[Entry]:
    """Every case: the actor's queue in the order to read it, then the rest by name."""
    with project.reading() as tx:
        state = State(project, tx)
        me, blind_first = state.me, state.settings.get("blind_first")
        rows = worklist.load(tx, me.key if me else None)
        starters = {case for case, _ in pairs.load(tx, "starters", reader=me.key)} if me else set()
        queue = _queue(state, [row for row in rows if not row.signed], starters)
    place, entries = {row.key: at for at, row in enumerate(queue)}, []
    for row in (*queue, *(row for row in rows if row.key not in place)):
        blind = blind_first or row.audit_rank is not None or row.key in starters
        unsigned = Status.BLIND if blind else _UNSIGNED[row.unread_action]
        status = _SIGNED.get(row.action, Status.WAITING) if row.signed else unsigned
        entries.append(Entry(row.key, row.name, status, row.signed, row.key in place))
    return entries


def _queue(state: State, unsigned: list[worklist.ListedRow], starters: set[int]) -> list[worklist.ListedRow]:
    """The starter set, audit cases in the order drawn, then the reader's own cases by name.

    Someone with none of their own helps with the others', so that nobody waits. The order never depends
    on advice, which would give a blind case's away.
    """
    me = state.me
    key = me.key if me else -1
    if me and me.retired:
        return []
    barred = {case for case, _ in pairs.load(state.tx, "passes", reader=key)}
    if state.settings.get("eligibility"):
        barred |= {row.key for row in unsigned} - {
            case for case, _ in pairs.load(state.tx, "eligible", reader=key)
        }
    rows = [row for row in unsigned if row.key not in barred]
    open_ = [row for row in rows if row.action in (Action.CONFIRM, Action.DEFER)]
    own = [row for row in open_ if row.reader == key] or [
        row for row in open_ if row.pinned != row.reader or not row.pinned
    ]
    common = [row for row in rows if row.for_everyone or row.key in starters]
    queue = sorted(
        {*common, *own},
        key=lambda r: (r.key not in starters, r.audit_rank is None, r.audit_rank, r.name.casefold()),
    )
    return queue[: state.room_today(me) if me else None]


def case_images(project: Project, key: int) -> tuple[ImageFile, ...]:
    with project.reading() as tx:
        return tuple(row.file for row in cases.load_images(tx, [key]))


def open_case(project: Project, key: int) -> CaseView:
    """The case for the screen. If that shows advice, the actor's reads of it are aided from now on."""
    with project.reading() as tx:
        state = State(project, tx)
        ledger = Ledger(state, [key])
        reads = signed_reads(ledger)
        own = next((read.answer for read in reads if state.me and read.reader == state.me.name), None)
        colleagues = tuple(read for read in reads if own and state.me and read.reader != state.me.name)
        blind = is_blind(ledger)
        advice = None if blind else next(advice_for(ledger, as_unread=own is None))
        alone = all(reader == state.me for reader in state.readers if reader.active)
        guide, unscored = state.model("guide"), ledger.opinions.caveats[0] == opinions.UNSCORED
        note = f"Generated and unverified. {catalogue.warning(guide)}".strip() if guide else None
        telling = bool(advice and advice.scores) or bool(colleagues) or bool(own and ledger.origins[0])
    if telling:
        note_shown(project, key)
    name, audit = ledger.cases[0].name, bool(ledger.audit[0])
    return CaseView(
        key, name, case_images(project, key), audit, blind, alone, advice, own, colleagues, unscored, note
    )


def is_blind(ledger: Ledger) -> bool:
    """Whether the actor must answer the ledger's one case before seeing any advice on it."""
    me = ledger.state.me
    signed = me and any(read.reader == me.key for read in ledger.reads)
    starter = me and pairs.load(ledger.state.tx, "starters", ledger.only, me.key)
    return not signed and bool(ledger.audit[0] or starter or ledger.state.settings.get("blind_first"))


def reveal(project: Project, key: int) -> None:
    """Call before showing the actor more of a model's output: never on a blind case, and it makes reads aided."""
    with project.reading() as tx:
        if is_blind(Ledger(State(project, tx), [key])):
            raise HdmError("Give your own answer on this case first.")
    note_shown(project, key)


def note_shown(project: Project, key: int) -> None:
    with project.reading() as tx:
        if (me := State(project, tx).me) and answers.shown_at(tx, key, me.key):
            return
    with project.writing() as tx:
        answers.note_shown(tx, [key], team.known_actor(project, tx).key)


def signed_reads(ledger: Ledger, places: Ints | None = None) -> list[SignedRead]:
    """The ledger's reads at these places; by default each reader's current one."""
    state, places, found = ledger.state, ledger.latest if places is None else places, []
    details = answers.read_details(state.tx, [ledger.reads[at].key for at in places])
    for at in places:
        read, labels = details[ledger.reads[at].key], state.project.names(ledger.read_ticks[at] == 1)
        answer = Answer(labels, Outcome(read["outcome"]), read["sides"] or {}, read["other"])
        found.append(SignedRead(state.readers[ledger.history.reader[at]].name, answer, read["aided"]))
    return found


def to_acknowledge(project: Project, view: CaseView, answer: Answer) -> list[str]:
    """Critical labels that the model holds likely and a person with no second reader has left out."""
    if not (view.alone and view.advice and view.advice.flagged and answer.outcome is Outcome.ANSWERED):
        return []
    return [c for c in project.task.critical if view.advice.scores[c] >= LIKELY and c not in answer.labels]


def packed_answer(project: Project, answer: Answer) -> tuple[str, str]:
    """The labels asked and those present, as stored."""
    present = project.mask(answer.labels)
    if answer.outcome is not Outcome.ANSWERED:
        if present.any():
            raise HdmError(f'An answer of "{answer.outcome}" takes no labels.')
        return "", ""
    if project.task.single and present.sum() != 1:
        raise HdmError("This task takes exactly one label.")
    if (project.mask(answer.sides) & ~present).any() or not set(answer.sides.values()) <= set(SIDES):
        raise HdmError(f"A side is {listing(SIDES, 'or')}, and belongs to a label that is ticked.")
    return project.pack(np.ones_like(present)), project.pack(present)


def sign(
    project: Project, key: int, answer: Answer, seen: Advice | None = None, acknowledged: bool = False
) -> Advice:
    """Store the actor's read, with the advice that was `seen`, and return the case's new advice.

    The read is on disk when this returns. Signing a case again amends it, and keeps the earlier read.
    """
    asked, present = packed_answer(project, answer)
    sides = {project.pack(project.mask([label])): side for label, side in answer.sides.items()}
    with project.writing() as tx:
        me = team.join(project, tx)
        with upkeep.changing(project, tx, [key]) as state:
            if seen and seen.scores:
                answers.note_shown(tx, [key], me.key)
            shown_at = answers.shown_at(tx, key, me.key)
            again = any(read.reader == me.key for read in answers.load_reads(tx, [key]))
            read = answers.NewRead(
                id=uuid.uuid4().hex,
                case=key,
                reader=me.key,
                asked=asked,
                present=present,
                aided=shown_at is not None,
                origin="signed",
                outcome=answer.outcome,
                acknowledged=acknowledged or (again and shown_at is not None),
                other=answer.other.strip(),
                sides=sides or None,
                advice=seen.as_json() if seen and shown_at else None,
                advice_shown_at=shown_at,
            )
            answers.add_reads(tx, [read], project.actor)
        return next(advice_for(Ledger(state, [key])))
