"""What is computed from the rest: fits, profile counts, routes and drift checks."""

import io
import uuid
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from hdm_desktop.domain.advice import Action
from hdm_desktop.store import sql
from hdm_desktop.store.database import Tx
from hdm_desktop.store.schema import checks, decisions, fits, profiles, routes

Arrays = Mapping[str, NDArray[Any]]


class RouteRow(NamedTuple):
    """`unread_action` is the action as if nobody had read the case, so it gives no colleague's answer away."""

    case: int
    action: str
    unread_action: str
    reader: int | None
    further_reads: int


class DecisionRow(NamedTuple):
    case: int
    decision: str | None
    probability: float | None
    other: str = ""


class CheckRow(NamedTuple):
    case: int
    flagged: str
    bound: float


def fit_version(tx: Tx, name: str) -> str | None:
    found: str | None = tx.scalar(sa.select(fits.c.version).filter_by(name=name))
    return found


def load_fit(tx: Tx, name: str) -> tuple[dict[str, Any], Arrays]:
    facts, arrays = tx.execute(sa.select(fits.c.facts, fits.c.arrays).filter_by(name=name)).one()
    return facts, dict(np.load(io.BytesIO(arrays), allow_pickle=False))


def save_fit(tx: Tx, name: str, facts: Mapping[str, Any], arrays: Arrays) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    row = {"name": name, "version": uuid.uuid4().hex, "facts": facts, "arrays": buffer.getvalue()}
    sql.put(tx, fits, [row])


def drop_fit(tx: Tx, name: str) -> None:
    tx.execute(fits.delete().filter_by(name=name))


def load_profiles(tx: Tx) -> dict[int, NDArray[np.float64]]:
    """Flat counts by reader."""
    found = tx.execute(sa.select(profiles.c.reader, profiles.c.counts))
    return {reader: np.frombuffer(counts, "<f8") for reader, counts in found}


def count_reads(tx: Tx) -> dict[int, tuple[int, int]]:
    """For each reader who has read, the number of cases, and how many of those with advice."""
    found = tx.execute(sa.select(*profiles.c["reader", "cases", "aided"]).where(profiles.c.cases > 0))
    return {reader: (cases, aided) for reader, cases, aided in found}


def save_profiles(tx: Tx, readers: Sequence[int], counts: NDArray[Any], reads: NDArray[Any]) -> None:
    """Each reader has a row of `counts`, and in `reads` the two numbers of `count_reads`."""
    rows = [
        {"reader": reader, "counts": own.astype("<f8").tobytes(), "cases": cases, "aided": aided}
        for reader, own, (cases, aided) in zip(readers, counts, reads.tolist(), strict=True)
    ]
    sql.put(tx, profiles, rows)


def load_routes(tx: Tx, keys: sql.Keys = None) -> list[RouteRow]:
    statement = sa.select(*routes.c[RouteRow._fields]).where(sql.among(routes.c.case, keys))
    return list(map(RouteRow._make, tx.execute(statement.order_by(routes.c.case)).all()))


def save_routes(tx: Tx, rows: Sequence[RouteRow], decided: Sequence[DecisionRow]) -> None:
    """Most are as they were, and reading is much quicker than writing."""
    keys = [row.case for row in rows]
    for table, new in ((routes, rows), (decisions, decided)):
        old = set(map(tuple, tx.execute(sa.select(table).where(sql.among(table.c.case, keys))).all()))
        sql.put(tx, table, [row._asdict() for row in new if row not in old])


def open_cases(tx: Tx) -> list[int]:
    return list(tx.scalars(sa.select(routes.c.case).where(routes.c.action != Action.SETTLED)))


def count_unanswered(tx: Tx) -> int:
    """Cases that are settled with no answer."""
    settled = routes.join(decisions, decisions.c.case == routes.c.case)
    statement = sa.select(sa.func.count()).select_from(settled).where(routes.c.action == Action.SETTLED)
    return tx.scalar(statement.where(decisions.c.decision.is_(None))) or 0


def take_out_of_queue(tx: Tx, case: int, reader: int) -> None:
    tx.execute(routes.update().filter_by(case=case, reader=reader).values(reader=None))


def queue_lengths(tx: Tx, leaving_out: sql.Keys = ()) -> dict[int, int]:
    """How many cases are in each reader's queue."""
    queued = (
        sa.select(routes.c.reader, sa.func.count())
        .where(routes.c.reader.is_not(None))
        .group_by(routes.c.reader)
    )
    # Two counts, since the first then needs only the index.
    whole, part = (
        dict(tx.execute(s).all()) for s in (queued, queued.where(sql.among(routes.c.case, leaving_out)))
    )
    return {reader: length - part.get(reader, 0) for reader, length in whole.items()}


def spending(tx: Tx) -> tuple[int, int]:
    """The reads beyond each routed case's first, and the number of cases."""
    spent, cases = tx.execute(
        sa.select(sa.func.sum(routes.c.further_reads), sa.func.count()).select_from(routes)
    ).one()
    return spent or 0, cases


def load_checks(tx: Tx) -> dict[int, CheckRow]:
    return {row.case: CheckRow._make(row) for row in tx.execute(sa.select(checks))}


def add_checks(tx: Tx, rows: Sequence[CheckRow]) -> None:
    sql.put(tx, checks, [row._asdict() for row in rows], replace=False)


def clear_checks(tx: Tx) -> None:
    tx.execute(checks.delete())
