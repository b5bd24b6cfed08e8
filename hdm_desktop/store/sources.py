"""The paths by which tables know a case: where its images were imported from, or where tables await one."""

from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from hdm_desktop.store import sql
from hdm_desktop.store.database import Tx
from hdm_desktop.store.schema import sources


class SourceRow(NamedTuple):
    """An `awaited` path is what a table gave for a case that had no image."""

    case: int
    path: str
    awaited: bool


def load(tx: Tx, keys: sql.Keys = None) -> list[SourceRow]:
    statement = sa.select(sources).where(sql.among(sources.c.case, keys))
    return list(map(SourceRow._make, tx.execute(statement).all()))


def add(tx: Tx, rows: Iterable[SourceRow]) -> None:
    sql.put(tx, sources, [row._asdict() for row in rows], replace=False)
