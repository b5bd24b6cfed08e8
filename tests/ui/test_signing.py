"""Nothing unseen is signed, and one keystroke never acts on two cases."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtGui import QKeyEvent

from hdm_desktop.domain.errors import ImageError
from hdm_desktop.domain.records import Answer, Outcome
from hdm_desktop.ui.pages.readers import ReadersPage
from hdm_desktop.ui.reading.page import ReadingPage
from hdm_desktop.workflow import advising, calibrating, opening, reading, rendering, signing
from hdm_desktop.workflow.importing_images import import_images
from hdm_desktop.workflow.project import login
from tests import worlds
from tests.ui.acts import MOMENT, back_to_the_window, command, enter_in, question, reply, written
from tests.worlds import CHEST, dicom, png

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def project(make, tmp_path):
    made = make(CHEST)
    import_images(made, [png(tmp_path / f"{name}.png", at) for at, name in enumerate("abc")])
    return made


def signed(project, name):
    return reading.open_case(project.acting_as(login()), advising.find_case(project, name)).own


def try_every_answer(user, clock):
    clock(MOMENT)
    user.press("Return")
    command(user, "unsure")
    user.press("1", "Return")
    user.page.panel.sign.click()
    user.press("1")


@pytest.mark.parametrize("fate", ["gone", "changed"])
def test_an_image_that_cannot_be_shown_takes_only_unreadable(user, clock, project, tmp_path, fate):
    (tmp_path / "a.png").unlink()
    if fate == "changed":
        png(tmp_path / "a.png", 9)
    page = user.open(project)
    try_every_answer(user, clock)
    assert signed(project, "a") is None
    assert "cannot be shown" in written(page.panel)
    assert page.panel.pass_on.isVisible()
    command(user, "unreadable")
    assert signed(project, "a").outcome is Outcome.UNREADABLE


def test_a_file_that_is_put_back_can_be_read(user, project, tmp_path):
    (tmp_path / "a.png").unlink()
    page = user.open(project)
    assert not page.panel.sign.isEnabled()
    png(tmp_path / "a.png", 0)
    user.click(page.panel.gate.retry)
    user.press("1", "Return")
    assert signed(project, "a").labels == ("Effusion",)


def test_a_case_with_no_image_takes_no_answer(user, clock, make):
    project = make(CHEST)
    worlds.add_scores(project, ["a"], [[0.1, 0.2, 0.3]])
    page = user.open(project)
    page.open_case(advising.find_case(project, "a"))
    user.wait()
    try_every_answer(user, clock)
    assert signed(project, "a") is None
    assert "no image" in written(page.panel)


@pytest.mark.parametrize("lost", [1, 2])
def test_a_study_with_a_lost_view_takes_no_answer(user, clock, make, tmp_path, lost):
    project = make(CHEST)
    paths = [
        dicom(tmp_path / name, np.full((8, 8), at, np.uint8), ViewPosition=view, StudyInstanceUID="1.2")
        for at, (name, view) in enumerate({"a": "PA", "b": "LL", "c": "RL"}.items())
    ]
    import_images(project, paths)
    paths[lost].unlink()
    page = user.open(project)
    try_every_answer(user, clock)
    assert signed(project, "a") is None
    assert "of 3" in written(page.panel)


def test_a_lost_prior_does_not_stop_the_case(user, make, tmp_path):
    project = make(CHEST)
    who = {"PatientID": "7", "PatientName": "A^B", "PatientBirthDate": "19500101"}
    import_images(project, [dicom(tmp_path / n, np.full((8, 8), ord(n), np.uint8), **who) for n in "ab"])
    (tmp_path / "b").unlink()
    page = user.open(project)
    user.press("C")
    assert "cannot be shown" in page.viewer.second.message.text()
    user.press("1", "Return")
    assert signed(project, "a").labels == ("Effusion",)


def test_a_frame_that_failed_stops_the_answer_even_from_another_frame(
    user, clock, make, tmp_path, monkeypatch
):
    def first_only(image, frame, load=rendering.for_screen):
        if frame:
            raise ImageError("damaged")
        return load(image, frame)

    project = make(CHEST)
    Image.new("L", (9, 9)).save(tmp_path / "a.tif", save_all=True, append_images=[Image.new("L", (9, 9), 9)])
    import_images(project, [tmp_path / "a.tif"])
    monkeypatch.setattr(rendering, "for_screen", first_only)
    page = user.open(project)
    user.press("Period", "Comma")
    try_every_answer(user, clock)
    assert signed(project, "a") is None
    assert "Frame 2" in written(page.panel)


@pytest.mark.parametrize("second", ["sign", "unsure", "unreadable", "pass"])
def test_a_second_key_does_nothing_to_the_case_that_has_just_appeared(user, clock, project, second):
    page = user.open(project)
    user.press("1", "Return")
    command(user, second)
    clock(MOMENT)
    user.wait()
    assert (page.view.name, signed(project, "b")) == ("b", None)
    assert "only just appeared" in written(page.panel)
    command(user, second)
    assert page.view.name == "c"


def test_a_draft_that_comes_back_is_not_signed_by_a_stray_enter(user, project):
    page = user.open(project)
    user.press("N", "2", "B", "1", "Return", "Return")
    assert (signed(project, "b"), page.panel.form.answer().labels) == (None, ("Nodule",))


def test_whoever_ticks_is_not_delayed(user, project):
    user.open(project)
    user.press("1", "Return", "2", "Return")
    assert [signed(project, name).labels for name in "ab"] == [("Effusion",), ("Nodule",)]


def test_the_seconds_on_screen_add_up_over_visits_and_leave_out_other_pages(
    user, clock, project, monkeypatch
):
    from hdm_desktop.ui.reading import signer

    seconds, store = [], signer._store
    monkeypatch.setattr(signer, "_store", lambda read: seconds.append(read.seconds) or store(read))
    user.open(project)
    clock(3)
    user.press("N")
    clock(50)
    user.press("B")
    user.go(ReadersPage)
    clock(50)
    user.go(ReadingPage)
    clock(4)
    user.press("Return")
    assert seconds == [pytest.approx(7)]


@pytest.mark.parametrize("field", ["note", "other", "side", "filter", "search"])
def test_enter_in_a_field_only_leaves_it(user, clock, project, field):
    page = user.open(project)
    user.press("1")
    clock(MOMENT)
    owner = {"side": page.panel.form.rows["Effusion"], "filter": page.worklist, "search": page.worklist}
    getattr(owner.get(field, page.panel.form), field).setFocus()
    user.press("Return")
    assert signed(project, "a") is None
    user.press("Return")
    assert signed(project, "a").labels == ("Effusion",)


def test_enter_on_a_button_presses_that_button(user, clock, project):
    user.open(project).panel.unreadable.setFocus()
    clock(MOMENT)
    user.press("Return")
    assert signed(project, "a").outcome is Outcome.UNREADABLE


def test_a_held_enter_does_nothing_even_where_qt_takes_it_for_a_new_press(user, clock, project, qapp):
    def send(kind, stamp):
        event = QKeyEvent(kind, Qt.Key.Key_Return, Qt.KeyboardModifier.NoModifier)
        event.setTimestamp(stamp)
        qapp.sendEvent(user.window.windowHandle(), event)
        user.wait()

    user.open(project).panel.sign.setFocus()
    clock(MOMENT)
    send(QEvent.Type.KeyRelease, 500)
    send(QEvent.Type.KeyPress, 500)
    assert signed(project, "a") is None
    send(QEvent.Type.KeyPress, 600)
    assert signed(project, "a") == Answer()


def audited(make, tmp_path, pneumothorax):
    """A calibrated project of one person, whose queue holds the audit cases "a" and "b"."""
    project, made = make(replace(CHEST, audit=1)), worlds.world(CHEST, 120)
    worlds.add_scores(project, [*made.names, "a", "b"], [*made.scores, *[[0.2, 0.2, pneumothorax]] * 2])
    worlds.add_references(project, made.names, made.ticks)
    calibrating.calibrate(project)
    import_images(project, [png(tmp_path / "a.png", 1), png(tmp_path / "b.png", 2)])
    return project


def open_a(user, project):
    page = user.open(project)
    user.choose(page.worklist.filter, "All cases")
    page.open_case(advising.find_case(project, "a"))
    user.wait()
    assert page.view.blind
    return page


def test_an_audit_case_takes_one_enter_and_backspace_shows_its_advice(user, make, tmp_path):
    page = open_a(user, audited(make, tmp_path, pneumothorax=0.1))
    user.press("1", "Return")
    assert page.view.name == "b"
    assert user.window.remark.text() == "Signed a. Backspace shows its advice."
    user.press("Backspace")
    assert (page.view.name, bool(page.view.advice.scores)) == ("a", True)


def test_a_likely_critical_label_left_out_of_a_blind_read_is_not_passed_by_enter(user, clock, make, tmp_path):
    page = open_a(user, audited(make, tmp_path, pneumothorax=0.95))
    user.press("1", "Return")
    assert "Pneumothorax" in question(user).text()
    enter_in(user, question(user))
    clock(MOMENT)
    enter_in(user, question(user), held=True)
    enter_in(user, question(user))
    assert (question(user), page.view.name) == (None, "a")
    back_to_the_window(user)
    user.press("Return")
    reply(user, go_on=True)
    assert page.view.name == "b"


@pytest.mark.parametrize("how", ["sign", "unsure", "unreadable"])
def test_in_a_blind_first_project_every_case_stays_once(user, clock, project, how):
    opening.set_options(project, blind_first=True)
    page = user.open(project)
    clock(MOMENT)
    command(user, how)
    first = signed(project, "a")
    user.press("Return")
    assert (page.view.name, page.view.blind) == ("a", False)
    clock(MOMENT)
    user.press("Return")
    assert (page.view.name, signed(project, "a")) == ("b", first)


def test_an_unsure_read_stands_until_it_is_revised_on_purpose(user, clock, project):
    page = user.open(project)
    signing.sign(page.session.project, page.key, Answer(outcome=Outcome.UNSURE))
    user.press("N", "B")
    clock(MOMENT)
    user.press("Return")
    assert signed(project, "a").outcome is Outcome.UNSURE
    page.open_case(advising.find_case(project, "a"))
    user.wait()
    clock(MOMENT)
    user.click(page.panel.no_finding)
    assert signed(project, "a") == Answer()


def test_a_left_finding_boxed_on_the_right_is_refused_and_its_ticks_stay(user, project):
    page = user.open(project)
    user.press("2", "S")
    page.viewer.main.marks.box_drawn.emit(QRectF(2, 5, 8, 8))
    ticked = page.panel.form.answer()
    user.press("Return")
    assert (signed(project, "a"), page.panel.form.answer()) == (None, ticked)
    assert "patient's right" in user.window.notice.message.text()
    user.press("S", "Return")
    assert signed(project, "a").sides == {"Nodule": "right"}
    assert "patient's right" not in user.window.notice.message.text()


@pytest.mark.parametrize("outcome", ["unsure", "unreadable"])
def test_declining_asks_before_it_discards_ticks(user, clock, project, outcome):
    page = user.open(project)
    user.press("2", "S")
    command(user, outcome)
    assert signed(project, "a") is None
    assert "Nodule (left)" in question(user).text()
    reply(user, go_on=False)
    assert (signed(project, "a"), page.panel.form.answer().sides) == (None, {"Nodule": "left"})
    command(user, outcome)
    reply(user, go_on=True)
    assert signed(project, "a") == Answer(outcome=Outcome(outcome))
