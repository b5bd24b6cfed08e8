"""An SQLite store as files: the store itself, its write-ahead log, and what else lies beside it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from hdm_desktop import disk

WAIT_SECONDS = 120
# On macOS, only the two fullfsync pragmas get a commit past the drive's cache.
DURABLE = ("synchronous = FULL", "fullfsync = ON", "checkpoint_fullfsync = ON")
_LAST_READ = "-last-read"
ENDINGS = ("", "-wal", "-shm", "-journal", _LAST_READ)


def parts(store: Path) -> list[Path]:
    """Those that exist, the store first."""
    return [path for ending in ENDINGS if (path := Path(f"{store}{ending}")).exists()]


def remove(store: Path) -> None:
    for path in parts(store):
        path.unlink(missing_ok=True)


def is_blank(store: Path) -> bool:
    """SQLite must not open such a file: it would take it for a new store, and delete its log."""
    return not store.is_file() or store.stat().st_size <= 1


@contextmanager
def connected(store: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(store, timeout=WAIT_SECONDS, isolation_level=None)) as connection:
        for pragma in DURABLE:
            connection.execute(f"PRAGMA {pragma}")
        yield connection


def copy_whole(store: Path, target: Path) -> None:
    """Copy a store with its log, without opening it, so that it may lie anywhere and stays as it is."""
    for ending in ("", "-wal", _LAST_READ):
        if Path(f"{store}{ending}").exists():
            disk.copy(Path(f"{store}{ending}"), Path(f"{target}{ending}"))


def checkpoint(connection: sqlite3.Connection, store: Path) -> None:
    """Bring the store's own file up to date with its log, so that a copy of that file alone lacks nothing.

    A reader that began before the last commit prevents this, and nobody waits for it. Until it has finished,
    a note beside the store names the last read, which gives away a copy of the folder made without the log.
    """
    note = Path(f"{store}{_LAST_READ}")
    with suppress(sqlite3.Error, OSError):  # as on a full disk; the commit is safe in the log
        busy, logged, copied = connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        if not busy and logged == copied:
            note.unlink(missing_ok=True)
            return
        last = connection.execute("SELECT id FROM reads ORDER BY key DESC LIMIT 1").fetchone()
        content = last[0].encode() if last else b""
        if not note.exists() or note.read_bytes() != content:
            with disk.drafting(note) as draft:
                draft.write_bytes(content)


def awaits_checkpoint(store: Path) -> bool:
    return Path(f"{store}{_LAST_READ}").exists()


def lacks_its_log(store: Path) -> bool:
    """Whether reads were signed that are neither in the file nor in a log beside it."""
    try:
        last = Path(f"{store}{_LAST_READ}").read_text("ascii", "replace")
    except FileNotFoundError:
        return False
    if not last or is_blank(store) or not is_blank(Path(f"{store}-wal")):
        return False
    try:
        with connected(store) as connection:
            return not connection.execute("SELECT 1 FROM reads WHERE id = ?", [last]).fetchone()
    except sqlite3.Error:
        return True


def absence(store: Path) -> str:
    """What is wrong with a store before SQLite has even looked at it, if anything."""
    if is_blank(store):
        return "the file is empty" if store.exists() else "the file is missing"
    if lacks_its_log(store):
        return f"it was copied without {store.name}-wal, which holds its latest reads"
    return ""


def damage(store: Path, quick: bool = False) -> list[str]:
    """What SQLite's own checks find. A `quick` one reads every page, but compares no index with its table."""
    if cause := absence(store):
        return [cause]
    try:
        with connected(store) as connection:
            lines = connection.execute("PRAGMA quick_check" if quick else "PRAGMA integrity_check")
            found = [line.splitlines()[-1] for (line,) in lines if line != "ok"]
            if not quick:
                dangling = connection.execute("PRAGMA foreign_key_check")
                found += [f"a row of {row[0]} points to nothing" for row in dangling]
            if not (found or connection.execute("SELECT 1 FROM settings WHERE name = 'id'").fetchone()):
                found.append("it holds no project")
            return found
    except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite's message may quote a garbled schema
        return [str(error)]
