"""A DICOM image's pixel values, and nothing that was stored around them.

Compressed frames have many places for text: comments, EXIF, thumbnails, boxes, padding. Even plain ones have
unused bits and trailing bytes. None of these survives decoding.
"""

import numpy as np
from pydicom import Dataset, uid
from pydicom.pixels.utils import get_expected_length, pack_bits, pixel_array

from hdm_desktop.domain.errors import ImageError
from hdm_desktop.imaging import codecs
from hdm_desktop.imaging.files import MAX_BYTES
from hdm_desktop.imaging.picture import Pixels


def copy(source: Dataset, target: Dataset, frames: int) -> None:
    """Give `target` the frames of `source`, uncompressed, with their description and transfer syntax."""
    syntax = source.file_meta.TransferSyntaxUID
    if get_expected_length(source) >= MAX_BYTES:
        raise ImageError(f"larger than the limit of {MAX_BYTES // 2**30} GiB once it is decompressed")
    plugin = codecs.PLUGIN if codecs.is_available(syntax) else ""
    pixels = np.stack([pixel_array(source, index=at, decoding_plugin=plugin) for at in range(frames)])
    # A plain syntax stays, since lookup tables are in its byte order.
    target.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian if syntax.is_compressed else syntax
    if syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit):
        target.LossyImageCompression = "01"
    if pixels.ndim == 4:
        target.PhotometricInterpretation = "RGB"
        target.PlanarConfiguration = 0
        pixels = np.minimum(pixels, min(2**source.BitsStored - 1, np.iinfo(pixels.dtype).max))
    data = pixels.astype(pixels.dtype.newbyteorder("<" if syntax.is_little_endian else ">")).tobytes()
    if pixels.dtype.kind == "f":
        setattr(target, "FloatPixelData" if pixels.itemsize == 4 else "DoubleFloatPixelData", data)
    elif source.BitsAllocated == 1:
        target.add_new("PixelData", "OB", pack_bits(pixels.ravel()))
    else:
        _describe_integers(target, pixels)
        target.add_new("PixelData", "OB" if pixels.itemsize == 1 else "OW", data)


def _describe_integers(target: Dataset, pixels: Pixels) -> None:
    """A compressed frame may be deeper than its header says. Plain pixels are cut to the header's depth."""
    signed = pixels.dtype.kind == "i"
    needed = max(int(pixels.max()), ~int(pixels.min()), 0).bit_length() + signed
    target.PixelRepresentation = int(signed)
    target.BitsAllocated = 8 * pixels.itemsize
    target.BitsStored = min(max(target.BitsStored, needed), target.BitsAllocated)
    target.HighBit = target.BitsStored - 1
