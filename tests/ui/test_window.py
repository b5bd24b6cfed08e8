import subprocess
import sys
import time

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QAbstractButton, QLabel, QWidget

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Answer, Guidance
from hdm_desktop.imaging import files
from hdm_desktop.ui import transfers
from hdm_desktop.ui.import_dialog import ImportDialog
from hdm_desktop.ui.pages.adjudication import AdjudicationPage
from hdm_desktop.ui.pages.calibration import CalibrationPage
from hdm_desktop.ui.pages.evaluation import EvaluationPage
from hdm_desktop.ui.pages.readers import ReadersPage
from hdm_desktop.ui.pages.team import ReaderDialog, TeamPage
from hdm_desktop.ui.reading.page import ReadingPage
from hdm_desktop.ui.task_dialog import TaskDialog
from hdm_desktop.ui.workspace import PAGES
from hdm_desktop.workflow import (
    advising,
    demo,
    guiding,
    keeping,
    modelling,
    opening,
    profiling,
    signing,
    team,
)
from hdm_desktop.workflow.importing_images import import_images
from tests import worlds
from tests.ui.acts import enter_in
from tests.worlds import CELLS, CHEST, png


def with_images(project, made, tmp_path, last=12):
    import_images(
        project, [png(tmp_path / "in" / f"{name}.png", at) for at, name in enumerate(made.names[-last:])]
    )


def everything_written(page):
    shown = [widget for widget in page.findChildren(QWidget) if widget.isVisible()]
    texts = [widget.text() for widget in shown if isinstance(widget, QLabel | QAbstractButton)]
    return texts + [widget.toolTip() + widget.accessibleDescription() for widget in shown]


def test_the_whole_loop_on_phantoms(user, tmp_path, tiny_encoder, tiny_vlm):
    user.window.open_demo(tmp_path / "demo", demo.Recipe(80, str(tiny_encoder), str(tiny_vlm)))
    user.wait()
    project, page = user.window.session.project, user.page
    user.choose(user.window.workspace.switcher, "Sim Lung")
    read_by_others = [worlds.advice(project, f"phantom-{number:03}") for number in (10, 12)]
    name = next(found.case for found in read_by_others if found.flagged and not found.audit)
    page.open_case(advising.find_case(project, name))
    user.wait()
    before = worlds.advice(project, name)
    assert np.array_equal(
        page.viewer.canvas.levels[0].stored, files.load(tmp_path / f"demo/phantoms/{name}.dcm").stored
    )
    assert page.panel.form.answer() == Answer(), "nothing is ticked for the reader"
    row = page.panel.form.rows[page.view.advice.flagged[0]]
    user.click(row.expander)
    assert row.in_favour.words.text()
    assert row.against.words.text()
    user.click(row.against.wrong)
    user.click(row.map)
    assert (modelling.models(project).objections, page.viewer.canvas.heat.image.shape) == (1, (6, 6, 4))
    ahead = advising.find_case(
        project, next(e.name for e in page.worklist.entries if e.key == page.worklist.next_unsigned())
    )
    label = guiding.labels_to_argue(
        worlds.advice(project, next(e.name for e in page.worklist.entries if e.key == ahead))
    )[:1]
    assert len(list(guiding.guide(project, None, ahead, label))) == len(label), "it is there without a worker"

    readers = user.go(ReadersPage)
    readers.table.selectRow([p.reader.name for p in readers.profiles].index("Sim Lung"))
    assert readers.profile.record(aided=True).cases == 0
    user.go(ReadingPage)
    user.press("3", "Return")
    assert page.view.name != name
    after = worlds.advice(project, name)
    assert (after.route, after.decision) != (before.route, before.decision)
    assert "Sim Lung" not in after.route.readers
    user.go(ReadersPage)
    user.choose(readers.mode, "Aided reads")
    ticks = readers.profile.record(aided=True).counts.sum(axis=1)[:, 1]
    assert ticks.round(6).tolist() == [0, 0, 1, 0, 0, 0]
    assert any(cell.share for cell in readers.confusion.cells[2])
    for kind in PAGES:
        assert not user.go(kind).grab().isNull()
    assert user.window.notice.isHidden()


def test_a_bare_folder_is_read_with_no_model(user, tmp_path):
    png(tmp_path / "cd" / "a.png", 1), png(tmp_path / "cd" / "b.png", 2)
    user.window.open_path(tmp_path / "cd")
    user.wait()
    user.press("1", "Return")
    user.look()
    user.press("Return")
    decisions = sorted(found.decision.labels for found in advising.advise(user.window.session.project))
    assert decisions == [(), ("Atelectasis",)]
    assert "Nothing is waiting" in user.page.viewer.main.message.text()


