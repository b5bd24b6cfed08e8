import imagecodecs
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom import Dataset, encaps, uid

from hdm_desktop.domain.errors import ImageError
from hdm_desktop.imaging import files, presets
from hdm_desktop.imaging.phantom.chest import FINDINGS, draw_chest
from hdm_desktop.imaging.picture import Picture, Window
from tests.worlds import dicom, png

RAMP = np.arange(4096, dtype=np.uint16).reshape(64, 64)


def shown(path):
    return files.load(path).render().astype(int)


@given(
    st.integers(-500, 3000),
    st.integers(2, 5000),
    st.sampled_from(["LINEAR", "LINEAR_EXACT", "SIGMOID"]),
    st.sampled_from([1, 2, -1]),
)
def test_windows_follow_the_standards_formulas(tmp_path_factory, centre, width, function, slope):
    window = {"WindowCenter": centre, "WindowWidth": width, "VOILUTFunction": function}
    pixels = RAMP.astype(np.int16) - 2000
    path = dicom(
        tmp_path_factory.mktemp("w") / "a", pixels, RescaleSlope=slope, RescaleIntercept=100, **window
    )
    x = pixels * float(slope) + 100
    expected = {
        "LINEAR": np.clip((x - (centre - 0.5)) / (width - 1) + 0.5, 0, 1),
        "LINEAR_EXACT": np.clip((x - centre) / width + 0.5, 0, 1),
        "SIGMOID": 1 / (1 + np.exp(np.clip(-4 * (x - centre) / width, -50, 50))),
    }[function]
    assert np.abs(shown(path) - 255 * expected).max() <= 0.51


@pytest.mark.parametrize("shape", [{}, {"PresentationLUTShape": "INVERSE"}])
def test_monochrome1_is_inverted_exactly_once(tmp_path, shape):
    assert shown(dicom(tmp_path / "a", RAMP, "MONOCHROME1", **shape))[[0, -1], [0, -1]].tolist() == [255, 0]


def test_an_enhanced_objects_window_is_found_in_its_functional_groups(tmp_path):
    window, group = Dataset(), Dataset()
    window.WindowCenter, window.WindowWidth = 128, 256
    group.FrameVOILUTSequence = [window]
    assert np.array_equal(
        shown(dicom(tmp_path / "a", RAMP, SharedFunctionalGroupsSequence=[group])), RAMP.clip(0, 255)
    )


def test_padding_does_not_stretch_the_window(tmp_path):
    pixels = np.array([[60000, 10], [20, 30]], np.uint16)
    assert shown(dicom(tmp_path / "a", pixels, PixelPaddingValue=60000)).tolist() == [[255, 0], [128, 255]]


@pytest.mark.parametrize(
    ("syntax", "encode", "tolerance"),
    [
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode, 0),
        (
            uid.JPEG2000Lossless,
            lambda a: imagecodecs.jpeg2k_encode(a, codecformat="j2k", bitspersample=12),
            0,
        ),
        (uid.JPEGLosslessSV1, lambda a: imagecodecs.jpeg8_encode(a, lossless=True, bitspersample=12), 0),
        (uid.JPEGExtended12Bit, lambda a: imagecodecs.jpeg8_encode(a, 95, bitspersample=12), 2),
    ],
    ids=["jpeg-ls", "jpeg-2000", "lossless", "12-bit"],
)
def test_compressed_pixels_match_their_uncompressed_twin(tmp_path, syntax, encode, tolerance):
    plain = dicom(tmp_path / "plain", RAMP, bits=12, WindowCenter=2048, WindowWidth=4096)
    dataset = pydicom.dcmread(plain)
    dataset.PixelData, dataset.file_meta.TransferSyntaxUID = encaps.encapsulate([bytes(encode(RAMP))]), syntax
    dataset.save_as(tmp_path / "packed")
    assert np.abs(shown(tmp_path / "packed") - shown(plain)).max() <= tolerance


def test_a_16_bit_png_keeps_its_depth(tmp_path):
    Image.fromarray(RAMP).save(tmp_path / "a.png")
    assert np.array_equal(files.load(tmp_path / "a.png").stored, RAMP)
    assert np.abs(shown(tmp_path / "a.png") - RAMP / 4095 * 255).max() <= 0.5


def test_a_photograph_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (30, 10)).save(tmp_path / "a.jpg", exif=exif)
    assert shown(tmp_path / "a.jpg").shape == (30, 10, 3)


def test_another_file_at_the_same_path_is_never_shown(tmp_path):
    known = files.describe(png(tmp_path / "IM000001"))
    png(tmp_path / "IM000001", seed=1)
    with pytest.raises(ImageError, match="changed"):
        files.as_shown(known)


