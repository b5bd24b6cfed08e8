from dataclasses import replace

import numpy as np
import pytest

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Answer, Box
from hdm_desktop.domain.task import Kind, Task
from hdm_desktop.imaging import files
from hdm_desktop.workflow import sides
from tests.worlds import CHEST, dicom, png

SKIN = Task("Skin", Kind.MULTI, ("Nodule",))
ROWS, COLUMNS = 200, 100
PLACES = {"top left": (10, 10), "top right": (70, 10), "bottom left": (10, 150), "middle": (40, 90)}


def boxed(image, side, place):
    box = Box("Nodule", image.sha256, 0, *PLACES[place], 20, 20)
    return Answer(("Nodule",), sides={"Nodule": side}, boxes=(box,))


def refused(task, path, side):
    """The places at which a box on this side is refused."""
    image, places = files.describe(path), set()
    for place in PLACES:
        try:
            sides.check(task, [image], boxed(image, side, place))
        except HdmError:
            places.add(place)
    return places


def film(tmp_path, **header):
    return dicom(tmp_path / "film", np.zeros((ROWS, COLUMNS), np.uint8), **header)


@pytest.mark.parametrize(
    ("side", "places"), [("left", {"top left", "bottom left"}), ("right", {"top right"}), ("both", set())]
)
def test_the_patients_left_is_the_right_of_a_chest_png(tmp_path, side, places):
    assert refused(CHEST, png(tmp_path / "bilateral.png", size=(ROWS, COLUMNS)), side) == places


@pytest.mark.parametrize(("task", "name"), [(SKIN, "a.png"), (CHEST, "view2_lateral.png")])
def test_other_pngs_have_no_midline(tmp_path, task, name):
    assert refused(task, png(tmp_path / name, size=(ROWS, COLUMNS)), "left") == set()


@pytest.mark.parametrize(
    ("header", "places"),
    [
        ({}, {"top left", "bottom left"}),
        (
            {"ViewPosition": "AP", "PatientOrientation": "", "ImageLaterality": "U"},
            {"top left", "bottom left"},
        ),
        ({"PatientOrientation": ["L", "F"]}, {"top left", "bottom left"}),
        ({"PatientOrientation": ["R", "F"]}, {"top right"}),
        ({"PatientOrientation": ["F", "R"]}, {"bottom left"}),
        ({"ImageOrientationPatient": [-1, 0, 0, 0, 0, -1]}, {"top right"}),
        ({"ImageOrientationPatient": [0, 0, -1, 1, 0, 0]}, {"top left", "top right"}),
    ],
)
def test_the_header_says_where_the_patients_left_is(tmp_path, header, places):
    assert refused(CHEST, film(tmp_path, **header), "left") == places


def test_a_body_part_with_a_midline_is_checked_in_any_task(tmp_path):
    assert refused(SKIN, film(tmp_path, BodyPartExamined="PELVIS"), "right") == {"top right"}


@pytest.mark.parametrize(
    "header",
    [
        {"ViewPosition": "LL", "PatientOrientation": ["L", "F"]},
        {"ViewPosition": "RLO"},
        {"ViewPosition": "LLD"},
        {"SeriesDescription": "Chest LAT"},
        {"PatientOrientation": ["A", "F"]},
        {"ImageOrientationPatient": [0, 1, 0, 0, 0, -1]},
        {"Modality": "MG", "PatientOrientation": ["P", "L"]},
        {"BodyPartExamined": "KNEE", "ViewPosition": "AP", "PatientOrientation": ["L", "F"]},
        {"ImageLaterality": "L", "ViewPosition": "PA"},
        {"Laterality": "R"},
    ],
)
def test_no_box_is_refused_where_the_midline_means_nothing(tmp_path, header):
    path = film(tmp_path, **header)
    assert refused(CHEST, path, "left") | refused(CHEST, path, "right") == set()


def test_a_file_is_opened_only_for_a_box_with_a_side(tmp_path):
    image = files.describe(png(tmp_path / "a.png"))
    (tmp_path / "a.png").unlink()
    answer = boxed(image, "left", "top left")
    for harmless in (replace(answer, boxes=()), replace(answer, sides={}), boxed(image, "both", "top left")):
        sides.check(CHEST, [image], harmless)
    with pytest.raises(HdmError, match="cannot be checked"):
        sides.check(CHEST, [image], answer)
