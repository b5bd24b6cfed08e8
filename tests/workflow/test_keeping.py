from collections import namedtuple
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import sqlalchemy as sa

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Answer
from hdm_desktop.store import backups, database, drives, local
from hdm_desktop.workflow import (
    advising,
    erasing,
    exporting,
    keeping,
    merging,
    opening,
    profiling,
    reading,
    signing,
)
from hdm_desktop.workflow.importing_images import import_images
from tests import worlds
from tests.workflow.test_reading import sign, stored
from tests.worlds import CELLS, CHEST, advice


@pytest.fixture
def project(make):
    made = make(CELLS)
    worlds.add_reads(made, "ana", ["a"], [[1, 0, 0, 0]])
    return made


@pytest.mark.sqlite_only
def test_restoring_goes_back_and_what_came_after_can_be_merged_in_again(project):
    keeping.back_up(project)
    sign(project, "bo", "a", "red")
    keeping.restore(project.folder)
    assert stored(project, "SELECT count(*) FROM reads") == [(1,)]
    merging.merge(project, next((project.folder / "backups").glob("*before-restore*")))
    assert stored(project, "SELECT count(*) FROM reads") == [(2,)]


@pytest.mark.sqlite_only
def test_a_damaged_store_fails_its_check_is_not_backed_up_and_is_restored(project):
    keeping.back_up(project)
    project.close()
    store = project.folder / "store.sqlite"
    store.write_bytes(store.read_bytes()[:40960] + b"\xff" * 90_000)
    assert keeping.check(project).faults
    with pytest.raises(HdmError):
        keeping.back_up(project)
    (project.folder / "task.toml").unlink()
    keeping.restore(project.folder)
    with closing(opening.open_project(project.folder)) as restored:
        assert (keeping.check(restored).faults, advice(restored, "a").decision.labels) == ([], ("red",))


def test_the_check_finds_wrong_profiles_and_a_missing_image_keeps_its_reads(project, tmp_path):
    import_images(project, [worlds.png(tmp_path / "a.png")])
    (tmp_path / "a.png").unlink()
    assert (keeping.check(project).faults, len(keeping.check(project).notes)) == ([], 1)
    assert advice(project, "a").decision.labels == ("red",)
    with project.writing() as tx:
        tx.execute(sa.text("UPDATE profiles SET counts = :ones"), {"ones": np.ones(2 * 3 * 16).tobytes()})
    assert "profiles" in keeping.check(project).faults[0]


@pytest.mark.sqlite_only
def test_backups_are_hourly_and_thinned_by_age(project):
    folder = project.folder / "backups"
    keeping.look_after(project), keeping.look_after(project)
    assert len(list(folder.iterdir())) == 1
    for name in (
        f"2020-{month:02}-{day:02}-{hour:02}0000-0-hourly.sqlite"
        for month in (1, 2, 3)
        for day in range(1, 21)
        for hour in (9, 17)
    ):
        (folder / name).touch()
    keeping.back_up(project)
    kept = {path.name[:13] for path in folder.iterdir()}
    assert {"2020-01-20-17", "2020-02-20-17", "2020-03-10-17", "2020-03-20-09"} <= kept
    assert not {"2020-01-19-17", "2020-03-10-09"} & kept


@pytest.mark.sqlite_only
def test_a_backup_is_made_before_any_migration(project, monkeypatch):
    monkeypatch.setattr(database, "FORMAT", "9999")
    monkeypatch.setattr(local, "migrate", lambda tx: database.migrate(tx, "9999"))
    with pytest.raises(Exception, match="9999"):
        opening.open_project(project.folder)
    (backup,) = backups.listed(project.folder / "store.sqlite")
    assert ("before-migration" in backup.name, backups.damage(backup)) == (True, [])


@pytest.mark.parametrize(
    ("pragma", "cause"), [("max_page_count = 1", "disk is full"), ("query_only = ON", "read-only")]
)
@pytest.mark.sqlite_only
def test_a_full_or_read_only_disk_is_named_and_loses_nothing(project, pragma, cause):
    key = advising.find_case(project, "a")
    signing.keep_draft(project.acting_as("bo"), key, Answer(("white",)))
    project.close()
    sa.event.listen(
        project.database._engine, "connect", lambda connection, _: connection.execute(f"PRAGMA {pragma}")
    )
    with pytest.raises(HdmError, match=cause):
        signing.sign(project.acting_as("bo"), key, Answer(("white",), note="x" * 10**6))
    assert reading.open_case(project.acting_as("bo"), key).draft.labels == ("white",)
    assert keeping.check(project).faults == []


def test_a_network_drive_is_refused_with_the_way_out(tmp_path, monkeypatch):
    drive = namedtuple("Drive", "mountpoint fstype opts")
    monkeypatch.setattr(
        drives.psutil,
        "disk_partitions",
        lambda all: [drive("/", "ext4", ""), drive(str(tmp_path), "cifs", "")],
    )
    with pytest.raises(HdmError, match="hdm move"):
        opening.create(tmp_path / "p", CELLS)
    assert not (tmp_path / "p").exists()


def test_a_renamed_label_keeps_its_calibration_and_a_retired_one_its_reads(make):
    project = make(CHEST)
    made = worlds.calibrated(project)
    before, counts = advice(project, made.names[-1]), profiling.profiles(project)[0].counts
    with closing(opening.rename_label(project, "pneumothorax", "PTX")) as renamed:
        assert (renamed.task.critical, advice(renamed, made.names[-1]).scores["PTX"]) == (
            ("PTX",),
            before.scores["Pneumothorax"],
        )
        opening.change_task(renamed, replace(renamed.task, labels=("Effusion", "PTX"))).close()
        with closing(opening.change_task(renamed, renamed.task)) as back:
            assert np.allclose(profiling.profiles(back)[0].counts, counts)


def test_an_erased_patient_leaves_no_bytes_behind_and_no_merge_brings_them_back(project, tmp_path):
    for at, patient in enumerate(("MRN-4711", "MRN-4711", "MRN-0815")):
        worlds.dicom(tmp_path / "in" / f"{patient}-{at}", np.full((4, 4), at, np.uint8), PatientID=patient)
    import_images(project, [tmp_path / "in"], copy=True)
    sign(project, "ana", "MRN-4711-0", "red", note="Mr 4711 again")
    keeping.back_up(project)
    elsewhere = keeping.back_up(project, tmp_path / "elsewhere.sqlite")
    erasing.erase(project, erasing.plan(project, "MRN-4711"))
    merging.merge(project, elsewhere)
    everything = b"".join(path.read_bytes() for path in project.folder.rglob("*") if path.is_file())
    assert (b"MRN-4711" in everything, b"Mr 4711" in everything, b"MRN-0815" in everything) == (
        False,
        False,
        True,
    )
    exporting.export(project, "trail", tmp_path / "trail.csv")
    assert "lead,erase a patient" in (tmp_path / "trail.csv").read_text()
    assert keeping.check(project).faults == []


def test_the_trail_says_who_saw_what_and_answered_what(make, tmp_path):
    project = make(CELLS)
    made = worlds.calibrated(project, 100, 90)
    seen = advice(project, made.names[-1]).flagged
    sign(project, "ana", made.names[-1], "blast", look=True)
    exporting.export(project, "trail", tmp_path / "trail.csv")
    shown, read = (tmp_path / "trail.csv").read_text().splitlines()[-2:]
    assert "ana,was shown advice" in shown
    assert f"blast; aided; set shown: {list(seen)}" in read
