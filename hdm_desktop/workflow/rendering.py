"""An image as it is shown, for the screen or as a file."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from hdm_desktop.domain.errors import HdmError, ImageError
from hdm_desktop.domain.records import ImageFile
from hdm_desktop.imaging import files
from hdm_desktop.imaging.picture import Picture, Pixels

SMALLEST_LEVEL = 512
THUMBNAIL = 80


def render(image: Path, out: Path) -> None:
    """The first frame as first shown, as a PNG."""
    if out.exists() and out.samefile(image):
        raise HdmError("The output would overwrite the image itself.")
    try:
        files.as_shown(files.describe(image)).save(out, "PNG", compress_level=1)
    except ImageError as error:
        raise HdmError(f"{image}: {error}.") from error


@lru_cache(maxsize=6)
def for_screen(file: ImageFile, frame: int) -> tuple[Picture, ...]:
    """A frame at full size and then halved again and again, so that any zoom is drawn smoothly and fast."""
    levels = [files.load(Path(file.path), file.sha256, frame)]
    while max(levels[-1].stored.shape[:2]) > SMALLEST_LEVEL:
        levels.append(levels[-1].halved())
    return tuple(levels)


def thumbnail(file: ImageFile) -> Pixels:
    """RGB, at most `THUMBNAIL` on a side."""
    image = files.as_shown(file)
    image.thumbnail((THUMBNAIL, THUMBNAIL))
    return np.array(image.convert("RGB"))
