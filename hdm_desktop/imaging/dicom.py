"""DICOM: what a file says of itself, and its pixels with the transforms that it names."""

import io
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.multival import MultiValue
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import pixel_array

from hdm_desktop.domain import patients
from hdm_desktop.domain.errors import ImageError
from hdm_desktop.imaging import annotations, codecs
from hdm_desktop.imaging.picture import Picture, Pixels, Rescale, Table, Voi, Window, check_size, full_range

# pydicom's warnings quote header values, which may identify a patient.
warnings.filterwarnings("ignore", module="pydicom")

_RADIOGRAPHS = {"CR", "DX", "RG"}
_SYNTAX_OF_ENCODING = {
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}


def recognises(head: bytes) -> bool:
    """The DICM marker or, with no preamble, a first element of group 2 or 8."""
    return head[128:132] == b"DICM" or head[:2] in (b"\x02\x00", b"\x08\x00", b"\x00\x08")


def describe(data: bytes) -> dict[str, str]:
    """The header fields of an `ImageFile`."""
    dataset = parse(data)
    fields = {"uid": "SOPInstanceUID", "patient": "PatientID", "date": "StudyDate"}
    if dataset.get("Modality") in _RADIOGRAPHS:
        fields["study"] = "StudyInstanceUID"
    found = {name: str(dataset.get(keyword) or "").strip() for name, keyword in fields.items()}
    for name, keyword in (("body_part", "BodyPartExamined"), ("view", "ViewPosition")):
        found[name] = str(dataset.get(keyword) or "").strip().upper()
    return found | {"identity": patients.identity(*_particulars(dataset))}


def read_particulars(path: Path, patient: str) -> tuple[str, ...]:
    """The issuer, name and birth date that a file's header gives, if it is still this patient's."""
    try:
        header = pydicom.dcmread(path, stop_before_pixels=True, force=True)
        if str(header.get("PatientID") or "").strip() == patient:
            return _particulars(header)
    except Exception:  # pydicom raises every kind of exception on damaged input
        pass
    return "", "", ""


def _particulars(dataset: Dataset) -> tuple[str, ...]:
    keywords = "IssuerOfPatientID", "PatientName", "PatientBirthDate"
    return tuple(str(dataset.get(keyword) or "").strip() for keyword in keywords)


def size(data: bytes) -> tuple[int, int]:
    dataset = parse(data)
    return dataset.Columns, dataset.Rows


def decode(data: bytes, frame: int) -> Picture:
    """One frame, with the file's own modality transform and first VOI."""
    dataset = parse(data)
    plugin = codecs.PLUGIN if codecs.is_available(dataset.file_meta.TransferSyntaxUID) else ""
    stored = pixel_array(dataset, index=frame, decoding_plugin=plugin)
    stored = stored.astype(stored.dtype.newbyteorder("="), copy=False)
    photometric, measures = dataset.PhotometricInterpretation, _macro(dataset, frame, "PixelMeasuresSequence")
    if photometric == "PALETTE COLOR":
        colour = apply_color_lut(stored, dataset)[..., :3]
        picture = Picture(colour, Window(0, np.iinfo(colour.dtype).max))
    elif stored.ndim == 3:
        picture = Picture(stored, Window(0, 2**dataset.BitsStored - 1))
    else:
        modality, choices = _modality(dataset, frame), tuple(_vois(dataset, frame))
        voi = choices[0][1] if choices else full_range(modality(_unpadded(dataset, stored)))
        inverted = photometric == "MONOCHROME1" or dataset.get("PresentationLUTShape") == "INVERSE"
        picture = Picture(stored, voi, modality, inverted, choices=choices)
    return replace(
        picture,
        frames=int(dataset.get("NumberOfFrames") or 1),
        scale=annotations.scale(dataset, measures),
        caption=annotations.caption(dataset),
        shutter=_if_whole(lambda: annotations.shutter(dataset)),
        shutter_grey=(dataset.get("ShutterPresentationValue") or 0) >> 8,
        overlay=_if_whole(lambda: annotations.overlay(dataset, frame)),
    )


