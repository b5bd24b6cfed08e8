"""A copy of an image that says nothing of the patient outside its pixels."""

import io
from pathlib import Path

import pydicom
from PIL import Image
from pydicom import Dataset, uid

from hdm_desktop.domain.errors import ImageError
from hdm_desktop.domain.records import ImageFile
from hdm_desktop.imaging import dicom, files

# Only what is needed to show the image is kept, so that nothing unforeseen slips through.
_KEPT = {"SOPClassUID", "Modality", "BodyPartExamined", "ViewPosition", "ImageLaterality", "Laterality"}
_KEPT |= {"ImagerPixelSpacing", "PresentationLUTShape"}
_KEPT |= {"SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"}
_PIXEL_GROUPS, _SHUTTERS = (0x0028, 0x7FE0), range(0x00181600, 0x00181623)
_FREE_TEXT = {"LO", "LT", "ST", "UT", "SH", "PN", "UI", "UR", "DA", "DT", "TM", "UC", "UN"}


def write_anonymous(file: ImageFile, target: Path) -> None:
    first = files.load(Path(file.path), file.sha256)
    if files.with_bytes(file, files.is_raster):
        frames = [Image.fromarray(files.load(Path(file.path), frame=at).stored) for at in range(first.frames)]
        frames[0].save(target, "TIFF", compression="tiff_deflate", save_all=True, append_images=frames[1:])
    else:
        target.write_bytes(files.with_bytes(file, _anonymous_dicom))


def _anonymous_dicom(data: bytes) -> bytes:
    source = dicom.parse(data)
    if source.get("BurnedInAnnotation") == "YES":
        raise ImageError("its header says that text about the patient is burned into its pixels")
    clean = _kept(source)
    clean.SOPInstanceUID, clean.file_meta = uid.generate_uid(), pydicom.FileMetaDataset()
    clean.SOPClassUID = source.get("SOPClassUID") or uid.SecondaryCaptureImageStorage
    clean.file_meta.TransferSyntaxUID, clean.PatientIdentityRemoved = (
        source.file_meta.TransferSyntaxUID,
        "YES",
    )
    clean.save_as(written := io.BytesIO(), enforce_file_format=True)
    return written.getvalue()


def _kept(source: Dataset) -> Dataset:
    clean = Dataset()
    for element in source:
        wanted = element.keyword in _KEPT or element.tag.group in _PIXEL_GROUPS or element.tag in _SHUTTERS
        if wanted and element.keyword and element.VR not in _FREE_TEXT:
            clean.add(element)
            if element.VR == "SQ":
                element.value = [_kept(item) for item in element.value]
    return clean
