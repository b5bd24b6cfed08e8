import pytest
from PySide6.QtCore import Qt

from hdm_desktop.ui import watch
from hdm_desktop.ui.export_dialog import ExportDialog
from hdm_desktop.ui.form_dialog import FormDialog
from hdm_desktop.ui.pacs_dialog import PacsDialog
from hdm_desktop.ui.pages.readers import ReadersPage
from hdm_desktop.workflow import keeping, pacs, reading
from hdm_desktop.workflow.importing_images import import_images
from tests import servers, worlds
from tests.exchange.test_pacs import upload
from tests.ui.conftest import User


@pytest.fixture
def lead(make, department, tmp_path, monkeypatch):

    monkeypatch.setattr(watch, "POLL_MS", 100)
    local = make(worlds.CELLS)
    made = worlds.calibrated(local, 120, 100, errors={"ana": 0.05, "bo": 0.05})
    import_images(
        local, [worlds.png(tmp_path / "in" / f"{name}.png", at) for at, name in enumerate(made.names[100:])]
    )
    lead = department.move(local)
    department.admit(lead, "ana"), department.admit(lead, "bo")
    return lead


def fill(user, texts):
    dialog = user.window.findChildren(FormDialog)[-1]
    for name, text in texts.items():
        dialog.fields[name].setText(text)
    dialog.submit()
    user.wait()
    return dialog


def test_two_windows_see_their_queues_and_the_profiles_move_as_the_other_signs(
    user, qtbot, lead, monkeypatch
):
    other = User(qtbot)
    try:
        for window, role in ((user, "ana"), (other, "bo")):
            monkeypatch.setenv("PGUSER", role)
            window.open(lead)
        ana, bo = user.page, other.page
        assert not {entry.key for entry in ana.worklist.entries} & {
            entry.key for entry in bo.worklist.entries
        }
        assert not user.window.commands["export"].isEnabled()
        key, least_likely = ana.key, list(ana.view.advice.scores)[-1]
        profiles = user.go(ReadersPage)
        ana.panel.form.rows[least_likely].tick.click()
        ana.panel.sign_answer()
        qtbot.waitUntil(lambda: key in [entry.key for entry in bo.worklist.entries])
        bo.open_case(key)
        other.wait()
        assert bo.view.colleagues == ()
        bo.panel.form.rows[least_likely].tick.click()
        bo.panel.sign_answer()
        qtbot.waitUntil(lambda: [profiles.table.item(row, 1).text() for row in (0, 1)] == ["101", "101"])
    finally:
        other.window.close()


def test_a_window_signs_in_keeps_its_ticks_through_an_outage_and_then_signs(
    user, qtbot, lead, postgres, monkeypatch
):
    monkeypatch.delenv("PGPASSWORD")
    user.window.open_project(lead.folder)
    user.wait()
    assert "refused the login" in fill(user, {"Role": "ana", "Password": "wrong"}).problem.text()
    fill(user, {"Password": postgres.password})
    page, project, key = user.page, user.window.session.project, user.page.key
    postgres.stop()
    try:
        page.panel.form.rows["blast"].tick.click()
        qtbot.waitUntil(lambda: bool(user.window.session.unsaved))
        assert not user.window.close(), "it warns before the ticks are lost"
    finally:
        postgres.start()
    qtbot.waitUntil(lambda: bool(reading.open_case(project, key).draft))
    user.click(page.panel.sign)
    monkeypatch.setenv("PGPASSWORD", postgres.password)
    assert (reading.open_case(project, key).own.labels, keeping.check(lead).faults) == (("blast",), [])


def test_a_project_moves_to_a_server_from_the_menu(user, make, postgres):
    user.open(make(worlds.CELLS))
    user.window.commands["move"].trigger()
    fill(user, {"Address": postgres.add_database(), "Password": postgres.password})
    assert (user.window.session.project.shared, user.window.commands["move"].isEnabled()) == (True, False)


def test_from_the_search_dialog_to_a_signed_read_that_is_exported_and_sent_back(user, qtbot, make, tmp_path):
    for node in pacs.nodes():
        pacs.remove(node.name)
    with servers.Orthanc() as orthanc:
        upload(orthanc, tmp_path, "MRN-1"), upload(orthanc, tmp_path, "MRN-2")
        page = user.open(make(worlds.CHEST))
        user.window.commands["pacs"].trigger()
        search = user.window.findChild(PacsDialog)
        user.click(search.add)
        fill(user, {"Name": "Archive", "Address": orthanc.dimse})
        qtbot.keyClicks(search.fields["Patient id"], "MRN-2")
        qtbot.keyClick(search.fields["Patient id"], Qt.Key.Key_Return)
        user.wait()
        search.table.selectRow(0)
        user.click(search.take)
        user.look()
        user.click(page.panel.sign)
        user.window.commands["export_case"].trigger()
        user.window.findChild(ExportDialog).export_to(tmp_path / "case.pdf")
        user.window.commands["send"].trigger()
        fill(user, {})
        assert [len(orthanc.rest(level).json()) for level in ("studies", "instances")] == [2, 3]
    assert (tmp_path / "case.pdf").read_bytes().startswith(b"%PDF")
