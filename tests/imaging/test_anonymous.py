import io
import struct

import imagecodecs
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import DataElement, Dataset, uid
from pydicom.encaps import encapsulate
from pydicom.pixels.utils import pack_bits

from hdm_desktop.domain.errors import ImageError
from hdm_desktop.imaging import files
from hdm_desktop.imaging.anonymous import write_anonymous

SECRET = b"Smith^John"
GREY = np.random.default_rng(0).integers(0, 256, (32, 48), np.uint8)
COLOUR = np.dstack([GREY, GREY[::-1], GREY[:, ::-1]])


def image(syntax=uid.ExplicitVRLittleEndian, frames=(), **attributes):
    made = Dataset()
    made.file_meta = pydicom.FileMetaDataset()
    made.file_meta.TransferSyntaxUID = syntax
    made.SOPClassUID = uid.SecondaryCaptureImageStorage
    made.update(
        {f"{level}InstanceUID": uid.generate_uid() for level in ("SOP", "Series", "Study")}
        | {"Rows": 32, "Columns": 48, "SamplesPerPixel": 1, "PhotometricInterpretation": "MONOCHROME2"}
        | {"BitsAllocated": 8, "BitsStored": 8, "HighBit": 7, "PixelRepresentation": 0}
        | {"NumberOfFrames": len(frames) or 1}
        | {"PixelData": encapsulate(list(frames)) if frames else GREY.tobytes()}
        | attributes
    )
    return made


def copied(source, folder, *study):
    source.save_as(folder / "original", enforce_file_format=True)
    write_anonymous(files.describe(folder / "original"), folder / "copy", *study)
    assert_shown_alike(folder / "original", folder / "copy")
    return folder / "copy"


def assert_shown_alike(original, copy):
    for frame in range(files.load(original).frames):
        before, after = (files.load(path, frame=frame) for path in (original, copy))
        assert np.array_equal(before.stored, after.stored), original.name
        assert np.array_equal(before.render(), after.render()), original.name
        assert (before.frames, before.scale) == (after.frames, after.scale), original.name


def segment(marker, text=SECRET):
    return struct.pack(">HH", marker, len(text) + 2) + text


def with_segments(stream):
    """An application segment, a comment after the scan, and a trailer."""
    return stream[:2] + segment(0xFFE5) + stream[2:-2] + segment(0xFFFE) + stream[-2:] + SECRET


def photograph(pixels):
    exif = Image.Exif()
    exif[0x010E] = SECRET.decode()
    written = io.BytesIO()
    Image.fromarray(pixels).save(written, "JPEG", exif=exif, comment=SECRET, icc_profile=SECRET)
    return with_segments(written.getvalue())


def commented_j2k(pixels):
    stream = imagecodecs.jpeg2k_encode(pixels, codecformat="j2k", reversible=True)
    tile = stream.index(b"\xff\x90")
    return stream[:tile] + segment(0xFF64, b"\0\1" + SECRET) + stream[tile:]


def boxed_jp2(pixels):
    box = struct.pack(">I4s", 8 + len(SECRET), b"xml ") + SECRET
    return imagecodecs.jpeg2k_encode(pixels, codecformat="jp2", reversible=True) + box


IN_COLOUR = {"SamplesPerPixel": 3, "PlanarConfiguration": 0, "PhotometricInterpretation": "YBR_FULL_422"}
HIDING_PLACES = {
    "JPEG frames": image(uid.JPEGBaseline8Bit, [photograph(GREY), photograph(GREY[::-1])]),
    "colour JPEG": image(uid.JPEGBaseline8Bit, [photograph(COLOUR)], **IN_COLOUR),
    "JPEG-LS": image(uid.JPEGLSLossless, [imagecodecs.jpegls_encode(GREY) + SECRET]),
    "JPEG 2000 comment": image(uid.JPEG2000Lossless, [commented_j2k(GREY)]),
    "JP2 box": image(uid.JPEG2000Lossless, [boxed_jp2(GREY)]),
    "after plain pixels": image(PixelData=GREY.tobytes() + SECRET),
    "ICC profile": image(ICCProfile=SECRET),
}


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_text_stored_with_the_pixels_is_not_copied(place, tmp_path):
    copy = copied(HIDING_PLACES[place], tmp_path)
    assert SECRET in (tmp_path / "original").read_bytes()
    assert SECRET not in copy.read_bytes()


