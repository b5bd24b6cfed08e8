"""PNG, JPEG and TIFF."""

import io

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from hdm_desktop.domain.errors import ImageError
from hdm_desktop.imaging.picture import Picture, Window, check_size, full_range

Image.MAX_IMAGE_PIXELS = None  # check_size holds the limit


def recognises(head: bytes) -> bool:
    return head.startswith((b"\x89PNG", b"\xff\xd8\xff", b"II*\x00", b"MM\x00*"))


def describe(data: bytes) -> dict[str, str]:
    """These formats say nothing of the patient; this only checks that the file opens."""
    _open(data)
    return {}


def decode(data: bytes, frame: int) -> Picture:
    """One frame, upright, at full depth, with any transparency laid over black."""
    source = _open(data)
    frames = getattr(source, "n_frames", 1)
    source.seek(frame)
    image = ImageOps.exif_transpose(source)
    if image.mode.startswith(("I", "F")):
        deep = np.asarray(image)
        deep = deep.astype(deep.dtype.newbyteorder("="), copy=False)
        return Picture(deep, full_range(deep), frames=frames)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return Picture(np.asarray(image.convert(mode)), Window(0, 255), frames=frames)


def size(data: bytes) -> tuple[int, int]:
    """Width and height as shown, which is upright."""
    image = _open(data)
    on_its_side = image.getexif().get(ExifTags.Base.Orientation, 1) > 4 and image.format != "TIFF"
    return (image.height, image.width) if on_its_side else image.size  # Pillow turns a TIFF's size itself


def _open(data: bytes) -> Image.Image:
    try:
        image = Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "TIFF"))
    except UnidentifiedImageError:
        raise ImageError("damaged: its header cannot be read") from None
    check_size(image.height, image.width)
    return image
