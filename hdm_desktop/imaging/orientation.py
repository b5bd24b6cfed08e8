"""Which way the patient's left lies in a DICOM image that shows both their sides."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydicom import Dataset

Direction = tuple[int, int]
"""A step across and down the image's own pixels."""

FACING: Direction = (1, 0)  # as if facing the patient, whose left is then the image's right
MIN_COSINE = 0.9

_LATERAL = re.compile(r"(?<![a-z])lat(eral)?(?![a-z])", re.IGNORECASE)
_FRONTAL = re.compile(r"^(AP|PA)\b(?!.*OBL)")
_DECUBITUS = {"RLD", "LLD"}
_CENTRED_PARTS = re.compile(r"CHEST|THORAX|LUNG|HEART|ABD|KUB|PELVIS|SPINE|NECK|HEAD|SKULL|BRAIN|WHOLE ?BODY")
_RADIOGRAPHS = {"CR", "DX", "RG", "OT", ""}  # a scanned or converted film is "other"


def says_lateral(words: str) -> bool:
    return bool(_LATERAL.search(words))


def leftward(dataset: "Dataset", chest: bool) -> Direction | None:
    """None where the image's middle is not the patient's. `chest` stands in for a body part left unnamed."""
    view = _text(dataset, "ViewPosition")
    part = _text(dataset, "BodyPartExamined")
    centred = _CENTRED_PARTS.search(part) if part else chest
    if not centred or _has_no_midline(dataset):
        return None
    if view and not (_FRONTAL.search(view) or view in _DECUBITUS):
        return None
    if not view and says_lateral(_text(dataset, "SeriesDescription")):
        return None
    if cosines := _cosines(dataset) or _letters(dataset):
        across, down = (round(cosine) if abs(cosine) >= MIN_COSINE else 0 for cosine in cosines)
        return (across, down) if across or down else None
    # A decubitus film is hung either way up.
    return FACING if _text(dataset, "Modality") in _RADIOGRAPHS and view not in _DECUBITUS else None


def _has_no_midline(dataset: "Dataset") -> bool:
    sides = {_text(dataset, "ImageLaterality"), _text(dataset, "Laterality")}
    return (
        bool(sides & {"L", "R"})
        or _text(dataset, "Modality") in {"MG", "US"}
        or _text(dataset, "AnatomicalOrientationType") == "QUADRUPED"  # whose L is "lateral"
    )


def _cosines(dataset: "Dataset") -> tuple[float, float] | None:
    """How far a row and a column run to the patient's left, which is +x (PS3.3 C.7.6.2.1.1)."""
    if "ImageOrientationPatient" not in dataset or dataset["ImageOrientationPatient"].VM != 6:
        return None
    return float(dataset.ImageOrientationPatient[0]), float(dataset.ImageOrientationPatient[3])


def _letters(dataset: "Dataset") -> tuple[float, float] | None:
    """The same from Patient Orientation, where each value's first letter leads (PS3.3 C.7.6.1.1.1)."""
    if "PatientOrientation" not in dataset or dataset["PatientOrientation"].VM != 2:
        return None
    across, down = (
        {"L": 1, "R": -1}.get(value.strip().upper()[:1], 0) for value in dataset.PatientOrientation
    )
    return across, down


def _text(dataset: "Dataset", keyword: str) -> str:
    return str(dataset.get(keyword) or "").strip().upper()
