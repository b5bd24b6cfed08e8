"""A pydicom decoding plugin on imagecodecs, which covers 12-bit and lossless JPEG without GPL code."""

import os

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.pixels.decoders.base import DecodeRunner, get_decoder

PLUGIN = "imagecodecs"
_SYNTAXES = [*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes]
# Multi-component JPEG 2000 has no decoder in pydicom to plug into.
DECODER_DEPENDENCIES = {
    syntax: ("imagecodecs",) for syntax in _SYNTAXES if syntax not in (uid.JPEG2000MC, uid.JPEG2000MCLossless)
}


def is_available(syntax: str) -> bool:
    """Part of pydicom's plugin protocol."""
    return syntax in DECODER_DEPENDENCIES


def decode_frame(source: bytes, runner: DecodeRunner) -> bytearray:
    """One frame as little-endian, pixel-interleaved samples."""
    syntax = runner.transfer_syntax
    if syntax in uid.JPEG2000TransferSyntaxes:
        frame = imagecodecs.jpeg2k_decode(source, numthreads=min(4, os.cpu_count() or 1))
        if runner.photometric_interpretation in ("YBR_ICT", "YBR_RCT"):
            runner.set_option("photometric_interpretation", "RGB")
    elif syntax in uid.JPEGLSTransferSyntaxes:
        frame = imagecodecs.jpegls_decode(source)
    elif runner.samples_per_pixel == 1:
        frame = imagecodecs.jpeg_decode(source)
    else:
        # Equal spaces mean "no conversion": pydicom converts, by what the data set says.
        frame = imagecodecs.jpeg8_decode(source, colorspace="RGB", outcolorspace="RGB")
    if syntax == uid.JPEGExtended12Bit and not runner.pixel_representation:
        # Lossy decoding overshoots, and pydicom's masking would wrap white round to black.
        frame = np.minimum(frame, 2 ** min(runner.bits_stored, 8 * frame.itemsize) - 1)
    runner.set_option("bits_allocated", 8 * frame.itemsize)
    if runner.samples_per_pixel > 1:
        runner.set_option("planar_configuration", 0)
    return bytearray(np.ascontiguousarray(frame).data)


for _syntax in DECODER_DEPENDENCIES:
    get_decoder(_syntax).add_plugin(PLUGIN, (__name__, decode_frame.__name__))