def test_absurd_dimensions_are_refused_before_decoding(tmp_path):
    with pytest.raises(ImageError, match="limit"):
        files.describe(dicom(tmp_path / "a", RAMP, Rows=60000, Columns=60000))


@given(st.integers(0, 600), st.binary(max_size=8))
def test_a_cut_file_gives_an_image_error(tmp_path_factory, length, tail):
    path = dicom(tmp_path_factory.mktemp("cut") / "a", RAMP)
    path.write_bytes(path.read_bytes()[:length] + tail)
    with pytest.raises(ImageError):
        files.load(path)


@pytest.mark.parametrize("finding", FINDINGS)
def test_a_planted_finding_is_plainer_the_less_subtle_it_is(finding):
    faint, plain = (draw_chest(np.random.default_rng(0), {finding: p}).astype(float) for p in (0.2, 1))
    assert np.abs(plain - faint).max() > 200
    assert (plain < faint).any() if finding == "Pneumothorax" else plain.sum() > faint.sum()


def test_the_public_twins_are_shown_alike(shared_data):
    twins = [*(shared_data / "dicom").glob("MR_small*"), shared_data / "dicom" / "derived_no_preamble"]
    assert len(twins) == 7
    assert all(np.array_equal(shown(twin), shown(twins[0])) for twin in twins)


def test_the_files_other_windows_are_offered_by_name(tmp_path):
    windows = {
        "WindowCenter": [100, 2000],
        "WindowWidth": [50, 400],
        "WindowCenterWidthExplanation": ["SOFT", "BONE"],
    }
    offered = presets.for_picture(files.load(dicom(tmp_path / "a", RAMP, **windows)))
    assert [(name, voi.low) for name, voi in offered[:3]] == [("SOFT", 75), ("BONE", 1800), ("Full range", 0)]


def test_a_shutter_stays_black_under_inversion(tmp_path):
    edges = {
        f"Shutter{name}Edge": at
        for name, at in (
            ("LeftVertical", 3),
            ("RightVertical", 6),
            ("UpperHorizontal", 2),
            ("LowerHorizontal", 4),
        )
    }
    path = dicom(
        tmp_path / "a", np.zeros((8, 8), np.uint8), "MONOCHROME1", ShutterShape="RECTANGULAR", **edges
    )
    expected = np.zeros((8, 8))
    expected[1:4, 2:6] = 255
    assert np.array_equal(shown(path), expected)
    assert not files.load(path).render(negative=True).any()


def test_an_overlay_is_drawn_at_its_origin_only_when_asked(tmp_path):
    dataset = pydicom.dcmread(dicom(tmp_path / "a", np.zeros((8, 8), np.uint8)))
    for element, kind, value in (
        (0x10, "US", 4),
        (0x11, "US", 4),
        (0x50, "SS", [3, 5]),
        (0x100, "US", 1),
        (0x3000, "OW", b"\x02\x00"),
    ):
        dataset.add_new((0x6000, element), kind, value)
    dataset.save_as(tmp_path / "a")
    assert np.argwhere(files.load(tmp_path / "a").render(overlays=True)).tolist() == [[2, 5]]
    assert not shown(tmp_path / "a").any()


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ({}, "50 px (no scale in the file)"),
        ({"ImagerPixelSpacing": [0.2, 0.2]}, "10.0 mm (at the detector)"),
        ({"ImagerPixelSpacing": [0.2, 0.2], "PixelSpacing": [0.2, 0.2]}, "10.0 mm (at the detector)"),
        ({"ImagerPixelSpacing": [0.2, 0.2], "PixelSpacing": [0.18, 0.18]}, "9.0 mm (calibrated)"),
        ({"Modality": "CT", "PixelSpacing": [2, 2]}, "100.0 mm (calibrated)"),
    ],
)
def test_a_length_says_where_it_holds(tmp_path, header, words):
    scale = files.load(dicom(tmp_path / "a", RAMP, **header)).scale
    assert scale.in_words(scale.length(30, 40)) == words


@given(st.integers(1, 9), st.integers(1, 9), st.sampled_from(["u1", "u2", "i2"]))
def test_halving_is_pillows_box_filter(rows, columns, kind):
    pixels = (
        np.random.default_rng(0)
        .integers(np.iinfo(kind).min, np.iinfo(kind).max, (rows, columns))
        .astype(kind)
    )
    expected = np.asarray(Image.fromarray(pixels.astype(np.float32)).reduce(2))
    assert np.abs(Picture(pixels, Window(0, 1)).halved().stored - expected).max() <= 0.51
