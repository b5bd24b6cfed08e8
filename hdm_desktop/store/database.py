"""What a store offers, wherever it lies."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from pathlib import Path

import sqlalchemy as sa

from hdm_desktop.domain.errors import HdmError

FORMAT = "0003"
MIGRATIONS = Path(__file__).with_name("migrations")

Tx = sa.Connection


class Database(ABC):
    """Safe to use from several threads and processes. Whatever is written is all or nothing."""

    shared = False

    def __init__(self, url: sa.URL | str, folder: Path, **options: object) -> None:
        # Parameters may hold patient identifiers, so they stay out of error messages.
        self._engine = sa.create_engine(
            url, hide_parameters=True, execution_options={"project_folder": folder.resolve()}, **options
        )

    @abstractmethod
    def reading(self) -> AbstractContextManager[Tx]:
        """A consistent view, which neither waits for writers nor holds them up."""

    @abstractmethod
    def writing(self, hurried: bool = False) -> AbstractContextManager[Tx]:
        """One at a time, and blind to pending reads. If `hurried`, a server raises `Busy` rather than wait long."""

    @abstractmethod
    def adding(self) -> AbstractContextManager[Tx]:
        """For a person's own rows, from which nothing is derived yet. On a server it waits for no writer."""

    def bring_up_to_date(self) -> None:
        """Migrate an older format."""
        with self.reading() as tx:
            found = stored_format(tx)
        if found != FORMAT:
            self._migrate(found)

    @abstractmethod
    def _migrate(self, found: str | None) -> None: ...

    def close(self) -> None:
        self._engine.dispose()


def stored_format(tx: Tx) -> str | None:
    versioned = sa.inspect(tx).has_table("alembic_version")
    found: str | None = tx.scalar(sa.text("SELECT version_num FROM alembic_version")) if versioned else None
    if found and found > FORMAT:
        raise HdmError("This project was saved by a newer HDM Desktop. Update the program to open it.")
    return found


def migrate(tx: Tx, to: str = FORMAT) -> None:
    from alembic import command, config  # slow to import, and rarely needed

    settings = config.Config(attributes={"connection": tx})
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(settings, to)
