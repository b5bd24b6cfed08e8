"""A phantom as a DICOM file."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid


def write_phantom(path: Path, pixels: NDArray[np.uint16]) -> None:
    """The file's name is also its patient's, and the same name gives the same UIDs."""
    dataset = Dataset()
    dataset.SOPClassUID = uid.ComputedRadiographyImageStorage
    for keyword in ("SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID"):
        setattr(dataset, keyword, uid.generate_uid(entropy_srcs=[keyword, path.stem]))
    dataset.PatientName, dataset.PatientID = "SYNTHETIC^PHANTOM", path.stem
    dataset.ImageType, dataset.ImageComments = ["DERIVED", "SECONDARY"], "Synthetic phantom; not a patient"
    dataset.Modality, dataset.BodyPartExamined, dataset.ViewPosition = "CR", "CHEST", "PA"
    dataset.ImagerPixelSpacing = [0.7, 0.7]
    dataset.WindowCenter, dataset.WindowWidth = 2048, 4096
    dataset.set_pixel_data(pixels, "MONOCHROME2", 12, generate_instance_uid=False)
    dataset.save_as(path, enforce_file_format=True)
