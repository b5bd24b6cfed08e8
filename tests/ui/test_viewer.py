import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from hdm_desktop.ui import preferences
from hdm_desktop.ui.keys_dialog import KeysDialog
from hdm_desktop.workflow.importing_images import import_images
from tests.worlds import CHEST, dicom

CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def page(user, make, tmp_path):
    """A frontal view, bright in its top left corner, with a lateral view and a prior."""
    pixels = np.zeros((200, 100), np.uint16)
    pixels[:50, :50] = 1000
    who = {
        "PatientName": "Test^Ünïcode",
        "PatientID": "MRN-7",
        "ImagerPixelSpacing": [0.5, 0.5],
        "ImageLaterality": "L",
    }
    for at, (name, view, study, date) in enumerate(
        (("a", "PA", "1.1", "20260301"), ("b", "LL", "1.1", "20260301"), ("c", "PA", "1.2", "20250102"))
    ):
        dicom(
            tmp_path / "in" / name,
            pixels + at,
            ViewPosition=view,
            StudyInstanceUID=study,
            StudyDate=date,
            **who,
        )
    project = make(CHEST)
    import_images(project, [tmp_path / "in"])
    yield user.open(project)
    for name in ("keys", "private"):
        preferences.forget(name)


def drag(user, canvas, start, end):
    """Between two points in the image's own pixels."""
    start, end = (canvas.mapFromScene(canvas.sheet.mapToScene(QPointF(*point))) for point in (start, end))
    user.qtbot.mousePress(canvas.viewport(), Qt.MouseButton.LeftButton, pos=start)
    for point in ((start + end) / 2, end):
        user.qtbot.wait(20)
        user.qtbot.mouseMove(canvas.viewport(), point)
    user.qtbot.mouseRelease(canvas.viewport(), Qt.MouseButton.LeftButton, pos=end)


def bright_corner(canvas):
    image, area = (
        canvas.grab().toImage(),
        canvas.mapFromScene(canvas.sheet.mapToScene(canvas.bounds)).boundingRect(),
    )
    corners = {
        (x, y): (
            area.left() + int(area.width() * (0.15 + 0.7 * x)),
            area.top() + int(area.height() * (0.2 + 0.6 * y)),
        )
        for x in (0, 1)
        for y in (0, 1)
    }
    return [corner for corner, point in corners.items() if image.pixelColor(*point).red() > 250]


def test_flips_and_turns_move_the_image_as_said_show_a_badge_and_reset_exactly(user, page):
    pane, first = page.viewer.main, page.viewer.main.grab().toImage()
    assert bright_corner(pane.canvas) == [(0, 0)]
    user.press("O")
    assert (bright_corner(pane.canvas), pane.badge.text()) == ([(1, 0)], "ROTATED 90°")
    user.press("H")
    assert (bright_corner(pane.canvas), "FLIPPED" in pane.badge.text()) == ([(0, 0)], True)
    user.press("I", "P", "Z")
    assert pane.canvas.magnification == pytest.approx(1)
    user.press("Home")
    assert pane.grab().toImage() == first


def test_the_study_and_the_priors_stand_side_by_side_and_privacy_hides_the_patient(user, page):
    viewer = page.viewer
    assert (viewer.second.isVisible(), viewer.second.image.view) == (True, "LL")
    user.press("D")
    assert (viewer.second.image.date, viewer.other.currentText()) == (
        "20250102",
        "2. Other study 2025-01-02 PA",
    )
    assert viewer.main.who.text() == "a\nTest Ünïcode\nMRN-7"
    user.qtbot.keyClick(viewer.canvas, Qt.Key.Key_H, CONTROL)
    assert (viewer.main.who.text(), viewer.other.currentText()) == ("a", "2. Other study PA")


def test_the_ruler_and_the_ratio_measure_in_the_image_however_it_is_shown(user, page):
    user.press("H", "M")
    drag(user, page.viewer.canvas, (10, 20), (70, 100))
    user.press("K")
    drag(user, page.viewer.canvas, (30, 100), (70, 130))
    drag(user, page.viewer.canvas, (10, 150), (90, 150))
    ruler, _, ratio = page.viewer.main.marks.readings
    assert (float(ruler.split()[0]), ruler.endswith("mm (at the detector)")) == (
        pytest.approx(50, abs=0.4),
        True,
    )
    assert ratio == "Cardiothoracic ratio 0.50"


def test_a_read_by_keyboard_with_side_box_note_and_undo_is_signed_whole_and_amended(user, page):
    user.press("2", "S", "X")
    drag(user, page.viewer.canvas, (10, 20), (40, 60))
    user.press("1")
    user.qtbot.keyClick(page.viewer.canvas, Qt.Key.Key_Z, CONTROL)
    user.press("J")
    user.qtbot.keyClicks(page.panel.form.note, "since 12 May")
    user.press("Return", "Return", "Backspace")
    own = page.view.own
    assert (own.labels, own.sides, own.note) == (("Nodule",), {"Nodule": "left"}, "since 12 May")
    assert [(b.label, round(b.x), round(b.y), round(b.width), round(b.height)) for b in own.boxes] == [
        ("Nodule", 10, 20, 30, 40)
    ]
    user.press("2", "Return", "Backspace")
    assert (page.view.own.labels, page.view.own.boxes) == ((), ())


def test_a_draft_is_there_when_the_project_is_opened_again(user, page):
    user.press("3")
    assert user.open(page.session.project).panel.form.answer().labels == ("Pneumothorax",)


def test_a_key_can_be_changed_but_not_to_one_that_is_taken(user, page):
    user.window.commands["keys"].trigger()
    dialog = user.window.findChild(KeysDialog)
    dialog.table.selectRow([command.id for command in dialog.listed].index("label_0"))
    dialog.assign("N")
    assert "Next case" in dialog.problem.text()
    dialog.assign("L")
    dialog.accept()
    with user.qtbot.waitActive(user.window):
        user.window.activateWindow()
    user.press("1", "L")
    assert (page.panel.form.answer().labels, page.panel.form.rows["Effusion"].key.text()) == (
        ("Effusion",),
        "L",
    )
