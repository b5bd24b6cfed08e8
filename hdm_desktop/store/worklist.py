"""The worklist's one query."""

from typing import NamedTuple

import sqlalchemy as sa

from hdm_desktop.store.database import Tx
from hdm_desktop.store.schema import cases, reads, routes


class ListedRow(NamedTuple):
    key: int
    name: str
    audit_rank: int | None
    for_everyone: bool
    pinned: int | None
    action: str
    unread_action: str
    reader: int | None
    signed: bool


def load(tx: Tx, reader: int | None) -> list[ListedRow]:
    """Every case by name, with whether `reader` has signed it."""
    signed = cases.c.key.in_(sa.select(reads.c.case).where(reads.c.reader == reader))
    statement = (
        sa.select(*cases.c[ListedRow._fields[:5]], *routes.c[ListedRow._fields[5:8]], signed)
        .join(routes, routes.c.case == cases.c.key)
        .order_by(cases.c.folded)
    )
    return list(map(ListedRow._make, tx.execute(statement).all()))
