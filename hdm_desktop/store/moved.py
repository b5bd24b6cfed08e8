"""Comparing a local store with the copy that a move has made of it on a server."""

import sqlalchemy as sa

from hdm_desktop.store import schema
from hdm_desktop.store.database import Tx

MOVE = "move to a server"


def is_unused_copy(server: Tx, local: Tx) -> bool:
    """Whether the server holds nothing but what a move of `local` left there, so that replacing it loses nothing."""
    tables = sa.inspect(server).get_table_names("hdm")
    if not (_is_ours(server) and {"alembic_version", "settings"} <= set(tables)):
        return False
    project = sa.select(schema.settings.c.value).filter_by(name="id")
    if server.scalar(project) != local.scalar(project) or any(_written_since(server, t) for t in tables):
        return False
    # A dump, too, can be loaded in one transaction, and another copy of the folder may have held more.
    events = schema.events
    unknown_events = set(server.scalars(sa.select(events.c.id))) - set(local.scalars(sa.select(events.c.id)))
    last_move = server.scalar(sa.select(events.c.id).filter_by(action=MOVE).order_by(events.c.key.desc()))
    return unknown_events == {last_move} and not any(
        _holds_more(server, local, table) for table in (schema.cases, schema.reads, schema.references)
    )


def holds_more_reads(one: Tx, other: Tx) -> bool:
    return _holds_more(one, other, schema.reads)


def lock_out_others(server: Tx) -> None:
    """Until the transaction ends."""
    names = ", ".join(_quoted(server, table) for table in sa.inspect(server).get_table_names("hdm"))
    server.exec_driver_sql(f"LOCK TABLE {names}")


def _is_ours(server: Tx) -> bool:
    owned = "SELECT pg_get_userbyid(nspowner) = current_user FROM pg_namespace WHERE nspname = 'hdm'"
    return bool(server.scalar(sa.text(owned)))


def _written_since(server: Tx, table: str) -> bool:
    """A move is one transaction, and PostgreSQL notes in `xmin` which transaction last wrote a row."""
    moved_in = "(SELECT xmin FROM hdm.settings WHERE name = 'id')"
    later = f"SELECT EXISTS (SELECT FROM {_quoted(server, table)} WHERE NOT xmin = {moved_in})"
    return bool(server.exec_driver_sql(later).scalar())


def _holds_more(one: Tx, other: Tx, table: sa.Table) -> bool:
    """Leaving aside the cases that the other has erased."""
    cases = schema.cases
    known = set(other.scalars(sa.select(table.c.id)))
    erased = set(other.scalars(sa.select(schema.erased.c.id)))
    rows = sa.select(table.c.id, cases.c.id.label("of_case"))
    if table is not cases:
        rows = rows.join(cases, cases.c.key == table.c.case)
    return any(id_ not in known and case not in erased for id_, case in one.execute(rows).all())


def _quoted(server: Tx, table: str) -> str:
    return f"hdm.{server.dialect.identifier_preparer.quote(table)}"