def test_racing_through_cases_never_mixes_them_and_keeps_drafts(user, make, tmp_path, tiny_vlm, monkeypatch):
    def slow_guidance(project, worker, key, labels):
        for label in [*labels] * 5:
            time.sleep(0.003)
            yield Guidance(label, f"about {key}")

    project, written = make(CHEST), 0
    modelling.choose_model(project, str(tiny_vlm), guidance=True)
    monkeypatch.setattr(guiding, "guide", slow_guidance)
    made = worlds.calibrated(project, 132, 120)
    with_images(project, made, tmp_path)
    page, rng = user.open(project), np.random.default_rng(0)
    names, first = {entry.key: entry.name for entry in page.worklist.entries}, page.key
    user.press("2")
    for _ in range(120):
        page.open_case(int(rng.choice(list(names))))
        user.qtbot.wait(int(rng.integers(70)))
        assert page.view is None or page.view.advice.case == names[page.key]
        texts = [row.in_favour.words.text() for row in page.panel.form.rows.values()]
        assert all(text in ("", f"about {page.key}") for text in texts)
        written += any(texts)
        for picture in page.viewer.canvas.levels[:1]:
            assert np.array_equal(
                picture.stored, files.load(tmp_path / "in" / f"{names[page.key]}.png").stored
            )
    assert written > 5
    page.open_case(first)
    user.wait()
    assert page.panel.form.answer().labels == ("Nodule",)


def test_blind_cases_look_alike_until_they_are_answered(user, make, tmp_path):
    project = make(CHEST)
    with_images(project, worlds.calibrated(project, 132, 120), tmp_path)
    opening.set_options(project, blind_first=True)
    page, screens = user.open(project), set()
    for _ in range(8):
        user.press("N")
        screens.add(
            (
                *everything_written(page.panel),
                *sorted(page.panel.form.rows, key=lambda n: page.panel.form.rows[n].y()),
            )
        )
    assert len(screens) == 1
    key = page.key
    user.look()
    user.press("Return")
    assert (page.key, page.view.blind, page.view.advice is None) == (key, False, False)


def test_a_failed_save_keeps_the_case_and_its_ticks(user, make, tmp_path, monkeypatch):
    def refuse(*_):
        raise HdmError("The disk is full.")

    project = make(CHEST)
    import_images(project, [png(tmp_path / "a.png"), png(tmp_path / "b.png", 1)])
    page = user.open(project)
    monkeypatch.setattr(signing, "store", refuse)
    user.press("1", "Return")
    assert (page.view.name, page.panel.form.answer().labels, page.panel.sign.isEnabled()) == (
        "a",
        ("Effusion",),
        True,
    )
    assert user.window.notice.message.text() == "The disk is full."


def test_dragging_windows_the_image_and_reset_restores_it(user, make, tmp_path):
    project = make(CHEST)
    import_images(project, [png(tmp_path / "a.png")])
    canvas = user.open(project).viewer.canvas
    first = canvas.grab().toImage()
    user.qtbot.mousePress(canvas.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(200, 200))
    for step in range(1, 6):
        user.qtbot.wait(20)
        user.qtbot.mouseMove(canvas.viewport(), QPoint(200 + 20 * step, 200))
    user.qtbot.mouseRelease(canvas.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(300, 200))
    assert canvas.look.voi.high - canvas.look.voi.low > 300
    user.press("Plus", "Home")
    assert canvas.grab().toImage() == first


def test_a_project_with_its_own_labels_is_made_in_the_dialog_and_markup_stays_text(user, tmp_path):
    user.window.commands["new_project"].trigger()
    dialog = user.window.findChild(TaskDialog)
    dialog.folder.setText(str(tmp_path / "own"))
    dialog.labels.setPlainText("<b>Tumour</b> !\nR&D\nr&d")
    user.click(dialog.ok)
    assert "twice" in dialog.problem.text()
    dialog.labels.setPlainText("<b>Tumour</b> !\nR&D")
    user.click(dialog.ok)
    assert user.window.session.project.task.critical == ("<b>Tumour</b>",)
    assert {label.textFormat() for label in user.window.workspace.findChildren(QLabel)} == {
        Qt.TextFormat.PlainText
    }


def test_references_that_arrive_calibrate_in_the_background_and_alpha_can_be_changed(user, make):
    project, made = make(CELLS), worlds.world(CELLS, 200)
    worlds.add_scores(project, made.names, made.scores)
    user.open(project)
    assert "more patients" in user.go(CalibrationPage).sentence.text()
    worlds.add_references(project, made.names[:150], made.ticks[:150])
    user.open(project)
    assert "at most 10%" in user.go(CalibrationPage).sentence.text()
    user.page.alpha.setValue(0.2)
    user.click(user.page.use_alpha)
    assert "at most 20%" in user.page.sentence.text()


