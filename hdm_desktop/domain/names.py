"""Case names from file names."""

import re

_ENDING = re.compile(r"(.+)\.(png|jpe?g|tiff?|dcm|dicom)", re.IGNORECASE)
_SLASH = r"[/\\](?:\./)?"  # "/./" marks where an import began
_CHEXPERT = re.compile(rf"(patient\d+){_SLASH}(study\d+){_SLASH}(view\d+_[a-z]+)(?:\.(\w+))?$", re.IGNORECASE)


def parts(path: str) -> list[str]:
    return [part for part in path.replace("\\", "/").split("/") if part not in ("", ".", "..")] or [path]


def split_name(path: str) -> tuple[str, str]:
    """A file's stem and its image ending, if it has one.

    CheXpert's files differ only in their folders, so those stay in the stem.
    """
    if "." not in path and "/" not in path and "\\" not in path:
        return path, ""
    if match := _CHEXPERT.search(path):
        return "_".join(match.groups()[:3]), match[4] or ""
    name = parts(path)[-1]
    match = _ENDING.fullmatch(name)
    return (match[1], match[2]) if match else (name, "")


def case_name(path: str) -> str:
    """A file's stem. What has no image ending is a name already."""
    stem, ending = split_name(path)
    return stem if ending or chexpert_patient(path) else path


def chexpert_patient(path: str) -> str:
    return match[1].lower() if (match := _CHEXPERT.search(path)) else ""


def without_zeros(name: str) -> str:
    """A spreadsheet drops a number's leading zeros."""
    return name.lstrip("0") if name.isdecimal() else name