@pytest.mark.parametrize(
    ("keyword", "vr"),
    [("ColorSpace", "CS"), ("ViewPosition", "CS"), ("PatientOrientation", "CS"), ("LUTExplanation", "AE")],
)
def test_text_in_an_attribute_meant_for_a_code_is_not_copied(keyword, vr, tmp_path):
    source = image()
    source.add(DataElement(keyword, vr, SECRET.decode(), validation_mode=pydicom.config.IGNORE))
    assert SECRET not in copied(source, tmp_path).read_bytes()


def test_an_overlay_in_the_unused_bits_is_not_copied(tmp_path):
    marked = GREY.astype("<u2") | 0x8000
    source = image(PixelData=marked.tobytes(), BitsAllocated=16, BitsStored=12, HighBit=11)
    assert pydicom.dcmread(copied(source, tmp_path)).PixelData == GREY.astype("<u2").tobytes()


def test_a_frame_deeper_than_its_header_says_keeps_its_values(tmp_path):
    deep = GREY.astype(np.uint16) * 200
    source = image(uid.JPEG2000Lossless, [commented_j2k(deep)], BitsAllocated=16, BitsStored=12, HighBit=11)
    assert SECRET not in copied(source, tmp_path).read_bytes()


def test_a_one_bit_image_is_copied(tmp_path):
    source = image(PixelData=pack_bits(GREY & 1), BitsAllocated=1, BitsStored=1, HighBit=0)
    assert np.array_equal(files.load(copied(source, tmp_path)).stored, GREY & 1)


def test_a_bitmap_shutter_still_hides_what_it_hid(tmp_path):
    source = image(ShutterShape="BITMAP", ShutterOverlayGroup=0x6002)
    for element, value in {0x10: 32, 0x11: 48, 0x100: 1, 0x102: 0}.items():
        source.add_new((0x6002, element), "US", value)
    source.add_new((0x6002, 0x22), "LO", SECRET.decode())
    source.add_new((0x6002, 0x3000), "OW", pack_bits(GREY & 1))
    copy = copied(source, tmp_path)
    assert np.array_equal(files.load(copy).shutter, GREY & 1)
    assert SECRET not in copy.read_bytes()


def test_a_copy_says_how_it_was_deidentified_and_which_way_the_patient_faces(tmp_path):
    copy = pydicom.dcmread(copied(image(PatientOrientation=["L", "FP"]), tmp_path))
    assert copy.get("PatientOrientation") == ["L", "FP"]
    assert copy.PatientIdentityRemoved == "YES"
    assert copy.get("DeidentificationMethod")


def test_every_copy_has_uids_of_its_own(tmp_path):
    source = image()
    versions = [source, *(pydicom.dcmread(copied(source, tmp_path)) for _ in range(2))]
    uids = {v.get(f"{level}InstanceUID") for v in versions for level in ("Study", "Series", "SOP")}
    assert len(uids) == 9


def test_the_images_of_a_case_share_the_study_given(tmp_path):
    copies = [pydicom.dcmread(copied(image(), tmp_path, "2.25.7")) for _ in range(2)]
    assert [copy.StudyInstanceUID for copy in copies] == ["2.25.7", "2.25.7"]


def test_copies_of_real_files_are_shown_as_their_originals(shared_data, tmp_path):
    compared = 0
    for path in sorted((shared_data / "dicom").rglob("*")):
        try:
            files.load(path)
        except ImageError:
            continue
        if pydicom.dcmread(path, force=True).get("BurnedInAnnotation") != "YES":
            write_anonymous(files.describe(path), tmp_path / "copy")
            assert_shown_alike(path, tmp_path / "copy")
            compared += 1
    assert compared > 40
