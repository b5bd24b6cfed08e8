"""Copying a whole store, keys and all, between SQLite and PostgreSQL."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from hdm_desktop.domain.progress import Progress
from hdm_desktop.store import sql
from hdm_desktop.store.database import Tx
from hdm_desktop.store.schema import metadata

BATCH = 5000


def copy_all(source: Tx, target: Tx, progress: Progress) -> None:
    """`target` is empty."""
    tables = [table for table in metadata.sorted_tables if table.name not in ("leases", "pulse")]
    done, total = (
        0,
        sum(source.scalar(sa.select(sa.func.count()).select_from(table)) or 0 for table in tables),
    )
    for table in tables:
        for rows in source.execute(sa.select(table).execution_options(yield_per=BATCH)).partitions():
            progress("Copying rows", done, total)
            if target.dialect.name == "postgresql":
                _stream(target, table, rows)
            else:
                sql.add(target, table, [row._asdict() for row in rows])
            done += len(rows)
        if target.dialect.name == "postgresql" and "key" in table.c:
            sequence = sa.func.pg_get_serial_sequence(table.name, "key")
            target.execute(sa.select(sa.func.setval(sequence, sa.func.max(table.c.key))))


def _stream(target: Tx, table: sa.Table, rows: Iterable[Sequence[Any]]) -> None:
    """COPY, which is many times as fast as INSERT."""
    names, driver = ", ".join(f'"{column.name}"' for column in table.c), target.connection.driver_connection
    documents = [(at, c.nullable) for at, c in enumerate(table.c) if isinstance(c.type, sa.JSON)]
    assert driver
    with driver.cursor().copy(f"COPY {table.name} ({names}) FROM STDIN") as copy:
        for row in map(list, rows):
            for at, nullable in documents:
                row[at] = None if nullable and row[at] is None else json.dumps(row[at])
            copy.write_row(row)
