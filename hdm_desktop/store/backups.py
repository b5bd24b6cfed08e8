"""Checked copies of the store, thinned by age."""

import os
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from hdm_desktop.domain.errors import HdmError

FOLDER = "backups"
RECENT, DAYS, MONTHS = 8, 14, 24
_STAMP = "%Y-%m-%d-%H%M%S-%f"


def listed(store: Path) -> list[Path]:
    """Newest first."""
    return sorted((store.parent / FOLDER).glob("????-??-??-*.sqlite"), reverse=True)


def age(backup: Path) -> float:
    """In seconds."""
    return datetime.now(UTC).timestamp() - backup.stat().st_mtime


def make(store: Path, why: str, to: Path | None = None, write: Callable[[Path], None] | None = None) -> Path:
    """A copy appears under its name only when it is whole, checked and on disk. `write` copies a server's."""
    target = to or store.parent / FOLDER / f"{datetime.now(UTC).strftime(_STAMP)}-{why}.sqlite"
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f"{target.name}.{os.getpid()}.new")
    try:
        if write:
            write(draft)
        else:
            with closing(sqlite3.connect(store, timeout=120)) as source:
                source.execute("VACUUM INTO ?", [str(draft)])
        if found := damage(draft):
            raise HdmError(f"No backup was made, because the store is damaged: {found[0]}.")
        with draft.open("rb+") as stream:
            os.fsync(stream.fileno())
        draft.replace(target)
    except sqlite3.Error as error:
        raise HdmError(f"No backup could be written to {target.parent}: {error}.") from error
    finally:
        draft.unlink(missing_ok=True)
    _thin(store)
    return target


def damage(file: Path) -> list[str]:
    """What SQLite's own checks find."""
    try:
        with closing(sqlite3.connect(file)) as store:
            found = [line for (line,) in store.execute("PRAGMA integrity_check") if line != "ok"]
            return found + [
                f"a row of {row[0]} points to nothing" for row in store.execute("PRAGMA foreign_key_check")
            ]
    except sqlite3.Error as error:
        return [str(error)]


def copy_whole(store: Path, target: Path) -> None:
    """Copy a store with its log, without opening it, so that it may lie anywhere and stays as it is."""
    for ending in ("", "-wal"):
        if not ending or Path(f"{store}{ending}").exists():
            shutil.copyfile(f"{store}{ending}", f"{target}{ending}")


def put_back(backup: Path, store: Path) -> Path | None:
    """Make the store what the backup holds. What it held is kept too, and that file is returned."""
    kept = None
    if store.exists() and not damage(store):
        kept = make(store, "before-restore")
    elif store.exists():
        kept = store.with_name(f"damaged-{datetime.now(UTC).strftime(_STAMP)}.sqlite")
        for ending in ("-wal", "-shm", ""):
            if Path(f"{store}{ending}").exists():
                Path(f"{store}{ending}").replace(f"{kept}{ending}")
    with closing(sqlite3.connect(backup)) as source, closing(sqlite3.connect(store, timeout=120)) as target:
        source.backup(target)
    return kept


def scrub(store: Path) -> None:
    """Leave no trace of deleted rows in the store or its log."""
    with closing(sqlite3.connect(store, timeout=120)) as connection:
        connection.execute("VACUUM")
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def keep_only(fresh: Path) -> None:
    for old in (*fresh.parent.iterdir(), *fresh.parent.parent.glob("damaged-*")):
        if old != fresh and old.is_file():
            old.unlink()


def _thin(store: Path) -> None:
    """Keep the latest few, the last of each recent day and month, and those made before a migration or restore."""
    everything = listed(store)
    kept = {*everything[:RECENT], *(backup for backup in everything if "-before-" in backup.name)}
    for length, most in ((len("2000-01-01"), DAYS), (len("2000-01"), MONTHS)):
        kept.update(list({backup.name[:length]: backup for backup in reversed(everything)}.values())[-most:])
    unfinished = [draft for draft in (store.parent / FOLDER).glob("*.new") if age(draft) > 24 * 3600]
    for backup in [*set(everything) - kept, *unfinished]:
        backup.unlink(missing_ok=True)
