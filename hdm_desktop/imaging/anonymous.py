"""A copy of an image that says nothing of the patient outside its pixels."""

import io
from pathlib import Path

import pydicom
from PIL import Image
from pydicom import Dataset, uid

from hdm_desktop.domain.errors import ImageError
from hdm_desktop.domain.records import ImageFile
from hdm_desktop.imaging import bare_pixels, dicom, files
from hdm_desktop.imaging.display_attributes import display_attributes

_METHOD = ["HDM Desktop: only attributes for display kept", "UIDs replaced", "Pixels decoded, not cleaned"]
# The Patient and the General Study, Series, Equipment and Image modules want these, even if empty.
_TYPE_2 = (
    "PatientName",
    "PatientID",
    "PatientBirthDate",
    "PatientSex",
    "StudyDate",
    "StudyTime",
    "ReferringPhysicianName",
    "StudyID",
    "AccessionNumber",
    "SeriesNumber",
    "Manufacturer",
    "InstanceNumber",
    "PatientOrientation",
)


def new_uid() -> str:
    """Made from a random UUID (PS3.5 B.2), so it says nothing of the original."""
    return uid.generate_uid(prefix=None)


def write_anonymous(file: ImageFile, target: Path, study_uid: str | None = None) -> None:
    """Give the images of one case the same `study_uid`. Without one, a DICOM copy is a study of its own."""
    first = files.load(Path(file.path), file.sha256)
    if files.with_bytes(file, files.is_raster):
        frames = [Image.fromarray(files.load(Path(file.path), frame=at).stored) for at in range(first.frames)]
        frames[0].save(target, "TIFF", compression="tiff_deflate", save_all=True, append_images=frames[1:])
    else:
        study = study_uid or new_uid()
        target.write_bytes(files.with_bytes(file, lambda data: _anonymous_dicom(data, study, first.frames)))


def _anonymous_dicom(data: bytes, study_uid: str, frames: int) -> bytes:
    source = dicom.parse(data)
    if source.get("BurnedInAnnotation") == "YES":
        raise ImageError("its header says that text about the patient is burned into its pixels")
    clean = display_attributes(source)
    clean.file_meta = pydicom.FileMetaDataset()
    bare_pixels.copy(source, clean, frames)
    clean.SOPClassUID = _standard_class(source)
    clean.StudyInstanceUID = study_uid
    clean.SeriesInstanceUID = new_uid()
    clean.SOPInstanceUID = new_uid()
    clean.PatientIdentityRemoved = "YES"
    clean.DeidentificationMethod = _METHOD
    for keyword in _TYPE_2:
        clean.setdefault(keyword, None)
    written = io.BytesIO()
    clean.save_as(written, enforce_file_format=True)
    return written.getvalue()


def _standard_class(source: Dataset) -> uid.UID:
    """A private class names its maker, and may hold anything."""
    stated = uid.UID(str(source.get("SOPClassUID")))
    return stated if stated.type == "SOP Class" else uid.SecondaryCaptureImageStorage
