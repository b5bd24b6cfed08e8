"""A sound store from the remains of a damaged one, completed from a backup."""

import hashlib
import json
import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from hdm_desktop import disk
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.words import fold
from hdm_desktop.store import database, schema, sqlite_files
from hdm_desktop.store.guard import APPEND_ONLY
from hdm_desktop.store.pages import Pages
from hdm_desktop.store.remains import Remains, Wreck

DERIVED = ("profiles", "routes", "decisions", "pending", "set_aside")
ERASURES = tuple(name for name in schema.metadata.tables if name.startswith("erased"))
# A read is worth keeping even if its case, reader or label is lost. A stand-in gets these values.
_STAND_INS: dict[str, dict[str, Any]] = {
    "labels": {},
    "readers": {"active": True, "available": True, "cost": 1.0},
    "cases": {"draw": 1.0},
}


@dataclass(frozen=True)
class Salvaged:
    """Without `counted`, more reads may be lost than `reads_lost`."""

    backup: Path | None
    reads: int
    reads_from_backup: int
    reads_lost: int
    counted: bool
    stand_ins: int
    incomplete: list[str]  # the other tables that lack rows, or may
    settings_whole: bool
    empty: bool


def salvage(damaged: Path, target: Path, backups: Sequence[Path]) -> Salvaged:
    """Write `target`, in the current format and without derived rows, from a file that nothing has open.

    The first of `backups` that is a sound, earlier state of the same store fills the gaps.
    """
    try:
        tables, seed = _copy_readable(damaged, target)
        _migrate(target, database.FORMAT)
        with _unguarded(target) as store:
            readable = _count(store, "reads")
            empty = not any(_count(store, name) for name in ("settings", "cases", "reads", "events"))
            backup = next((b for b in backups if _complete(store, tables, b, target)), None)
            stand_ins = sum(_add_stand_ins(store, tables[name], seed) for name in _STAND_INS)
            _prune(store)
            lost = {name: _lost(store, table) for name, table in tables.items() if name not in DERIVED}
            store.execute("DELETE FROM cases WHERE id IN (SELECT id FROM erased)")
            _prune(store)
            reads = _count(store, "reads")
    except (sqlite3.Error, sa.exc.DBAPIError) as error:
        raise HdmError(f"The store could not be salvaged: {getattr(error, 'orig', error)}.") from error
    return Salvaged(
        backup=backup,
        reads=reads,
        reads_from_backup=max(0, reads - readable),
        reads_lost=lost.pop("reads"),
        counted=tables["reads"].counted,
        stand_ins=stand_ins,
        incomplete=[name for name, rows in lost.items() if rows or not tables[name].counted],
        settings_whole=tables["settings"].whole,
        empty=empty,
    )


def _copy_readable(damaged: Path, target: Path) -> tuple[dict[str, Remains], uuid.UUID]:
    """In the file's own format. Returns also a seed for ids, so that salvaging it twice makes the same ones."""
    if not damaged.exists():
        damaged.touch(disk.PRIVATE_FILE)
    with damaged.open("rb") as stream:
        seed = uuid.UUID(bytes=hashlib.file_digest(stream, "sha256").digest()[:16])
        wreck = Wreck(Pages(stream, Path(f"{damaged}-wal")))
        target.touch(disk.PRIVATE_FILE)
        _migrate(target, wreck.format)
        with _unguarded(target) as store:
            for name, row in wreck.rows(skipped=DERIVED):
                _insert(store, name, row)
    if sqlite_files.lacks_its_log(damaged):  # any table may be behind, however sound it looks
        for table in wreck.tables.values():
            table.whole = table.counted = False
            table.identities = None
    return wreck.tables, seed


def _migrate(file: Path, to: str) -> None:
    """With foreign keys off, since rows may still point to nothing."""
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(file)), poolclass=sa.NullPool, hide_parameters=True
    )
    with engine.begin() as tx:
        tx.exec_driver_sql("PRAGMA synchronous = OFF")
        database.stored_format(tx)  # which refuses a newer one
        database.migrate(tx, to)


@contextmanager
def _unguarded(file: Path) -> Iterator[sqlite3.Connection]:
    """One transaction, without the triggers that keep tables append-only."""
    with closing(sqlite3.connect(file, isolation_level=None)) as store:
        store.executescript("PRAGMA synchronous = OFF; PRAGMA secure_delete = ON; BEGIN")
        triggers = store.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
        for name, _ in triggers:
            store.execute(f'DROP TRIGGER "{name}"')
        yield store
        for _, definition in triggers:
            store.execute(definition)
        store.execute("COMMIT")


