import pytest
from PySide6.QtWidgets import QMessageBox

from hdm_desktop.workflow import keeping
from tests import damage, worlds
from tests.worlds import CELLS


@pytest.mark.parametrize("harm", ["first page", "deleted"])
def test_the_window_offers_to_restore_a_project_that_does_not_open(user, make, harm):
    project = make(CELLS)
    worlds.add_reads(project, "ana", ["a"], [[1, 0, 0, 0]])
    keeping.back_up(project)
    project.close()
    if harm == "deleted":
        (project.folder / "store.sqlite").unlink()
    else:
        damage.overwrite(project.folder / "store.sqlite", 1)
    user.window.open_path(project.folder)
    user.wait()
    assert user.window.workspace is None
    box = user.window.findChild(QMessageBox)
    user.click(next(button for button in box.buttons() if button.text() == "Restore"))
    assert user.window.session.project.id == project.id
    assert "1 read" in user.window.notice.message.text()
