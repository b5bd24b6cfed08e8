"""The worklist, a page at a time."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.words import fold
from hdm_desktop.domain.worklist import Entry, Listing, Order, Query, Status, Which
from hdm_desktop.store import leases, pending, sql
from hdm_desktop.store.cases import HAS_IMAGE
from hdm_desktop.store.database import Tx
from hdm_desktop.store.schema import cases, eligible, erased, handouts, passes, reads, routes, starters

Condition = sa.ColumnElement[bool]


@dataclass(frozen=True)
class Viewer:
    """Whose list it is. `room` is how many cases their queue may hold today; None for any number."""

    reader: int
    blind_first: bool
    limited: bool
    room: int | None
    alone: bool


def count_cases(tx: Tx, last: dict[str, Any]) -> int:
    """Counting takes a server a while, so it is done only when a case has come or gone since the `last` time."""
    ends = sa.select(sa.func.max(cases.c.key)), sa.select(sa.func.count()).select_from(erased)
    mark = tuple(tx.execute(sa.select(*(end.scalar_subquery() for end in ends))).one())
    if (known := last.get("cases", ((), 0)))[0] != mark:
        known = last["cases"] = mark, tx.scalar(sa.select(sa.func.count()).select_from(cases))
    return int(known[1])


def load(tx: Tx, viewer: Viewer, query: Query, total: int) -> Listing:
    def mine(table: sa.Table) -> Condition:
        return cases.c.key.in_(sa.select(table.c.case).where(table.c.reader == viewer.reader))

    signed, starter, joined = mine(reads), mine(starters), cases.join(routes, routes.c.case == cases.c.key)
    if query.which is Which.QUEUE:  # few rows, so looking each up beats gathering all of the reader's reads
        signed, unread = (
            sa.false(),
            ~sa.exists().where(reads.c.case == cases.c.key, reads.c.reader == viewer.reader),
        )
    status = sa.case(
        (signed & (routes.c.action == Action.SETTLED), Status.SETTLED),
        (signed & (routes.c.action == Action.ADJUDICATE), Status.IN_DOUBT),
        (signed, Status.WAITING),
        (cases.c.audit_rank.is_not(None) | starter | sa.literal(viewer.blind_first), Status.BLIND),
        (routes.c.unread_action == Action.CONFIRM, Status.MODEL_SURE),
        (routes.c.unread_action == Action.DEFER, Status.MODEL_UNSURE),
        else_=Status.UNREAD,
    )
    # The order never depends on advice, which would give a blind case's away.
    in_queue_order = [~starter, cases.c.audit_rank.is_(None), cases.c.audit_rank, cases.c.folded]
    # Calibration waits for an audit case that was left unsure, and a person alone has nobody to pass it to.
    unsure = cases.c.audit_rank.is_not(None) & (routes.c.action == Action.ADJUDICATE) & ~cases.c.conflict
    if viewer.alone:
        in_queue_order.insert(2, unsure)
    wanted: Condition = sa.true()
    if query.which is Which.QUEUE:
        free = unread & HAS_IMAGE & ~mine(passes) & (mine(eligible) if viewer.limited else sa.true())
        busy = cases.c.key.in_(leases.of_others("read", str(viewer.reader))) | cases.c.key.in_(
            pending.CASES_JUST_READ
        )
        free &= cases.c.for_everyone | starter | ~busy
        common = sa.select(cases.c.key).where(cases.c.for_everyone)
        own = sa.select(routes.c.case).where(routes.c.reader == viewer.reader)
        if tx.scalar(sa.select(cases.c.key).where(cases.c.key.in_(own), free).limit(1)):
            wanted = free & cases.c.key.in_(
                sa.union(own, common, sa.select(starters.c.case).filter_by(reader=viewer.reader))
            )
        else:  # someone with no cases of their own helps with the others', so that nobody waits
            reserved = cases.c.key.in_(sa.select(handouts.c.case)) | cases.c.pinned.is_not_distinct_from(
                sa.func.coalesce(routes.c.reader, 0)
            )
            wanted = free & (
                cases.c.for_everyone
                | starter
                | routes.c.action.in_((Action.CONFIRM, Action.DEFER)) & ~reserved
            )
        if viewer.alone:
            audited = sa.select(cases.c.key).select_from(joined).where(unsure, HAS_IMAGE).correlate(None)
            if again := list(tx.scalars(audited)):
                wanted |= sql.among(cases.c.key, again)
        if viewer.room is not None:
            today = (
                sa.select(cases.c.key)
                .select_from(joined)
                .where(wanted)
                .order_by(*in_queue_order)
                .limit(viewer.room)
            )
            wanted = cases.c.key.in_(today.correlate(None))
    elif query.which is not Which.ALL:
        wanted = signed & (routes.c.action == Action.ADJUDICATE) if query.which is Which.IN_DOUBT else signed
    if query.search.strip():
        wanted &= cases.c.folded.contains(fold(query.search), autoescape=True)
    order = {
        Order.QUEUE: in_queue_order if query.which is Which.QUEUE else [cases.c.folded],
        Order.NAME: [cases.c.folded],
        Order.NAME_DOWN: [cases.c.folded.desc()],
        Order.NEWEST: [cases.c.key.desc()],
        Order.STATUS: [status, cases.c.folded],
    }[query.order]
    page = (
        sa.select(cases.c.key, cases.c.name, status, signed)
        .select_from(joined)
        .where(wanted)
        .order_by(*order)
    )
    entries = [
        Entry(key, name, Status(state), bool(read))
        for key, name, state, read in tx.execute(page.limit(query.most)).all()
    ]
    counting = sa.select(sa.func.count()).select_from(joined)
    if len(entries) < query.most:
        return Listing(entries, len(entries), total)
    everything = query.which is Which.ALL and not query.search.strip()
    return Listing(entries, total if everything else tx.scalar(counting.where(wanted)) or 0, total)


def need(tx: Tx, case: int, reader: int) -> tuple[bool, bool]:
    """Whether the case is this reader's whatever others do, and whether it waits for anyone's read."""
    own = [sa.exists().where(table.c.case == case, table.c.reader == reader) for table in (reads, starters)]
    waits = routes.c.action.in_((Action.CONFIRM, Action.DEFER)) & routes.c.case.not_in(
        pending.CASES_JUST_READ
    )
    statement = sa.select(sa.or_(cases.c.for_everyone, *own), waits).join(
        routes, routes.c.case == cases.c.key
    )
    always, waiting = tx.execute(statement.where(cases.c.key == case)).one()
    return bool(always), bool(waiting)


def disputes(tx: Tx, most: int) -> list[tuple[int, str]]:
    """The key and name of each case to adjudicate, audit cases first."""
    statement = (
        sa.select(cases.c.key, cases.c.name)
        .join(routes, routes.c.case == cases.c.key)
        .where(routes.c.action == Action.ADJUDICATE)
    )
    order = cases.c.audit_rank.is_(None), cases.c.audit_rank, cases.c.folded
    return [(key, name) for key, name in tx.execute(statement.order_by(*order).limit(most))]
