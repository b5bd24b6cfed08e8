"""What a DICOM file says beside its pixels: identity, scale, shutters and overlays."""

import numpy as np
from PIL import Image, ImageDraw
from pydicom import Dataset
from pydicom.multival import MultiValue

from hdm_desktop.imaging.picture import Caption, Pixels, Scale

_SIDES = {"L": "Left", "R": "Right", "B": "Both sides"}
_PROJECTIONS = {"CR", "DX", "RG", "MG", "XA", "RF", "IO"}


def caption(dataset: Dataset) -> Caption:
    name = " ".join(str(dataset.get("PatientName") or "").partition("=")[0].replace("^", " ").split())
    side = _SIDES.get(str(dataset.get("ImageLaterality") or dataset.get("Laterality")), "")
    return Caption(name, str(dataset.get("PatientID") or ""), side, str(dataset.get("Modality") or ""))


def pair(source: Dataset, keyword: str) -> tuple[float, float] | None:
    """Two positive numbers, or nothing."""
    found = source.get(keyword)
    valid = isinstance(found, MultiValue) and len(found) == 2 and all(value and value > 0 for value in found)
    return (float(found[0]), float(found[1])) if valid else None


def scale(dataset: Dataset, measures: Dataset) -> Scale:
    """PS3.3 10.7.1: a projection's Pixel Spacing is in the patient only if the file shows that it was corrected."""
    spacing, detector = pair(measures, "PixelSpacing"), pair(dataset, "ImagerPixelSpacing")
    corrected = dataset.get("PixelSpacingCalibrationType") or (detector and spacing != detector)
    if spacing and (corrected or dataset.get("Modality") not in _PROJECTIONS):
        return Scale(*spacing, "calibrated")
    if at_detector := detector or spacing:
        return Scale(*at_detector, "at the detector")
    down, across = pair(dataset, "PixelAspectRatio") or (1, 1)
    return Scale(down / across)


def shutter(dataset: Dataset) -> Pixels | None:
    """True where a display shutter hides the image. DICOM counts rows and columns from 1."""
    shapes = dataset.get("ShutterShape") or []
    shapes = [shapes] if isinstance(shapes, str) else shapes
    if not shapes:
        return None
    rows, columns = np.ogrid[1 : dataset.Rows + 1, 1 : dataset.Columns + 1]
    hidden = np.zeros((dataset.Rows, dataset.Columns), bool)
    if "RECTANGULAR" in shapes:
        hidden |= (columns < int(dataset.ShutterLeftVerticalEdge)) | (
            columns > int(dataset.ShutterRightVerticalEdge)
        )
        hidden |= (rows < int(dataset.ShutterUpperHorizontalEdge)) | (
            rows > int(dataset.ShutterLowerHorizontalEdge)
        )
    if "CIRCULAR" in shapes:
        (row, column), spacing = map(int, dataset.CenterOfCircularShutter), scale(dataset, dataset)
        hidden |= ((rows - row) * spacing.aspect) ** 2 + (columns - column) ** 2 > int(
            dataset.RadiusOfCircularShutter
        ) ** 2
    if "POLYGONAL" in shapes:
        corners, mask = (
            [int(v) - 1 for v in dataset.VerticesOfThePolygonalShutter],
            Image.new("1", hidden.shape[::-1], 1),
        )
        ImageDraw.Draw(mask).polygon(list(zip(corners[1::2], corners[::2], strict=True)), fill=0)
        hidden |= np.asarray(mask)
    if "BITMAP" in shapes:
        hidden |= _plane(dataset, dataset.ShutterOverlayGroup, 0)
    return hidden if hidden.any() else None


def overlay(dataset: Dataset, frame: int) -> Pixels | None:
    """True where any overlay plane is set on this frame."""
    groups = [g for g in range(0x6000, 0x6020, 2) if (g, 0x3000) in dataset and dataset[g, 0x3000].value]
    planes = [
        _plane(dataset, group, frame) for group in groups if group != dataset.get("ShutterOverlayGroup")
    ]
    return np.asarray(np.any(planes, axis=0)) if planes else None


def _plane(dataset: Dataset, group: int, frame: int) -> Pixels:
    bits, placed = dataset.overlay_array(group), np.zeros((dataset.Rows, dataset.Columns), bool)
    if bits.ndim == 3:
        at = frame - (int(dataset[group, 0x51].value) - 1 if (group, 0x51) in dataset else 0)
        bits = bits[at] if 0 <= at < len(bits) else bits[0] * 0
    origin = np.array(dataset[group, 0x50].value if (group, 0x50) in dataset else (1, 1)) - 1
    points = np.argwhere(bits) + origin
    placed[tuple(points[((points >= 0) & (points < placed.shape)).all(axis=1)].T)] = True
    return placed
