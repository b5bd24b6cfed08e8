"""Whether a path in a table is that of an imported image."""

from enum import IntEnum
from functools import lru_cache
from pathlib import Path, PurePath
from typing import NamedTuple

from hdm_desktop.domain.names import chexpert_patient, parts, split_name
from hdm_desktop.domain.words import fold

ROOT = "/./"  # in a source, what was imported starts here
BY_CONTENT = "sha256:"  # in place of a path, where a table gave the hash of the image that a case awaits
_SAME_ENDING = {"jpeg": "jpg", "tiff": "tif", "dicom": "dcm"}
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev"}


class Fit(IntEnum):
    NO = 0
    LOOSELY = 1  # nothing contradicts, but some of what the row gives cannot be confirmed
    EXACTLY = 2
    BY_CONTENT = 3


class FilePath(NamedTuple):
    """Folded, with `folders` innermost first. The first `within` of them lie within what was imported."""

    text: str
    stem: str
    ending: str
    folders: tuple[str, ...]
    within: int

    def __str__(self) -> str:
        return self.text.rpartition(ROOT)[2]


def source(file: PurePath, root: PurePath) -> str:
    """How an image's path is remembered. `root` is the outermost folder that was imported."""
    text = f"{root.parent.as_posix().rstrip('/')}{ROOT}{file.relative_to(root.parent).as_posix()}"
    return text.encode(errors="replace").decode()


@lru_cache(maxsize=1024)
def parse(text: str) -> FilePath:
    stem, ending = split_name(text)
    # CheXpert's folders are part of its names.
    folders = [] if chexpert_patient(text) else parts(text)[:-1]
    within = len(parts(text.rpartition(ROOT)[2])) - 1
    folded = tuple(fold(folder).removesuffix(".zip") for folder in reversed(folders))
    return FilePath(text, fold(stem), ending.lower(), folded, within)


def fit(row: FilePath, image: FilePath) -> Fit:
    """For two paths of one stem. The row's ending and folders count as far as it gives them.

    Above what was imported the folders may differ, as they do on another computer, unless the row's
    plainly means another place.
    """
    found = Fit.EXACTLY
    if row.ending and row.ending != image.ending:
        if image.ending and _SAME_ENDING.get(row.ending, row.ending) != _SAME_ENDING.get(
            image.ending, image.ending
        ):
            return Fit.NO
        found = Fit.LOOSELY
    for depth, (theirs, ours) in enumerate(zip(row.folders, image.folders, strict=False)):
        if theirs != ours:
            elsewhere = depth < image.within or {theirs, ours} <= _SPLITS or _lies_beside(row, image, depth)
            return Fit.NO if elsewhere else Fit.LOOSELY
    return found if len(row.folders) <= len(image.folders) else Fit.LOOSELY


def _lies_beside(row: FilePath, image: FilePath, depth: int) -> bool:
    """Whether the folder that the row names exists here too, beside the image's."""
    beside = Path(image.text).parents[depth].parent
    return beside.joinpath(*parts(row.text)[-depth - 2 : -1]).is_dir()
