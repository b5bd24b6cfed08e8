"""The SHA-256 of a file, remembered for large ones until they change."""

import hashlib
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

MIN_REMEMBERED_BYTES = 8 * 2**20
_TICK_SECONDS = 0.02
_COARSE_TICK_SECONDS = 2


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        status = os.fstat(stream.fileno())
        changed_ns = _changed_ns(stream.fileno())
        if status.st_size < MIN_REMEMBERED_BYTES or not changed_ns:
            return hashlib.file_digest(stream, "sha256").hexdigest()
        stamp = f"{status.st_size} {status.st_mtime_ns} {changed_ns} {status.st_ino}"
        note = note_on(path, user_cache_path("hdm-desktop", appauthor=False) / "digests")
        with suppress(OSError, ValueError):
            digest, noted_stamp = note.read_text("ascii").splitlines()
            if noted_stamp == stamp:
                return digest
        # A write in the same tick of the file system's clock would leave the stamp as it is.
        time.sleep(_TICK_SECONDS if changed_ns % 10**9 else _COARSE_TICK_SECONDS)
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    write_note(note, f"{digest}\n{stamp}")  # the stamp comes last, so a note that is cut short fits no file
    return digest


def note_on(path: Path, notes: Path) -> Path:
    """The file in `notes` that is about `path`."""
    return notes / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()


def write_note(note: Path, text: str) -> None:
    """A full or read-only profile must not stop a model from running."""
    with suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(text, "ascii")


def _changed_ns(descriptor: int) -> int:
    """When the file last changed, by the clock that copying tools do not set back; 0 if it has none."""
    if sys.platform == "win32":  # where st_ctime is the time of creation
        import ctypes
        import msvcrt

        basic_info = (ctypes.c_int64 * 5)()  # FILE_BASIC_INFO, whose fourth field is ChangeTime
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))
        ctypes.windll.kernel32.GetFileInformationByHandleEx(handle, 0, basic_info, ctypes.sizeof(basic_info))
        return int(basic_info[3]) * 100
    return os.fstat(descriptor).st_ctime_ns
