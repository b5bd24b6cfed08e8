"""A store in the schema `hdm` of a PostgreSQL database."""

import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path

import psycopg
import sqlalchemy as sa

from hdm_desktop.domain.errors import Busy, Dropped, HdmError, SignInNeeded
from hdm_desktop.store import guard, moved, pending, schema, sql
from hdm_desktop.store.address import Address
from hdm_desktop.store.database import Database, Tx, migrate

WRITERS_LOCK = 0x48444D
HURRIED, PATIENT = "40ms", "120s"
# Both ends give up on a silent connection within about half a minute, which frees its locks.
_SETTINGS = {"search_path": "hdm", "jit": "off", "tcp_keepalives_idle": 15, "tcp_keepalives_interval": 5}
_SETTINGS |= {"tcp_keepalives_count": 3, "lock_timeout": PATIENT, "work_mem": "32MB"}
_CLIENT = {"connect_timeout": 5, "keepalives_idle": 15, "keepalives_interval": 5, "keepalives_count": 3}
_CLIENT |= {"tcp_user_timeout": 30_000}
_REFUSALS = (
    "authentication failed",
    "no password supplied",
    "pg_hba.conf",
    'role "',
    "permission denied for database",
)
_NO_TLS = "server does not support SSL"


class ServerDatabase(Database):
    shared = True

    def __init__(self, address: Address, role: str, password: str, folder: Path) -> None:
        """Without a role or password, libpq's own ways apply: PGUSER, pgpass, Kerberos and the like."""
        self.address, self._login = address, {k: v for k, v in (("user", role), ("password", password)) if v}
        # A window holds two connections at rest, so that the default limit of 100 serves a department.
        super().__init__(
            "postgresql+psycopg://",
            folder,
            creator=self._connect,
            pool_pre_ping=True,
            pool_size=2,
            use_native_hstore=False,
        )

    def reading(self) -> AbstractContextManager[Tx]:
        return self._transaction(isolation_level="REPEATABLE READ", postgresql_readonly=True)

    def adding(self) -> AbstractContextManager[Tx]:
        return self._transaction(isolation_level="READ COMMITTED")

    @contextmanager
    def writing(self, hurried: bool = False) -> Iterator[Tx]:
        with self.adding() as tx:
            if hurried:  # it only derives, so a crash of the server would leave it pending and lose nothing
                tx.exec_driver_sql(
                    f"SET LOCAL lock_timeout = '{HURRIED}'; SET LOCAL synchronous_commit = off"
                )
            tx.execute(sa.select(sa.func.pg_advisory_xact_lock(WRITERS_LOCK)))
            yield pending.left_out(tx)
            sql.put(tx, schema.pulse, [{"name": "store", "beat": uuid.uuid4().hex}])

    @contextmanager
    def founding(self, source: Tx) -> Iterator[Tx]:
        """Empty tables to fill from `source`. If that fails, the database stays as it was."""
        with self.adding() as tx:
            if sa.inspect(tx).has_schema("hdm"):
                self._drop_unfinished_move(tx, source)
            if not tx.scalar(sa.text("SELECT has_database_privilege(current_database(), 'CREATE')")):
                raise HdmError(
                    f"Your role may not create a schema in {self.address}. Ask to be made its owner."
                )
            tx.exec_driver_sql("CREATE SCHEMA hdm")
            migrate(tx)
            yield tx
            guard.install(tx)
            tx.exec_driver_sql("ANALYZE " + ", ".join(schema.metadata.tables))

    def _drop_unfinished_move(self, tx: Tx, source: Tx) -> None:
        if moved.is_unused_copy(tx, source):  # asked first without the lock, which would hold up a team
            moved.lock_out_others(tx)
            if moved.is_unused_copy(tx, source):
                tx.exec_driver_sql("DROP SCHEMA hdm CASCADE")
                return
        raise HdmError(
            f"The database {self.address} already holds a project. Each needs its own. If it is this one, "
            "open it from a folder with its server.json, and merge this folder into it."
        )

    def _migrate(self, found: str | None) -> None:
        """Only the tables' owner can."""
        if found is None:
            raise HdmError(f"The database {self.address} holds no project.")
        with self.writing() as tx:
            migrate(tx)
            guard.install(tx)

    def _connect(self) -> psycopg.Connection:
        options = " ".join(f"-c {name}={value}" for name, value in _SETTINGS.items())
        how = self.address.options() | self._login | {"options": options, "application_name": "hdm"}
        try:
            connection = psycopg.connect(
                psycopg.conninfo.make_conninfo("", **how, **_CLIENT), client_encoding="utf8"
            )
        except psycopg.OperationalError as error:
            if _NO_TLS in str(error) and not self.address.sslmode and self.address.is_local:
                self.address = replace(self.address, sslmode="disable")
                return self._connect()
            raise self._refusal(str(error)) from None
        self.address = replace(self.address, sslmode=self.address.sslmode or "verify-full")
        return connection

    def _refusal(self, message: str) -> HdmError:
        cause = message.splitlines()[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip().rstrip(".")
        if any(sign in message for sign in _REFUSALS):
            return SignInNeeded(f"The database {self.address} refused the login: {cause}.")
        if _NO_TLS in message:
            return HdmError(
                f"The server of {self.address} offers no TLS, so patients' data would cross the network in the clear. "
                "Switch TLS on there, or accept that with ?sslmode=disable."
            )
        if "certificate" in message:
            return HdmError(
                f"The certificate of {self.address} is not trusted: {cause}. Name its authority's file with "
                "?sslrootcert=FILE or PGSSLROOTCERT."
            )
        kind = HdmError if "does not exist" in message else Dropped
        return kind(f"The database {self.address} cannot be reached: {cause}.")

    @contextmanager
    def _transaction(self, **options: object) -> Iterator[Tx]:
        try:
            with self._engine.connect() as connection, connection.execution_options(**options).begin():
                yield connection
        except (sa.exc.DBAPIError, psycopg.Error) as error:
            if not isinstance(cause := getattr(error, "orig", error), psycopg.Error):
                raise  # another store's, met while this one was open
            raise self._failure(cause) from None  # the server's details quote rows

    def _failure(self, error: psycopg.Error) -> HdmError:
        if isinstance(error, psycopg.errors.LockNotAvailable | psycopg.errors.DeadlockDetected):
            return Busy(
                "Nothing was saved: someone else has been changing the project for too long. Try again."
            )
        if isinstance(error, psycopg.OperationalError) and (error.sqlstate or "08").startswith(("08", "57P")):
            return Dropped(f"The connection to the database {self.address} was lost.")
        return HdmError(f"The server refused: {error.diag.message_primary or error}.")
