"""A finding's side must agree with where its box lies."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from hdm_desktop.domain.errors import HdmError, ImageError
from hdm_desktop.domain.records import Answer, Box, ImageFile
from hdm_desktop.domain.task import Task
from hdm_desktop.imaging import files, orientation

_OPPOSITE = {"left": "right", "right": "left"}
_CHEST = re.compile(r"chest|thora[xc]|cxr|pleural|cardiomegaly", re.IGNORECASE)
_NO_FRONTAL_FILM = re.compile(r"ultraso|sonogra|micrograph|histolog|mammogra", re.IGNORECASE)


def check(task: Task, images: Sequence[ImageFile], answer: Answer) -> None:
    """Refuse a left finding with a box wholly on the patient's right, and the reverse.

    It opens only the files that bear the box of such a finding.
    """
    sides = {task.label(label): side for label, side in answer.sides.items() if side in _OPPOSITE}
    by_hash = {image.sha256: image for image in images}
    for box in answer.boxes:
        label = task.label(box.label)
        if label not in sides or box.image not in by_hash:
            continue
        try:
            found = _side_of(task, by_hash[box.image], box)
        except ImageError as error:
            raise HdmError(f"The side of {label} cannot be checked against its image: {error}.") from error
        if found == _OPPOSITE[sides[label]]:
            raise HdmError(
                f"Not signed: {label} is marked {sides[label]}, but its box is on the patient's {found}. "
                "Change the side, or remove the box and draw it again."
            )


def _side_of(task: Task, image: ImageFile, box: Box) -> str | None:
    """None for a box across the midline, and on an image that has none."""
    leftward = None if image.lateral else files.with_bytes(image, partial(_leftward, task, image))
    if leftward is None:
        return None
    across, down = leftward
    width, height = files.size(image)
    left, top, right, bottom = box.within(width, height)
    corners = [across * (x - width / 2) + down * (y - height / 2) for x, y in ((left, top), (right, bottom))]
    if min(corners) >= 0:
        return "left"
    return "right" if max(corners) <= 0 else None


def _leftward(task: Task, image: ImageFile, data: bytes) -> orientation.Direction | None:
    chest = _is_of_frontal_chests(task)
    if files.is_raster(data):
        # With no header, data sets tell the view in the file's name.
        return orientation.FACING if chest and not orientation.says_lateral(Path(image.path).stem) else None
    from hdm_desktop.imaging import dicom  # pydicom is slow to import

    return orientation.leftward(dicom.parse(data), chest)


def _is_of_frontal_chests(task: Task) -> bool:
    """Many tasks leave their subject unsaid, so the name and the labels count too."""
    if _NO_FRONTAL_FILM.search(f"{task.name} {task.subject}") or orientation.says_lateral(task.subject):
        return False
    return any(_CHEST.search(words) for words in (task.name, task.subject, *task.labels))