def _complete(store: sqlite3.Connection, tables: dict[str, Remains], backup: Path, target: Path) -> bool:
    """Add the rows that are missing, unless this backup will not do. A table that is whole lacks none."""
    copy = target.with_name("backup.sqlite")
    sqlite_files.remove(copy)
    sqlite_files.copy_whole(backup, copy)
    if sqlite_files.damage(copy):
        return False
    _migrate(copy, database.FORMAT)
    with closing(sqlite3.connect(copy)) as earlier:
        if not _same_history(store, earlier):
            return False
        for name in schema.metadata.tables.keys() - DERIVED:
            table = None if name in ERASURES else tables.get(name)
            # What never changes is safer taken from a checked copy, even where the damaged one looks right.
            unchanging = name in APPEND_ONLY
            if table and table.whole and not unchanging:
                continue
            for row in _rows(earlier, name):
                held = unchanging and table is not None and row["key"] in table.found
                if held or not (table and (table.whole or table.denies(row))):
                    _insert(store, name, _as_last_named(row, table), replace=unchanging)
    return True


def _same_history(store: sqlite3.Connection, earlier: sqlite3.Connection) -> bool:
    """Whether keys mean the same in both. Once two copies have parted, they give their last keys to different rows."""
    project = "SELECT value FROM settings WHERE name = 'id'"
    ours = store.execute(project).fetchone()
    if ours and ours != earlier.execute(project).fetchone():
        return False
    for name, table in schema.metadata.tables.items():
        if "key" in table.c and "id" in table.c:
            ids = dict(store.execute(f"SELECT key, id FROM {name}"))
            rows = earlier.execute(f"SELECT key, id FROM {name} ORDER BY key DESC")
            if not next((ids[key] == id_ for key, id_ in rows if key in ids), True):
                return False
    return True


def _as_last_named(row: dict[str, Any], table: Remains | None) -> dict[str, Any]:
    """A backup's row, with what the indexes say that it has become since."""
    clue = table.clues.get(row.get("key", 0), {}) if table else {}
    if "folded" in clue and clue["folded"] != row["folded"]:
        return row | clue | {"name": clue["folded"]}
    return row | clue


def _add_stand_ins(store: sqlite3.Connection, table: Remains, seed: uuid.UUID) -> int:
    """For lost rows that an index remembers or, if the indexes are lost too, that other rows point to."""
    name = table.shape.name
    # One that was found is lost too, if its name was garbled into another's.
    wanted = table.found | table.clues.keys()
    if not table.counted:
        for other in schema.metadata.tables.values():
            for link in other.foreign_keys:
                if link.column.table.name == name:
                    wanted |= _keys(store, other.name, link.parent.name)
    missing = sorted(wanted - _keys(store, name, "key"))
    blank = {c.name: _blank(c) for c in schema.metadata.tables[name].c if not c.nullable}
    for key in missing:
        clue = table.clues.get(key, {})
        unknown = f"lost {name.removesuffix('s')} {key} {seed.hex[:4]}"
        made_up = {"key": key, "id": uuid.uuid5(seed, unknown).hex, "name": unknown, "folded": fold(unknown)}
        row = blank | _STAND_INS[name] | made_up
        if not _insert(store, name, row | clue | {"name": clue.get("folded", unknown)}):
            _insert(store, name, row)
    return len(missing)


def _blank(column: sa.Column[Any]) -> Any:
    if isinstance(column.type, sa.JSON):
        return json.dumps(None)
    return column.type.python_type()


def _prune(store: sqlite3.Connection) -> None:
    """Delete the rows that point to nothing, and then those that pointed to them."""
    while dangling := store.execute("PRAGMA foreign_key_check").fetchall():
        for name, rowid, *_ in dangling:
            store.execute(f'DELETE FROM "{name}" WHERE rowid = ?', [rowid])


def _lost(store: sqlite3.Connection, table: Remains) -> int:
    """How many of the rows that are known to have been there are not there now."""
    name = table.shape.name
    if name not in schema.metadata.tables:
        return 0
    known = table.found | table.clues.keys()
    if not table.shape.rowid_column:
        return max(0, len(known) - _count(store, name))
    missing = known - _keys(store, name, "rowid")
    if (
        missing and "id" in schema.metadata.tables[name].c
    ):  # a row whose key was garbled is there under another
        ids = {id_ for (id_,) in store.execute(f'SELECT id FROM "{name}"')}
        missing = {key for key in missing if table.clues.get(key, {}).get("id") not in ids}
    return len(missing)


def _insert(store: sqlite3.Connection, table: str, row: Mapping[str, Any], replace: bool = False) -> bool:
    columns = '", "'.join(row)
    marks = ", ".join("?" * len(row))
    verb = "REPLACE" if replace else "INSERT OR IGNORE"
    statement = f'{verb} INTO "{table}" ("{columns}") VALUES ({marks})'
    return bool(store.execute(statement, list(row.values())).rowcount)


def _rows(store: sqlite3.Connection, table: str) -> Iterable[dict[str, Any]]:
    cursor = store.execute(f'SELECT * FROM "{table}"')
    names = [column[0] for column in cursor.description]
    return (dict(zip(names, values, strict=True)) for values in cursor)


def _keys(store: sqlite3.Connection, table: str, column: str) -> set[int]:
    return {key for (key,) in store.execute(f'SELECT DISTINCT "{column}" FROM "{table}"') if key is not None}


def _count(store: sqlite3.Connection, table: str) -> int:
    return int(store.execute(f'SELECT count(*) FROM "{table}"').fetchone()[0])
