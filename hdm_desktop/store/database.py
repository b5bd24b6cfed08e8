"""Opening the store, and its transactions."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.store import backups

FORMAT = "0001"
MIGRATIONS = Path(__file__).with_name("migrations")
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

Tx = sa.Connection


class Database:
    """One project's SQLite file, safe to use from several threads and processes."""

    def __init__(self, file: Path) -> None:
        # Parameters may hold patient identifiers, so they stay out of error messages.
        self._engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(file)),
            connect_args={"timeout": WAIT_SECONDS, "isolation_level": None},
            hide_parameters=True,
            execution_options={"project_folder": file.resolve().parent},
        )
        sa.event.listen(self._engine, "connect", _configure)
        self._file = file
        self._migrate()

    def reading(self) -> AbstractContextManager[Tx]:
        """A consistent view, which neither waits for writers nor holds them up."""
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[Tx]:
        """All or nothing, and on disk when the block ends."""
        return self._transaction("BEGIN IMMEDIATE")

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Tx]:
        try:
            with self._engine.begin() as tx:
                tx.exec_driver_sql(begin)
                yield tx
        except sa.exc.DatabaseError as error:
            code = getattr(error.orig, "sqlite_errorname", "").split("_")[1:2]
            cause = _CAUSES.get("".join(code), f"{error.orig}.")
            raise HdmError(
                f"Nothing was saved to {self._file}: {cause}"
                if "IMMEDIATE" in begin
                else f"{self._file} cannot be read: {cause}"
            ) from error

    def _migrate(self) -> None:
        with self.reading() as tx:
            versioned = sa.inspect(tx).has_table("alembic_version")
            found = tx.scalar(sa.text("SELECT version_num FROM alembic_version")) if versioned else None
        if found == FORMAT:
            return
        if found and found > FORMAT:
            raise HdmError("This project was saved by a newer HDM Desktop. Update the program to open it.")
        if found:
            backups.make(self._file, "before-migration")
        from alembic import command, config  # slow to import, and rarely needed

        with self.writing() as tx:
            settings = config.Config(attributes={"connection": tx})
            settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(settings, FORMAT)


def _configure(connection: Any, _record: Any) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "cache_size = -32000"):
        connection.execute(f"PRAGMA {pragma}")
