import os
import re
import shutil
import stat
import sys
import tempfile
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from hdm_desktop import places
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.store import backups
from hdm_desktop.workflow import backing_up, demo, keeping, merging, opening, upkeep
from tests import damage, worlds
from tests.damage import rows
from tests.workflow.test_reading import sign
from tests.worlds import CELLS

local = pytest.mark.sqlite_only


@pytest.fixture
def project(make):
    made = make(CELLS)
    worlds.add_reads(made, "ana", ["a"], [[1, 0, 0, 0]])
    return made


def lose(store, how):
    store.unlink()
    if how == "emptied":
        store.touch()
    elif how == "without tables":
        damage.query(store, "PRAGMA journal_mode = WAL")


@local
@pytest.mark.parametrize("how", ["deleted", "emptied", "without tables"])
def test_a_lost_store_is_never_replaced_by_a_new_one_and_is_restored(project, monkeypatch, how):
    keeping.back_up(project)
    project.close()
    folder = project.folder
    lose(folder / "store.sqlite", how)
    monkeypatch.setattr(places, "personal_folder", lambda: folder)
    for attempt in (
        lambda: opening.open_project(folder),
        lambda: opening.create(folder, CELLS),
        lambda: demo.open_demo(folder),
        opening.personal_project,
    ):
        with pytest.raises(HdmError, match="hdm restore"):
            attempt()
    assert "1 read" in keeping.restore(folder)
    with closing(opening.open_project(folder)) as restored:
        assert (restored.id, len(rows(folder / "store.sqlite", "reads"))) == (project.id, 1)


@local
def test_restoring_makes_no_new_project_of_an_empty_store(project):
    project.close()
    lose(project.folder / "store.sqlite", "emptied")
    with pytest.raises(HdmError, match="start afresh"):
        keeping.restore(project.folder)
    assert (project.folder / "store.sqlite").read_bytes() == b""


@local
@pytest.mark.skipif(sys.platform == "win32", reason="Windows deletes no file that is open")
def test_no_read_is_acknowledged_into_a_store_that_was_deleted_while_open(project):
    (project.folder / "store.sqlite").unlink()
    with pytest.raises(HdmError):
        sign(project, "bo", "a", "red")
    assert not (project.folder / "store.sqlite").exists()


