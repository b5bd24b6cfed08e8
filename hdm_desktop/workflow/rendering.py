"""An image as it is shown, for the screen or as a file."""

from functools import lru_cache
from pathlib import Path

from hdm_desktop.domain.errors import HdmError, ImageError
from hdm_desktop.domain.records import ImageFile
from hdm_desktop.imaging import files
from hdm_desktop.imaging.picture import Picture

SMALLEST_LEVEL = 512


def render(image: Path, out: Path) -> None:
    """The first frame as first shown, as a PNG."""
    if out.exists() and out.samefile(image):
        raise HdmError("The output would overwrite the image itself.")
    try:
        files.as_shown(files.describe(image)).save(out, "PNG", compress_level=1)
    except ImageError as error:
        raise HdmError(f"{image}: {error}.") from error


@lru_cache(maxsize=4)
def for_screen(file: ImageFile, frame: int) -> tuple[Picture, ...]:
    """A frame at full size and then halved again and again, so that any zoom is drawn smoothly and fast."""
    levels = [files.load(Path(file.path), file.sha256, frame)]
    while max(levels[-1].stored.shape[:2]) > SMALLEST_LEVEL:
        levels.append(levels[-1].halved())
    return tuple(levels)
