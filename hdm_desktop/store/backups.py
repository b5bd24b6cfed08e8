"""Checked copies of the store, numbered in the order in which they were made, and thinned."""

import re
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from hdm_desktop import disk
from hdm_desktop.domain.damage import Damaged
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.store import sqlite_files
from hdm_desktop.store.sqlite_files import connected
from hdm_desktop.store.sqlite_files import damage as damage

FOLDER = "backups"
RECENT, DAYS, MONTHS = 8, 14, 24
MAX_BEFORE_CHANGES = 5
KEPT_FOR_GOOD = ("before-migration", "before-restore")
SCRATCH_PREFIX = ".restoring-"
_ABANDONED_SECONDS = 24 * 3600
_STAMP = "%Y-%m-%d-%H%M%S-%f"
_STAMPED = r"(?P<day>\d{4}-\d\d-\d\d)-\d{6}-\d+"
_WHY = "hourly|by-hand|erased|restored|before-[a-z]+"
# Released versions wrote no number.
_BACKUP = rf"(?:(?P<number>\d{{6,}})-)?{_STAMPED}-(?P<why>{_WHY})\.sqlite"
_DAMAGED = r"damaged-\d{4}-\d\d-\d\d-\d{6}-\d+\.sqlite"
_BESIDE = f"(?:{'|'.join(sqlite_files.ENDINGS)})"
_WITH_COMPANIONS = f"{_BESIDE}(?:{disk.DRAFT_ENDING}{_BESIDE})?"
_SCRATCH = r"\.(?:restoring|merging)-[a-z0-9_]{8}"


class Backup(NamedTuple):
    path: Path
    number: int
    day: str
    why: str

    @property
    def precedes_a_change(self) -> bool:
        return self.why.startswith("before-")


def catalogue(store: Path) -> list[Backup]:
    """Newest first. The date in a name is for people: a clock may have been wrong."""
    found = [
        Backup(path, int(name["number"] or 0), name["day"], name["why"])
        for path in disk.named(store.parent / FOLDER, _BACKUP)
        if (name := re.fullmatch(_BACKUP, path.name))
    ]
    return sorted(found, key=lambda b: (b.number, 0 if b.number else _history(b.path), b.path), reverse=True)


def listed(store: Path) -> list[Path]:
    """Newest first."""
    return [backup.path for backup in catalogue(store)]


def age(backup: Path) -> float:
    """In seconds."""
    return datetime.now(UTC).timestamp() - backup.stat().st_mtime


def make(
    store: Path,
    why: str,
    to: Path | None = None,
    write: Callable[[Path], None] | None = None,
    quick: bool = False,
) -> Path:
    """A copy appears under its name only when it is whole, checked and on disk.

    `write` copies a server's store. A `quick` copy is not compacted, and gets SQLite's quick check.
    """
    if not re.fullmatch(_WHY, why):
        raise ValueError(f'A backup made for the reason "{why}" would not be recognised as one.')
    if not write and (cause := sqlite_files.absence(store)):
        raise _not_backed_up(store, cause)
    if to:
        to.parent.mkdir(parents=True, exist_ok=True)
    else:
        disk.make_folder(store.parent)
        disk.make_folder(store.parent / FOLDER)
    target = to or _next_name(store, why)
    try:
        with disk.drafting(target) as draft:
            if write:
                write(draft)
            else:
                _copy(store, draft, quick)
            if found := damage(draft, quick):
                if write:
                    raise HdmError(f"No backup was made, because the copy failed its check: {found[0]}.")
                raise _not_backed_up(store, found[0])
    except sqlite3.Error as error:
        if not write and (found := damage(store, quick=True)):
            raise _not_backed_up(store, found[0]) from error
        raise HdmError(f"No backup could be written to {target.parent}: {error}.") from error
    _thin(store)
    return target


def overwrite(store: Path, sound: Path) -> None:
    """Make a working store hold what `sound` holds, in one transaction that open windows will see."""
    try:
        with connected(sound) as source, connected(store) as target:
            source.backup(target)
            sqlite_files.checkpoint(target, store)
    except sqlite3.Error as error:
        raise HdmError(f"Nothing was restored to {store}: {error}.") from error


def replace(store: Path, sound: Path) -> None:
    """Put the file `sound` in the place of a store that is missing or damaged."""
    disk.sync(sound)
    for part in sqlite_files.parts(store):
        if part != store:  # the old log must never be played into the new file
            part.unlink()
    disk.sync_folder(store.parent)
    sound.replace(store)
    disk.sync_folder(store.parent)


