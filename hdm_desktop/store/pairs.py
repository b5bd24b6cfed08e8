"""Pairs of case and reader: eligibility, passes, starter sets, work packages and reads set aside."""

from collections.abc import Iterable
from typing import Literal

import sqlalchemy as sa

from hdm_desktop.store import sql
from hdm_desktop.store.database import Tx
from hdm_desktop.store.schema import handouts, metadata, reads

Kind = Literal["eligible", "passes", "starters", "handouts", "set_aside"]


def load(tx: Tx, kind: Kind, keys: sql.Keys = None, reader: int | None = None) -> list[tuple[int, int]]:
    table = metadata.tables[kind]
    statement = sa.select(table).where(
        sql.among(table.c.case, keys), sa.true() if reader is None else table.c.reader == reader
    )
    return [(case, reader) for case, reader in tx.execute(statement).all()]


def add(tx: Tx, kind: Kind, pairs: Iterable[tuple[int, int]]) -> None:
    sql.put(tx, metadata.tables[kind], [{"case": case, "reader": reader} for case, reader in pairs])


def clear(tx: Tx, kind: Kind, **matching: int) -> None:
    tx.execute(metadata.tables[kind].delete().filter_by(**matching))


def outstanding(tx: Tx) -> dict[int, int]:
    """For each reader, how many cases they have offline and have not returned."""
    returned = sa.exists().where(reads.c.case == handouts.c.case, reads.c.reader == handouts.c.reader)
    return dict(
        tx.execute(
            sa.select(handouts.c.reader, sa.func.count()).where(~returned).group_by(handouts.c.reader)
        ).all()
    )
