"""A store in an SQLite file."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from hdm_desktop import disk
from hdm_desktop.domain.damage import Damaged
from hdm_desktop.domain.errors import HdmError, TaskChanged
from hdm_desktop.store import backups, pending, sqlite_files
from hdm_desktop.store.database import Database, Tx, migrate

_READ_ONLY = "the folder is read-only, or is not there. A project needs a folder that you can write to."
_CAUSES = {
    "FULL": "the disk is full. Make room and try again.",
    "IOERR": "the disk failed, or is full.",
    "BUSY": "another program has been writing to it for too long. Try again.",
    "READONLY": _READ_ONLY,
    "CANTOPEN": _READ_ONLY,
}
_DAMAGE = ("CORRUPT", "NOTADB")
_PRAGMAS = (
    "journal_mode = WAL",
    *sqlite_files.DURABLE,
    "foreign_keys = ON",
    "secure_delete = ON",  # so that salvaging a damaged file cannot find what was deleted
    "cache_size = -32000",
)


class LocalDatabase(Database):
    """It makes the file if there is none. A project's own store is a `ProjectStore`."""

    def __init__(self, file: Path) -> None:
        options = {"timeout": sqlite_files.WAIT_SECONDS, "isolation_level": None}
        self._file = file.absolute()
        super().__init__(
            sa.URL.create("sqlite", database=str(self._file)), file.resolve().parent, connect_args=options
        )
        sa.event.listen(self._engine, "connect", _configure)
        if not file.exists():
            file.touch(disk.PRIVATE_FILE)  # SQLite gives the log the same permissions
        try:
            self.bring_up_to_date()
        except BaseException:
            self.close()
            raise

    def reading(self) -> AbstractContextManager[Tx]:
        return self._transaction(writes=False)

    @contextmanager
    def writing(self, hurried: bool = False) -> Iterator[Tx]:
        with self.adding() as tx:
            yield pending.left_out(tx)

    def adding(self) -> AbstractContextManager[Tx]:
        return self._transaction(writes=True)

    def _migrate(self, found: str | None) -> None:
        with self.adding() as tx:
            migrate(tx)

    def _check_file(self) -> None:
        """Raise if the file must no longer be used."""

    @contextmanager
    def _transaction(self, writes: bool) -> Iterator[Tx]:
        self._check_file()
        try:
            with self._engine.connect() as tx:
                with tx.begin():
                    tx.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
                    if writes:
                        self._check_file()  # again, since it may have waited long for its turn
                    yield tx
                if writes or sqlite_files.awaits_checkpoint(self._file):
                    driver = tx.connection.driver_connection
                    assert isinstance(driver, sqlite3.Connection)
                    sqlite_files.checkpoint(driver, self._file)
        except sa.exc.DatabaseError as error:
            if not isinstance(error.orig, sqlite3.Error):
                raise  # another store's, met while this one was open
            failure = f"Nothing was saved to {self._file}" if writes else f"{self._file} cannot be read"
            if str(error.orig).startswith("Could not decode"):  # Python's own message, which quotes the text
                raise Damaged(self._file.parent, f"{failure}: a text in it is garbled.") from None
            if not (name := getattr(error.orig, "sqlite_errorname", "")):
                raise
            kind = name.split("_")[1]
            if kind in _DAMAGE:
                raise Damaged(self._file.parent, f"{failure}: the file is damaged.") from error
            raise HdmError(f"{failure}: {_CAUSES.get(kind, f'{error.orig}.')}") from error


class ProjectStore(LocalDatabase):
    """The store of a project that exists. It is never made anew, and is out of use once `successor` exists."""

    def __init__(self, file: Path, successor: Path) -> None:
        if file.exists() and not os.access(file, os.R_OK):
            raise HdmError(
                f"{file} is private to another user. To share a project, its owner moves it to a server: hdm move."
            )
        backups.make_private(file)
        if cause := sqlite_files.absence(file):
            raise unusable(file, cause)
        self._successor = successor.absolute()
        self._opened = file.stat()
        super().__init__(file)

    def _migrate(self, found: str | None) -> None:
        if not found:
            raise unusable(self._file, "it holds no project")
        backups.make(self._file, "before-migration")
        super()._migrate(found)

    def _check_file(self) -> None:
        """SQLite would go on writing to a file that has been deleted or replaced, where nobody would look."""
        with suppress(FileNotFoundError):
            now = self._file.stat()
            if now.st_size and os.path.samestat(now, self._opened) and not self._successor.exists():
                return
        raise TaskChanged(
            "The project's store has been moved or replaced since it was opened. Open it again."
        )


def unusable(store: Path, cause: str) -> Damaged:
    return Damaged(store.parent, f"The store {store} is damaged: {cause}.")


def _configure(connection: Any, _record: Any) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
