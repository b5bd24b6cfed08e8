"""A store in an SQLite file."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.store import backups, pending
from hdm_desktop.store.database import Database, Tx, migrate

WAIT_SECONDS = 120
_DAMAGED = "the file is damaged. Restore a backup."
_READ_ONLY = "the folder is read-only, or is not there. A project needs a folder that you can write to."
_CAUSES = {
    "FULL": "the disk is full. Make room and try again.",
    "IOERR": "the disk failed, or is full.",
    "BUSY": "another program has been writing to it for too long. Try again.",
    "READONLY": _READ_ONLY,
    "CANTOPEN": _READ_ONLY,
    "CORRUPT": _DAMAGED,
    "NOTADB": _DAMAGED,
}


class LocalDatabase(Database):
    def __init__(self, file: Path) -> None:
        options = {"timeout": WAIT_SECONDS, "isolation_level": None}
        super().__init__(
            sa.URL.create("sqlite", database=str(file)), file.resolve().parent, connect_args=options
        )
        sa.event.listen(self._engine, "connect", _configure)
        self._file = file
        self.bring_up_to_date()

    def reading(self) -> AbstractContextManager[Tx]:
        return self._transaction("BEGIN")

    @contextmanager
    def writing(self, hurried: bool = False) -> Iterator[Tx]:
        with self.adding() as tx:
            yield pending.left_out(tx)

    def adding(self) -> AbstractContextManager[Tx]:
        return self._transaction("BEGIN IMMEDIATE")

    def _migrate(self, found: str | None) -> None:
        if found:
            backups.make(self._file, "before-migration")
        with self.adding() as tx:
            migrate(tx)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Tx]:
        try:
            with self._engine.begin() as tx:
                tx.exec_driver_sql(begin)
                yield tx
        except sa.exc.DatabaseError as error:
            if not (name := getattr(error.orig, "sqlite_errorname", "")):
                raise  # another store's, met while this one was open
            cause = _CAUSES.get(name.split("_")[1], f"{error.orig}.")
            raise HdmError(
                f"Nothing was saved to {self._file}: {cause}"
                if "IMMEDIATE" in begin
                else f"{self._file} cannot be read: {cause}"
            ) from error


def _configure(connection: Any, _record: Any) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "cache_size = -32000"):
        connection.execute(f"PRAGMA {pragma}")
