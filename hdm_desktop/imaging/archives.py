"""ZIP archives of images."""

import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from hdm_desktop.domain.errors import ImageError
from hdm_desktop.domain.names import parts
from hdm_desktop.imaging.files import MAX_BYTES

MAX_MEMBERS, MAX_UNPACKED = 200_000, 200 * 2**30
MAX_RATIO, RATIO_FROM = 200, 2**30


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def unpack(archive: Path, into: Path) -> dict[Path, PurePosixPath]:
    """Each member's file, and its path in the archive. Inner archives stay packed.

    The files are numbered, so that no name can escape or collide.
    """
    try:
        with zipfile.ZipFile(archive) as packed:
            members = sorted(packed.infolist(), key=lambda member: member.filename)
            _check(members, archive, into)
            found = {}
            for number, member in enumerate(members):
                path = PurePosixPath(*parts(member.filename.replace(":", "_")))
                if path.name and not (member.is_dir() or path.name.startswith(".")):
                    found[file := into / str(number)] = path
                    with packed.open(member) as source, file.open("wb") as target:
                        shutil.copyfileobj(source, target)
            return found
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ImageError(f"the archive is damaged, encrypted or of an unknown kind ({error})") from error


def _check(members: list[zipfile.ZipInfo], archive: Path, into: Path) -> None:
    """By the declared sizes, past which zipfile never reads."""
    total = sum(member.file_size for member in members)
    if len(members) > MAX_MEMBERS or total > MAX_UNPACKED or any(m.file_size > MAX_BYTES for m in members):
        raise ImageError(
            f"past the limits of {MAX_MEMBERS:,} files, {MAX_UNPACKED >> 30} GiB, or {MAX_BYTES >> 30} GiB a file"
        )
    if total > max(RATIO_FROM, MAX_RATIO * archive.stat().st_size):
        raise ImageError(f"the archive would unpack to more than {MAX_RATIO} times its size")
    if 2 * total > shutil.disk_usage(into).free:
        raise ImageError("there is not enough room to unpack the archive")