def _if_whole(mask: Callable[[], Pixels | None]) -> Pixels | None:
    """A malformed shutter or overlay is left off, which hides nothing, rather than cost the image."""
    try:
        return mask()
    except (AttributeError, KeyError, TypeError, ValueError):
        return None


def parse(data: bytes) -> Dataset:
    dataset = pydicom.dcmread(io.BytesIO(data), force=True)
    if not any(keyword in dataset for keyword in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")):
        raise ImageError("a DICOM file with no image in it")
    check_size(dataset.Rows, dataset.Columns)
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit, little = dataset.original_encoding
        dataset.file_meta.TransferSyntaxUID = _SYNTAX_OF_ENCODING[bool(implicit), bool(little)]
    return dataset


def _macro(dataset: Dataset, frame: int, sequence: str) -> Any:
    """Where an enhanced object keeps a frame's attributes; the data set itself otherwise."""
    for groups, index in (("PerFrameFunctionalGroupsSequence", frame), ("SharedFunctionalGroupsSequence", 0)):
        items = dataset.get(groups) or []
        if index < len(items) and items[index].get(sequence):
            return items[index].get(sequence)[0]
    return dataset


def _modality(dataset: Dataset, frame: int) -> Rescale | Table:
    source = _macro(dataset, frame, "PixelValueTransformationSequence")
    for item in _tables(source, "ModalityLUTSequence"):
        return _table(dataset, item)
    return Rescale(float(source.get("RescaleSlope") or 1), float(source.get("RescaleIntercept") or 0))


def _vois(dataset: Dataset, frame: int) -> Iterator[tuple[str, Voi]]:
    """The file's tables and then its windows, each with its name."""
    source = _macro(dataset, frame, "FrameVOILUTSequence")
    for number, item in enumerate(_tables(source, "VOILUTSequence"), start=1):
        table = _table(dataset, item)
        entries = table.entries / max(2 ** item.LUTDescriptor[2] - 1, table.entries.max())
        yield item.get("LUTExplanation") or f"Table {number}", Table(table.first, entries)
    function, names = (
        source.get("VOILUTFunction") or "LINEAR",
        _values(source.get("WindowCenterWidthExplanation")),
    )
    for at, (centre, width) in enumerate(
        zip(*(map(float, _values(source.get(k))) for k in ("WindowCenter", "WindowWidth")), strict=False)
    ):
        # PS3.3 C.11.2.1.2: LINEAR ends one value short of centre + width / 2.
        window = Window(
            centre - width / 2, centre + width / 2 - (function == "LINEAR"), function == "SIGMOID"
        )
        if width > 0:
            yield names[at] if at < len(names) else f"Window {at + 1}", window


def _tables(source: Dataset, sequence: str) -> list[Dataset]:
    return [item for item in source.get(sequence) or [] if item.get("LUTDescriptor") and item.get("LUTData")]


def _table(dataset: Dataset, item: Dataset) -> Table:
    length, first, _ = item.LUTDescriptor
    data = item.LUTData
    if isinstance(data, bytes):
        order = "<" if dataset.file_meta.TransferSyntaxUID.is_little_endian else ">"
        data = np.frombuffer(data, "u1" if len(data) == length else f"{order}u2")
    return Table(first, np.array(data, dtype=np.float64, ndmin=1))


def _unpadded(dataset: Dataset, stored: Pixels) -> Pixels:
    padding = dataset.get("PixelPaddingValue")
    if not isinstance(padding, int):
        return stored
    low, high = sorted((padding, dataset.get("PixelPaddingRangeLimit", padding)))
    inside: Pixels = stored[(stored < low) | (stored > high)]
    return inside


def _values(value: Any) -> list[Any]:
    return [item for item in (value if isinstance(value, MultiValue) else [value]) if item not in (None, "")]