def keep_damaged(store: Path) -> Path:
    kept = store.with_name(f"damaged-{datetime.now(UTC).strftime(_STAMP)}.sqlite")
    sqlite_files.copy_whole(store, kept)
    return kept


def is_damaged_copy(file: Path) -> bool:
    return bool(re.fullmatch(_DAMAGED, file.name))


def scrub(store: Path) -> None:
    """Leave no trace of deleted rows in the store or its log."""
    try:
        with connected(store) as connection:
            connection.execute("VACUUM")
            in_use = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    except sqlite3.Error as error:
        raise HdmError(f"The store could not be rewritten: {error}.") from error
    if in_use:
        raise HdmError("Another program is still reading the store.")


def copies(folder: Path) -> list[Path]:
    """The backups and damaged stores that the program made in a project's folder, with their logs and drafts."""
    inside = disk.named(folder / FOLDER, f"(?:{_BACKUP}|{_DAMAGED}){_WITH_COMPANIONS}")
    return [path for path in (*inside, *disk.named(folder, _DAMAGED + _WITH_COMPANIONS)) if path.is_file()]


def keep_only(fresh: Path) -> None:
    """Delete every other copy of the store that the program made, and nothing else."""
    folder = fresh.parent.parent
    for old in copies(folder):
        if old != fresh:
            old.unlink(missing_ok=True)
    clear_scratch(folder)
    disk.sync_folder(fresh.parent)
    disk.sync_folder(folder)


def clear_scratch(folder: Path) -> None:
    """Delete the private copies that a killed restore or merge left in a project's folder."""
    for scratch in disk.named(folder, _SCRATCH):
        if scratch.is_dir():
            shutil.rmtree(scratch)


def make_private(store: Path) -> None:
    """Released versions left a store and its copies as open as the umask did."""
    with suppress(PermissionError):  # another user's
        for path in (*sqlite_files.parts(store), store.parent / FOLDER, *copies(store.parent)):
            disk.make_private(path)


def _next_name(store: Path, why: str) -> Path:
    number = 1 + max((backup.number for backup in catalogue(store)), default=0)
    return store.parent / FOLDER / f"{number:06}-{datetime.now(UTC).strftime(_STAMP)}-{why}.sqlite"


def _history(backup: Path) -> int:
    """How far the tables that only grow have come in it."""
    try:
        with closing(sqlite3.connect(f"{backup.resolve().as_uri()}?mode=ro&immutable=1", uri=True)) as copy:
            return sum(
                copy.execute(f"SELECT coalesce(max(key), 0) FROM {table}").fetchone()[0]
                for table in ("reads", "reference_answers", "events", "cases", "images")
            )
    except (sqlite3.Error, UnicodeDecodeError):
        return -1


def _copy(store: Path, draft: Path, quick: bool) -> None:
    with connected(store) as source:
        if quick:
            with closing(sqlite3.connect(draft)) as target:
                target.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
                source.backup(target)
            with closing(sqlite3.connect(draft)) as target:
                target.execute("PRAGMA journal_mode = DELETE")  # so that reading it leaves no log beside it
        else:
            source.execute("VACUUM INTO ?", [str(draft)])
        sqlite_files.checkpoint(source, store)  # of what was signed meanwhile


def _not_backed_up(store: Path, cause: str) -> Damaged:
    return Damaged(store.parent, f"No backup was made, because the store is damaged: {cause}.")


def _thin(store: Path) -> None:
    """Keep the latest few, the last of each recent day and month, and those made before a migration or restore.

    Those made before other changes are counted apart, so that a run of imports pushes no other backup out.
    """
    everything = [backup for backup in catalogue(store) if backup.why not in KEPT_FOR_GOOD]
    regular = [backup for backup in everything if not backup.precedes_a_change]
    before_changes = [backup for backup in everything if backup.precedes_a_change]
    kept = {*regular[:RECENT], *before_changes[:MAX_BEFORE_CHANGES]}
    for length, most in ((len("2000-01-01"), DAYS), (len("2000-01"), MONTHS)):
        last_of_period: dict[str, Backup] = {}
        for backup in regular:
            last_of_period.setdefault(backup.day[:length], backup)
        kept.update(list(last_of_period.values())[:most])
    for backup in set(everything) - kept:
        sqlite_files.remove(backup.path)
    for draft in disk.named(store.parent / FOLDER, _BACKUP + disk.DRAFT_ENDING + _BESIDE):
        with suppress(FileNotFoundError):  # its writer has just finished
            if age(draft) > _ABANDONED_SECONDS:
                draft.unlink()