def test_a_dispute_is_adjudicated_with_the_reads_side_by_side(user, make):
    project = make(CELLS)
    worlds.add_reads(project, "ana", ["a"], [[1, 0, 0, 0]])
    worlds.add_reads(project, "bo", ["a"], [[0, 1, 0, 0]])
    user.open(project)
    page = user.go(AdjudicationPage)
    page.list.setCurrentRow(0)
    user.wait()
    assert [page.reads.itemAtPosition(row, 1).widget().text() for row in (0, 1)] == ["red", "white"]
    assert page.form.rows["red"].figure.text() == "1 of 2"
    user.click(page.form.rows["white"].tick)
    user.click(page.settle)
    assert (worlds.advice(project, "a").decision.labels, page.list.count()) == (("white",), 0)


def test_a_lead_adds_and_retires_readers_and_picks_a_stopping_point(user, make):
    project = make(CELLS)
    worlds.calibrated(project)
    user.open(project)
    page = user.go(TeamPage)
    page.newcomer.setText("Dee")
    user.click(page.add)
    page.table.selectRow(0)
    user.click(page.edit)
    dialog = page.findChild(ReaderDialog)
    dialog.state.setCurrentIndex(2)
    user.click(dialog.ok)
    assert [reader.name for reader in team.members(project)] == ["bo", "cy", "Dee"]
    page = user.go(EvaluationPage)
    user.click(page.run)
    page.stop.setCurrentIndex(0)
    user.click(page.use)
    assert user.window.session.project.task.settle == 0.5


def test_a_heat_maps_cell_opens_its_cases(user, make):
    project = make(CELLS)
    worlds.calibrated(project, errors={"ana": 0.3})
    user.open(project)
    heat_map = user.go(ReadersPage).confusion
    expected = int(heat_map.cells[0][3].text)
    user.qtbot.mouseClick(
        heat_map, Qt.MouseButton.LeftButton, pos=QPoint(heat_map.width() - 5, heat_map.header + 5)
    )
    user.wait()
    assert user.page.list.count() == expected > 0
    assert (user.page.dispute.reference.labels, user.page.dispute.reads[0].answer.labels) == (
        ("red",),
        ("blast",),
    )


def test_a_table_is_previewed_mapped_and_then_imported(user, make):
    project = make(CELLS)
    user.open(project)
    (table,) = worlds.table(project, ["Slide", "label"], [["a", "red"]])
    transfers.import_table(user.window, user.window.session, "references", table)
    user.wait()
    dialog = user.window.findChild(ImportDialog)
    assert not dialog.ok.isEnabled()
    user.choose(dialog.choices["Slide"], "case")
    enter_in(user, dialog)  # as from a doubled Enter in the file chooser
    assert dialog.isVisible()
    user.click(dialog.ok)
    assert worlds.advice(project, "a").decision.labels == ("red",)


def test_the_worklist_filters_searches_sorts_and_loads_more_as_it_is_scrolled(user, make):
    project, made = make(CELLS), worlds.world(CELLS, 1200)
    worlds.add_scores(project, made.names, made.scores)
    worklist = user.open(project).worklist
    user.choose(worklist.filter, "All cases")
    worklist.table.scrollToBottom()
    user.wait()
    assert len(worklist.entries) == 1000
    user.choose(worklist.order, "Name, Z to A")
    worklist.search.setText("C11")
    user.wait()
    assert [entry.name for entry in worklist.entries] == made.names[:1099:-1]


def test_the_command_line_can_sign_while_the_window_does(user, make, tmp_path):
    project, made = make(CELLS), worlds.world(CELLS, 60)
    worlds.add_scores(project, made.names, made.scores)
    with_images(project, made, tmp_path, last=60)
    user.open(project)
    command = [
        sys.executable,
        "-m",
        "hdm_desktop",
        "sign",
        project.folder,
        "c0001",
        "--label",
        "red",
        "--reader",
    ]
    others, signed = (
        [subprocess.Popen([*command, name], stdout=subprocess.DEVNULL) for name in ("ana", "bo")],
        set(),
    )
    while any(other.poll() is None for other in others) and user.page.view:
        signed.add(user.page.key)
        user.press("1", "Return")
    assert [other.wait() for other in others] == [0, 0]
    assert sum(profile.reads for profile in profiling.profiles(project)) == len(signed) + 2
    assert keeping.check(project).faults == []
