"""Finding the images in folders."""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from hdm_desktop.domain.errors import HdmError

INDEX = "DICOMDIR"  # it stands for the folder that it lists
MAX_FILES = 2_000_000
_REMOVABLE_MOUNTS = ("/media", "/run/media", "/Volumes", "/cdrom", "/mnt/cdrom")


def walk(paths: Sequence[Path]) -> list[tuple[Path, Path]]:
    """Every file under these paths in a fixed order, hidden ones left out, each with the folder that was given."""
    found: list[tuple[Path, Path]] = []
    for path in paths:
        if not path.exists():
            raise HdmError(f"{path} does not exist.")
        given = Path(os.path.normpath((path.parent if path.name.upper() == INDEX else path).absolute()))
        root = given if given.is_dir() else given.parent
        for file in _files(given):
            found.append((file, root))
            if len(found) > MAX_FILES:
                raise HdmError(f"That is more than the limit of {MAX_FILES:,} files in one import.")
    return found


def is_removable(path: Path) -> bool:
    """Whether a file lies on a disc or stick, and so may be gone tomorrow."""
    if sys.platform == "win32":
        import ctypes

        return ctypes.windll.kernel32.GetDriveTypeW(path.anchor) in (2, 5)  # removable, CD-ROM
    return any(path.is_relative_to(mount) for mount in _REMOVABLE_MOUNTS)


def _files(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path

    def fail(error: OSError) -> None:
        if not isinstance(error, NotADirectoryError):
            raise error

    for folder, folders, names in os.walk(path, onerror=fail):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
        yield from (file for file in files if file.is_file() and file.name.upper() != INDEX)
