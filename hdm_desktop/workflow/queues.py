"""A reader's worklist."""

from dataclasses import dataclass
from enum import StrEnum

from hdm_desktop.domain.advice import Action
from hdm_desktop.store import pairs, worklist
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State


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
