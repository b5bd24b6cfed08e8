"""Case names from file names."""

import re

_ENDING = re.compile(r"(.+)\.(?:png|jpe?g|tiff?|dcm|dicom)", re.IGNORECASE)
_CHEXPERT = re.compile(r"(patient\d+)[/\\](study\d+)[/\\](view\d+_[a-z]+)(?:\.\w+)?$", re.IGNORECASE)


def parts(path: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", path) if part not in ("", ".")] or [path]


def case_name(path: str) -> str:
    """A file's name without its folders and ending. CheXpert's files differ only in their folders, so those stay.

    What has no image ending is a name already.
    """
    if match := _CHEXPERT.search(path):
        return "_".join(match.groups())
    match = _ENDING.fullmatch(parts(path)[-1])
    return match[1] if match else path


def chexpert_patient(path: str) -> str:
    return match[1].lower() if (match := _CHEXPERT.search(path)) else ""


def without_zeros(name: str) -> str:
    """A spreadsheet drops a number's leading zeros."""
    return name.lstrip("0") if name.isdecimal() else name
