import os
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from hdm_desktop import places
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Answer
from hdm_desktop.workflow import keeping, opening, pointing, sharing, signing
from hdm_desktop.workflow.importing_images import import_images
from tests import worlds
from tests.workflow.test_reading import sign, stored
from tests.worlds import CELLS

# Runs `hdm`, and kills it just before it renames or deletes a file whose name ends as given.
KILLER = """
import os, signal, sys
from hdm_desktop.cli.main import main
action, ending = sys.argv.pop(1), sys.argv.pop(1)
def watch(event, arguments):
    if event == action and any(str(argument).endswith(ending) for argument in arguments):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(watch)
main()
"""


class Cut(BaseException):
    pass


@pytest.fixture
def project(make, department):
    made = make(CELLS)
    worlds.add_reads(made, "ana", ["a", "b"], [[1, 0, 0, 0]] * 2)
    keeping.back_up(made)
    return made


@pytest.fixture
def url(department):
    return department.server.add_database()


def cut_off(project, url, monkeypatch, pointed=False):
    """Stop a move just before server.json is written, or just after."""
    write = pointing.write

    def stop(*arguments):
        if pointed:
            write(*arguments)
        raise Cut

    with monkeypatch.context() as broken:
        broken.setattr(pointing, "write", stop)
        with pytest.raises(Cut):
            sharing.move(project, url)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def reads(project):
    return stored(project, "SELECT count(*) FROM reads")[0][0]


@pytest.mark.parametrize(
    ("action", "ending"),
    [("os.rename", "server.json"), ("os.rename", "by-hand.sqlite"), ("os.remove", "store.sqlite")],
)
def test_a_killed_move_can_be_repeated(project, url, department, action, ending):
    project.close()
    move = ["move", str(project.folder), url]
    assert subprocess.run([sys.executable, "-c", KILLER, action, ending, *move]).returncode == -signal.SIGKILL
    subprocess.run([sys.executable, "-m", "hdm_desktop", *move], check=True)
    assert names(project.folder) == ["server.json", "task.toml"]
    assert reads(department.open(project.folder, "owner")) == 2
    assert list((places.private_store(project.id) / "backups").glob("*by-hand.sqlite"))


def test_a_read_signed_between_two_attempts_reaches_the_server(project, url, department, monkeypatch):
    cut_off(project, url, monkeypatch)
    sign(project, "bo", "a", "red")
    sharing.move(project, url)
    assert reads(department.open(project.folder, "owner")) == 3


def test_once_the_folder_points_to_the_server_the_old_store_takes_no_read(project, url, monkeypatch):
    cut_off(project, url, monkeypatch, pointed=True)
    with pytest.raises(HdmError, match="Open it again"):
        sign(project, "bo", "a", "red")


def test_opening_finishes_a_move_and_takes_in_what_an_older_version_signed_since(
    project, url, department, monkeypatch
):
    cut_off(project, url, monkeypatch, pointed=True)
    hidden = (project.folder / "server.json").rename(project.folder / "hidden")
    sign(project, "bo", "a", "red")
    project.close()
    hidden.rename(project.folder / "server.json")
    assert reads(department.open(project.folder, "owner")) == 3
    assert names(project.folder) == ["server.json", "task.toml"]


@pytest.mark.parametrize("work", ["a read", "a draft", "a login"])
def test_a_database_that_has_been_worked_in_is_never_taken_over(project, url, department, tmp_path, work):
    other = shutil.copytree(project.folder, tmp_path / "other")
    sharing.move(project, url)
    lead = department.open(project.folder, "owner")
    if work == "a read":
        sign(lead, "lead", "a", "red")
    elif work == "a draft":
        signing.keep_draft(lead, 1, Answer(("red",)))
    else:
        department.admit(lead, "ana")
    with closing(opening.open_project(other)) as stale, pytest.raises(HdmError, match="already holds"):
        sharing.move(stale, url)


def test_a_copy_that_lacks_a_read_does_not_take_over(project, url, tmp_path, monkeypatch):
    other = shutil.copytree(project.folder, tmp_path / "other")
    sign(project, "bo", "a", "red")
    cut_off(project, url, monkeypatch)
    with closing(opening.open_project(other)) as stale, pytest.raises(HdmError, match="already holds"):
        sharing.move(stale, url)


def test_a_store_that_was_never_moved_is_left_alone(project, url, department, tmp_path):
    other = shutil.copytree(project.folder, tmp_path / "other")
    sharing.move(project, url)
    pointing.write(other, pointing.read(project.folder))
    department.open(other, "owner")
    with closing(sqlite3.connect(other / "store.sqlite")) as raw:
        assert raw.execute("SELECT count(*) FROM reads").fetchone() == (2,)


def test_a_move_leaves_the_users_own_files_where_they_are(project, url):
    own = [project.folder / name for name in ("backups/notes.txt", "damaged-films.txt", "store.sqlite.txt")]
    for file in own:
        file.touch()
    sharing.move(project, url)
    assert [file for file in own if not file.exists()] == []


def test_the_command_moves_a_project_out_of_a_synced_folder(project, url, department, tmp_path):
    project.close()
    (tmp_path / ".stfolder").mkdir()
    subprocess.run([sys.executable, "-m", "hdm_desktop", "move", project.folder, url], check=True)
    assert department.open(project.folder, "owner").shared


@pytest.mark.parametrize("umask", [0o000, 0o077])
def test_after_a_move_colleagues_can_read_the_folder_and_not_the_old_store(project, url, tmp_path, umask):
    def mode(path):
        return stat.S_IMODE(path.stat().st_mode)

    folder = project.folder
    folder.chmod(0o750)
    before = os.umask(umask)
    try:
        import_images(project, [worlds.png(tmp_path / "a.png")], copy=True)
        kept = sharing.move(project, url).kept
    finally:
        os.umask(before)
    files = [folder / "server.json", folder / "task.toml", *(folder / "images").iterdir()]
    assert (mode(folder / "images"), {mode(file) for file in files}) == (0o750, {0o640})
    assert {mode(path) & 0o077 for path in (kept.parent, kept, *kept.iterdir())} == {0}
