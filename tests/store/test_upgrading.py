"""What released versions stored opens whole. Each is taken from git, and run."""

import csv
import io
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.command_line import advice, exported, hdm, table
from tests.damage import query
from tests.worlds import png

RELEASES = {"0001": "e057703", "0002": "9306526"}
OVERTURNED = {"outvoted", "newcomer", "replaced", "overwritten"}


def made_by(release, folder, *arguments):
    command = ["git", "archive", release, "hdm_desktop"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, check=False)
    if archive.returncode:
        pytest.skip(f"the release {release} is not in this checkout's history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as packed:
        packed.extractall(folder / "program", filter="data")
    command = [sys.executable, Path(__file__).with_name("released.py"), *arguments]
    environment = os.environ | {"PYTHONPATH": str(folder / "program"), "HDM_READER": "lead"}
    subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
    return folder


@pytest.fixture(scope="module", params=RELEASES)
def released(request, tmp_path_factory):
    folder = made_by(RELEASES[request.param], tmp_path_factory.mktemp("released"))
    assert query(folder / "project" / "store.sqlite", "SELECT * FROM alembic_version") == [(request.param,)]
    return folder


@pytest.fixture
def old(released, tmp_path):
    return shutil.copytree(released, tmp_path / "old", ignore=shutil.ignore_patterns("program"))


def answers(store):
    columns = 'id, "case", asked, present, origin, supersedes'
    return [
        query(store, f"SELECT {columns} FROM {name} ORDER BY key") for name in ("reads", "reference_answers")
    ]


def assert_upgraded(project, old, said):
    with (old / "decisions.csv").open() as stream:
        before = {row["case"]: row for row in csv.DictReader(stream)}
    after = {row["case"]: row for row in exported(project, "decisions")}
    assert before.keys() - after.keys() == OVERTURNED
    assert all(row.items() >= before[case].items() for case, row in after.items())
    assert "1 settled answer changed (gas) and 4 settled cases reopened" in said
    assert {row["case"] for row in exported(project, "changes")} == OVERTURNED | {"gas"}
    found = advice(project)
    assert found["open1"]["set"] == ["Effusion"]
    assert [found[case]["route"]["action"] for case in ("outvoted", "newcomer")] == ["adjudicate", "defer"]
    assert found["replaced"]["decision"]["labels"] == ["Nodule"]
    assert "The store is sound" in hdm("check", project)


def test_a_project_opens_whole_and_what_the_rules_overturn_is_reopened_and_reported(old):
    store = old / "project" / "store.sqlite"
    before = answers(store)
    assert_upgraded(old / "project", old, hdm("readers", old / "project"))
    assert answers(store) == before
    assert [answers(backup) for backup in (old / "project" / "backups").glob("*before-migration*")] == [
        before
    ]


def test_a_backup_is_restored_whole_with_the_same_report(old):
    said = hdm("restore", old / "restored", old / "backup.sqlite")
    assert_upgraded(old / "restored", old, said)
    assert answers(old / "restored" / "store.sqlite") == answers(old / "backup.sqlite")


def test_a_package_opens_and_its_reads_come_home_without_its_reference(old):
    hdm("merge", old / "local", old / "package")
    hdm("sign", old / "package", "open2", "--label", "Effusion")
    assert "Left out 1 answer" in hdm("merge", old / "project", old / "package")
    for project, cases in (("local", ["open1"]), ("project", ["open1", "open2"])):
        assert [row["case"] for row in exported(old / project, "reads") if "open" in row["case"]] == cases
        assert "open2" not in [row["case"] for row in exported(old / project, "references")]


def test_rows_still_find_images_that_were_kept_in_place_or_copied(old):
    rows = table(
        old / "project", "path,label\nkept/open1.png,Nodule\ncopied/open2.png,Nodule\nother/gas.png,Nodule\n"
    )
    assert "match an image: 2. Rows that match none: 1." in hdm("import", "references", old / "project", rows)


def test_a_project_on_a_server_is_upgraded_by_its_owner(department, tmp_path):
    old = made_by(RELEASES["0002"], tmp_path, department.server.add_database())
    assert_upgraded(old / "project", old, hdm("readers", old / "project"))


def test_importing_a_table_again_names_the_namesake_on_which_its_row_once_landed(old):
    project = old / "project"
    hdm("import", "images", project, png(old / "elsewhere" / "misplaced.png"))
    said = hdm(
        "import", "references", project, table(project, "path,label\nelsewhere/misplaced.png,Nodule\n")
    )
    assert "misplaced has the same file name and the same answer" in said
