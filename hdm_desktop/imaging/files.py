"""Recognise a file by its content, and open it."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from PIL import Image

from hdm_desktop.domain.errors import ImageError, explain
from hdm_desktop.domain.records import ImageFile
from hdm_desktop.imaging import raster
from hdm_desktop.imaging.picture import Picture

MAX_BYTES = 2 * 2**30
T = TypeVar("T")


def describe(path: Path) -> ImageFile:
    """Hash and header, without decoding the pixels."""
    return _read(path, lambda format_, data: ImageFile(str(path), _digest(data), **format_.describe(data)))


def load(path: Path, sha256: str = "", frame: int = 0) -> Picture:
    """Decode one frame. With `sha256`, refuse any other file that has come to lie at this path."""
    picture: Picture = _read(path, lambda format_, data: format_.decode(data, frame), sha256)
    return picture


def size(file: ImageFile) -> tuple[int, int]:
    """Width and height, without decoding the pixels."""
    found: tuple[int, int] = _read(Path(file.path), lambda format_, data: format_.size(data), file.sha256)
    return found


def with_bytes(file: ImageFile, use: Callable[[bytes], T]) -> T:
    """pydicom parses an element only when it is first used, so whatever uses a header belongs in here."""
    return _read(Path(file.path), lambda _, data: use(data), file.sha256)


def as_shown(file: ImageFile) -> Image.Image:
    """The first frame as a reader first sees it, which is also what models are given."""
    return Image.fromarray(load(Path(file.path), file.sha256).render())


def is_raster(data: bytes) -> bool:
    """A DICOM preamble may itself hold a TIFF header."""
    return raster.recognises(data) and data[128:132] != b"DICM"


def _read(path: Path, use: Callable[[ModuleType, bytes], T], sha256: str = "") -> T:
    try:
        with path.open("rb") as stream:
            format_ = _format(stream.read(132))
        if path.stat().st_size > MAX_BYTES:
            raise ImageError(f"larger than the limit of {MAX_BYTES // 2**30} GiB")
        data = path.read_bytes()
    except OSError as error:
        raise ImageError(error.strerror or explain(error)) from error
    if sha256 and _digest(data) != sha256:
        raise ImageError("the file has changed since it was imported")
    try:
        return use(format_, data)
    except ImageError:
        raise
    except Exception as error:  # decoders raise every kind of exception on damaged input
        raise ImageError(f"damaged or unsupported: {' '.join(str(error).split())}") from error


def _format(head: bytes) -> ModuleType:
    if is_raster(head):
        return raster
    from hdm_desktop.imaging import dicom  # pydicom is slow to import, and many projects never need it

    if dicom.recognises(head):
        return dicom
    raise ImageError("not a DICOM, PNG, JPEG or TIFF image")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
