"""Settled answers that a case no longer has."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from hdm_desktop.domain.advice import Action
from hdm_desktop.store import sql
from hdm_desktop.store.database import Tx
from hdm_desktop.store.schema import cases, changes, decisions, routes


class ChangeRow(NamedTuple):
    """`decision` and `other` are what had been settled. `reason` is that of the route that took its place."""

    case: int
    decision: str
    other: str
    reason: str


def settled(tx: Tx, keys: sql.Keys) -> dict[int, tuple[str, str]]:
    """The stored labels and other finding of those of these cases that are settled with an answer."""
    statement = (
        sa.select(*decisions.c["case", "decision", "other"])
        .join(routes, routes.c.case == decisions.c.case)
        .where(routes.c.action == Action.SETTLED, decisions.c.decision.is_not(None))
        .where(sql.among(decisions.c.case, keys))
    )
    return {case: (decision, other) for case, decision, other in tx.execute(statement).all()}


def add(tx: Tx, rows: Sequence[ChangeRow]) -> None:
    stamp = {"at": sql.now()}
    sql.add(tx, changes, [row._asdict() | stamp for row in rows])


def last(tx: Tx) -> int:
    return tx.scalar(sa.select(sa.func.max(changes.c.key))) or 0


def load(tx: Tx, after: int = 0, keys: sql.Keys = None) -> Sequence[Any]:
    """The changes with a key above `after`, oldest first, each with its case's name."""
    statement = sa.select(changes, cases.c.name).join(cases, cases.c.key == changes.c.case)
    statement = statement.where(changes.c.key > after, sql.among(changes.c.case, keys))
    return tx.execute(statement.order_by(changes.c.key)).all()
