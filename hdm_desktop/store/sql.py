"""What the query modules share."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from importlib import import_module
from typing import Any

import sqlalchemy as sa

from hdm_desktop.store.database import Tx

Keys = Sequence[int] | None
"""Some cases, or None for all."""


def among(column: sa.ColumnElement[Any], keys: Keys) -> sa.ColumnElement[bool]:
    if keys is None:
        return sa.true()
    if len(keys) == 1:  # the common case, and much cheaper to build
        return column == int(keys[0])
    if len(keys) > 1 and max(keys) - min(keys) < len(set(keys)):  # an unbroken run
        return column.between(int(min(keys)), int(max(keys)))
    # Written into the statement, since the number of parameters is limited.
    return column.in_(sa.bindparam(None, [int(key) for key in keys], expanding=True, literal_execute=True))


def add(tx: Tx, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        tx.execute(table.insert(), rows)


def put(tx: Tx, table: sa.Table, rows: Sequence[Mapping[str, Any]], *, replace: bool = True) -> None:
    """Insert rows. One whose primary key is taken replaces the old row, or is dropped."""
    if rows:
        tx.execute(_upsert(tx.dialect.name, table, replace), rows)


def insert(dialect: str, table: sa.Table) -> Any:
    """Both dialects spell ON CONFLICT alike, but each has its own class for it."""
    return import_module(f"sqlalchemy.dialects.{dialect}").insert(table)


@cache
def _upsert(dialect: str, table: sa.Table, replace: bool) -> Any:
    statement = insert(dialect, table)
    rest = {column.name: statement.excluded[column.name] for column in table.c if not column.primary_key}
    if replace and rest:
        return statement.on_conflict_do_update(index_elements=table.primary_key, set_=rest)
    return statement.on_conflict_do_nothing()


def update(tx: Tx, table: sa.Table, column: str, values: Mapping[int, Any]) -> None:
    """Set one column, by key."""
    if values:
        statement = table.update().where(table.c.key == sa.bindparam("row"))
        tx.execute(statement, [{"row": key, column: value} for key, value in values.items()])


def now(moment: datetime | None = None) -> str:
    """For people to read. Clocks never decide anything."""
    return (moment or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="milliseconds")


def pack(label_keys: Iterable[int]) -> str:
    return ",".join(map(str, sorted(label_keys)))


def unpack(text: str) -> list[int]:
    return [int(key) for key in text.split(",") if key]
