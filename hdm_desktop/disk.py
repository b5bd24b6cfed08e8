"""Files that are whole or absent after a crash, and that only their owner can read.

Permissions are POSIX modes. On Windows a file inherits the access list of its folder.
"""

import os
import re
import secrets
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform == "darwin":
    import fcntl

PRIVATE_FILE, PRIVATE_FOLDER = 0o600, 0o700
DRAFT_ENDING = r"\.[0-9]+\.new"
"""A pattern for what follows the final name while a file is being written."""

_ORDINARY_FILE = 0o666  # less the umask
_OTHERS = stat.S_IRWXG | stat.S_IRWXO
_POSIX = sys.platform != "win32"


@contextmanager
def drafting(target: Path, mode: int = PRIVATE_FILE) -> Iterator[Path]:
    """Yields an empty file to fill. It takes the place of `target` only when it is whole and on disk."""
    draft = target.with_name(f"{target.name}.{secrets.randbelow(10**9)}.new")
    draft.touch(mode, exist_ok=False)
    try:
        yield draft
        sync(draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(target.parent)


def drafts_of(target: Path) -> list[Path]:
    """What writers that were killed, or are still at work, have left beside `target`."""
    return named(target.parent, re.escape(target.name) + DRAFT_ENDING)


def named(folder: Path, pattern: str) -> list[Path]:
    """What lies in a folder under exactly such a name."""
    return [path for path in folder.glob("*") if re.fullmatch(pattern, path.name)]


def write(target: Path, content: bytes) -> None:
    """For files that are no secret. One that is replaced keeps its permissions."""
    with drafting(target, _ORDINARY_FILE) as draft:
        if target.exists():
            old = target.stat()
            _permit(draft, stat.S_IMODE(old.st_mode) | PRIVATE_FILE, old.st_gid)
        draft.write_bytes(content)


def copy(source: Path, target: Path, shared: bool = False) -> None:
    """The copy is private or, if `shared`, as open as its folder."""
    with drafting(target) as draft:
        shutil.copyfile(source, draft)
        if shared:
            open_up(draft)


def move(source: Path, target: Path) -> None:
    """Also to another disk. The file ends up private, and at no moment is it in neither place."""
    make_private(source)
    try:
        source.replace(target)
    except OSError:
        copy(source, target)
        source.unlink()
    sync_folder(target.parent)


def make_folder(folder: Path, shared: bool = False) -> None:
    """It is private or, if `shared`, as open as its parent. One that exists stays as it is."""
    if folder.is_dir():
        return
    # On Windows, the private mode would set an access list that `open_up` cannot take back.
    folder.mkdir(PRIVATE_FOLDER if _POSIX else 0o777, parents=True, exist_ok=True)
    if shared:
        open_up(folder)
    sync_folder(folder.parent)


def make_private(path: Path) -> None:
    """Shut out everyone but the owner. What is missing, a link or another user's stays as it is."""
    with suppress(OSError):  # also a read-only disk, or one that keeps no permissions
        found = path.lstat()
        if _is_ours(found) and found.st_mode & _OTHERS:
            path.chmod(stat.S_IMODE(found.st_mode) & ~_OTHERS)


def open_up(path: Path) -> None:
    """Give others the rights to a file or folder that they have to the folder in which it lies."""
    if _is_ours(path.lstat()):
        parent = path.parent.stat()
        if path.is_dir():
            mode = stat.S_IMODE(parent.st_mode) | PRIVATE_FOLDER
        else:
            mode = parent.st_mode & _ORDINARY_FILE | PRIVATE_FILE
            if parent.st_mode & stat.S_ISVTX:  # there, others may add files but not change ours
                mode &= ~(stat.S_IWGRP | stat.S_IWOTH)
        _permit(path, mode, parent.st_gid)


def sync(file: Path) -> None:
    with file.open("rb+") as stream:  # Windows syncs only what is open for writing
        _flush(stream.fileno())


def sync_folder(folder: Path) -> None:
    """Make new names in it last. Windows and some network drives cannot."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _flush(descriptor)
        finally:
            os.close(descriptor)


def _flush(descriptor: int) -> None:
    if sys.platform == "darwin":  # whose fsync leaves the data in the drive's cache
        with suppress(OSError):  # not every file system offers it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def _is_ours(found: os.stat_result) -> bool:
    return _POSIX and found.st_uid == os.geteuid() and not stat.S_ISLNK(found.st_mode)


def _permit(path: Path, mode: int, group: int) -> None:
    """As far as the drive keeps permissions, and the user is in that group."""
    if _POSIX:
        with suppress(OSError):
            os.chown(path, -1, group)
        with suppress(OSError):
            path.chmod(mode)