def test_a_failure_while_creating_leaves_no_half_project(tmp_path, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(upkeep, "rebuild", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            opening.create(tmp_path, CELLS)
    assert list(tmp_path.iterdir()) == []


@local
def test_a_copy_of_the_store_alone_holds_every_signed_read(project, tmp_path):
    sign(project, "bo", "a", "red")
    assert len(rows(shutil.copy(project.folder / "store.sqlite", tmp_path), "reads")) == 2


@local
def test_a_copy_made_while_a_reader_holds_the_log_back_is_refused(project, tmp_path):
    def copy(name):
        return shutil.copytree(
            project.folder, tmp_path / name, ignore=shutil.ignore_patterns("*-wal", "*-shm")
        )

    with project.reading():
        sign(project, "bo", "a", "red")
        early = copy("early")
    with pytest.raises(HdmError, match=r"copied without store\.sqlite-wal"):
        opening.open_project(early)
    assert "may be lost" in keeping.restore(early)
    opening.open_project(early).close()
    assert len(rows(copy("late") / "store.sqlite", "reads")) == 2


@pytest.mark.parametrize(
    ("top", "marker"),
    [
        ("Dropbox (Clinic)", None),
        ("OneDrive - St Mary's", None),
        ("Library/Mobile Documents/com~apple~CloudDocs", None),
        ("Library/CloudStorage/GoogleDrive-ana", None),
        ("work", ".dropbox"),
        ("work", ".stfolder"),
        ("work", ".sync_0a1b2c.db"),
        ("named by a variable", None),
    ],
)
def test_a_synced_folder_is_refused_with_the_way_out(tmp_path, monkeypatch, top, marker):
    (synced := tmp_path / top).mkdir(parents=True)
    if marker:
        (synced / marker).touch()
    monkeypatch.setenv("OneDriveCommercial", str(tmp_path / "named by a variable"))
    with pytest.raises(HdmError, match=r"synced.*hdm move.*HDM_ONE_COMPUTER"):
        opening.create(synced / "studies" / "p", CELLS)
    with monkeypatch.context() as allowed:
        allowed.setenv("HDM_ONE_COMPUTER", "1")
        opening.create(synced / "studies" / "p", CELLS).close()
    with pytest.raises(HdmError, match="synced"):
        opening.open_project(synced / "studies" / "p")


def test_a_sync_clients_settings_do_not_make_the_home_folder_synced(tmp_path):
    (tmp_path / ".dropbox").mkdir()
    with closing(opening.create(tmp_path / "dropbox-study", CELLS)) as project:
        assert project.task == CELLS


def test_a_backup_may_go_into_a_synced_folder_and_be_merged_from_there(project, make, tmp_path):
    backup = keeping.back_up(project, tmp_path / "Dropbox" / "copy.sqlite")
    assert merging.merge(make(CELLS), backup).taken.reads == 1


@pytest.mark.parametrize("content", [None, ""])
def test_a_lost_task_file_is_written_again_from_the_store(project, content):
    file = project.folder / "task.toml"
    file.unlink()
    if content is not None:
        file.write_text(content)
    with closing(opening.open_project(project.folder)) as opened:
        assert (opened.task, opening.find_task(str(file))) == (CELLS, CELLS)


@local
@pytest.mark.parametrize("numbered", [True, False])
def test_the_newest_backup_is_the_last_one_made_whatever_the_clock_said(project, monkeypatch, numbered):
    class Fast(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(days=400)

    with monkeypatch.context() as wrong:
        wrong.setattr(backups, "datetime", Fast)
        made = [keeping.back_up(project) for _ in range(backups.RECENT)]
    sign(project, "bo", "a", "red")
    made.append(keeping.back_up(project))
    for backup in filter(os.path.exists, [] if numbered else made):
        backup.rename(backup.with_name(re.sub(r"^\d{6}-", "", backup.name)))
    keeping.restore(project.folder)
    assert len(rows(project.folder / "store.sqlite", "reads")) == 2


def test_backups_before_changes_are_thinned_apart_from_the_others(project, make):
    assert backing_up.before(make(CELLS), "import") is None
    by_hand = keeping.back_up(project)
    made = [backing_up.before(project, "import") for _ in range(backups.RECENT + 1)]
    kept = made[-backups.MAX_BEFORE_CHANGES :]
    assert {path for path in (by_hand, *made) if path.exists()} == {by_hand, *kept}
    assert (backups.damage(kept[-1]), len(rows(kept[-1], "reads"))) == ([], 1)


@local
def test_a_backup_before_an_import_does_not_put_off_the_hourly_one(project):
    backing_up.before(project, "import")
    keeping.look_after(project)
    assert [path.name.rpartition("-")[2] for path in sorted((project.folder / "backups").iterdir())] == [
        "import.sqlite",
        "hourly.sqlite",
    ]


@local
def test_only_the_programs_own_copies_are_ever_deleted(project):
    stamp = "2020-01-01-090000-000001"
    own = [
        f"damaged-{stamp}.sqlite",
        f"damaged-{stamp}.sqlite-wal",
        f"backups/{stamp}-hourly.sqlite",
        f"backups/{stamp}-hourly.sqlite.77.new",
        f"backups/{stamp}-hourly.sqlite.77.new-journal",
        ".restoring-abcd_123/store.sqlite",
    ]
    foreign = ["damaged-films.txt", "backups/notes.new", "backups/2020-01-01-mine.sqlite"]
    for name in own + foreign:
        (project.folder / name).parent.mkdir(exist_ok=True)
        (project.folder / name).touch()
        os.utime(project.folder / name, (0, 0))
    backups.keep_only(keeping.back_up(project))
    assert [name for name in own + foreign if (project.folder / name).exists()] == foreign


@local
def test_restoring_puts_nothing_in_the_systems_temporary_folder(project, monkeypatch, tmp_path):
    keeping.back_up(project)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "not there"))
    assert "Restored" in keeping.restore(project.folder)


def readable_by_others(folder):
    files = [*folder.rglob("*.sqlite*"), folder / "backups"]
    return [path.name for path in files if stat.S_IMODE(path.stat().st_mode) & 0o077]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_stores_and_their_copies_are_private_whatever_the_umask_and_older_ones_become_so(tmp_path):
    umask = os.umask(0)
    try:
        with closing(opening.create(tmp_path, CELLS)) as project:
            worlds.add_reads(project, "ana", ["a"], [[1, 0, 0, 0]])
            keeping.back_up(project)
            keeping.back_up(project, tmp_path / "elsewhere.sqlite")
            assert readable_by_others(tmp_path) == []
        (tmp_path / "elsewhere.sqlite").unlink()
        damage.overwrite(tmp_path / "store.sqlite", 1)
        keeping.restore(tmp_path)
        assert readable_by_others(tmp_path) == []
    finally:
        os.umask(umask)
    for path in tmp_path.rglob("*"):
        path.chmod(0o755)
    with closing(opening.open_project(tmp_path)):
        assert readable_by_others(tmp_path) == []


@local
def test_commits_ask_macos_to_flush_the_drive(project):
    with project.reading() as tx:
        assert tx.exec_driver_sql("PRAGMA fullfsync").scalar() == 1
