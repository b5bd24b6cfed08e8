"""Who is one patient, and erasing one."""

import errno
import hashlib
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from hdm_desktop.store import backups
from hdm_desktop.workflow import advising, opening, reading
from tests import worlds
from tests.command_line import advice, exported, hdm, refused, run, table

PEOPLE = {
    "smith": ("12345", "Smith^Ann", "19500101", "A"),
    "smith-later": ("12345", "SMITH^ANN^^", "19500101", "A"),
    "jones": ("12345", "Jones^Bob", "19990909", "B"),
    "twin": ("12345", "Smith^Ann", "19500101", "C"),
    "anon1": ("ANONYMOUS", "", "", ""),
    "anon2": ("ANONYMOUS", "", "", ""),
    "7": ("900", "Nine^H", "", ""),
    "8": ("7", "Seven^S", "", ""),
}


class Killed(BaseException):
    pass


@pytest.fixture
def films(tmp_path):
    keywords = "PatientID", "PatientName", "PatientBirthDate", "IssuerOfPatientID"
    for seed, (name, person) in enumerate(PEOPLE.items()):
        pixels = np.full((4, 4), seed, np.uint8)
        worlds.dicom(tmp_path / "films" / f"{name}.dcm", pixels, **dict(zip(keywords, person, strict=True)))
    return tmp_path / "films"


@pytest.fixture
def project(new, films):
    made = new()
    hdm("import", "images", made, films, "--copy")
    hdm("import", "reads", made, table(made, "case,reader,label,note\njones,ana,Nodule,Mr Jones again\n"))
    return made


def traces(project):
    files = [path for path in project.rglob("*") if path.is_file()]
    return [path.name for path in files if b"jones" in path.read_bytes().lower()]


def test_priors_are_those_of_the_same_person_and_a_placeholder_id_joins_nobody(project):
    with closing(opening.open_project(project)) as opened:
        priors = {
            name: len(reading.open_case(opened, advising.find_case(opened, name)).priors) for name in PEOPLE
        }
    assert priors == dict.fromkeys(PEOPLE, 0) | {"smith": 1, "smith-later": 1}


def test_people_who_share_an_id_get_different_opaque_ids(project):
    hdm(
        "import",
        "references",
        project,
        table(project, "case,label\nsmith,Nodule\nsmith-later,Nodule\njones,Nodule\nanon1,Nodule\n"),
    )
    ids = [row["patient"] for row in exported(project, "references", "--patients", "--deidentify")]
    assert sorted(map(ids.count, set(ids) - {""})) == [1, 2]


@pytest.mark.parametrize(("case", "gone"), [("smith", {"smith", "smith-later"}), ("anon1", {"anon1"})])
def test_erasing_takes_one_person(project, case, gone):
    hdm("erase", project, case, "--yes")
    assert PEOPLE.keys() - advice(project).keys() == gone


def test_erasing_shows_whom_and_what_before_it_acts(project):
    said = refused("erase", project, "jones")
    assert all(
        part in said for part in ("Jones Bob", "1999-09-09", "1 case (jones)", "1 read", "1 copied image")
    )
    assert advice(project).keys() == PEOPLE.keys()


@pytest.mark.parametrize("typed", ["7", "12345", "ANONYMOUS"])
def test_a_name_that_could_mean_several_people_erases_nobody(project, typed):
    assert "could mean" in refused("erase", project, typed, "--yes")
    assert advice(project).keys() == PEOPLE.keys()


def test_a_case_and_a_patient_of_one_name_can_be_told_apart(project):
    hdm("erase", project, "7", "--by", "case", "--yes")
    assert PEOPLE.keys() - advice(project).keys() == {"7"}


@pytest.mark.parametrize("by_hash", [False, True])
def test_erasing_deletes_no_original_and_no_file_of_the_users(new, films, by_hash):
    project, film = new(), films / "jones.dcm"
    name = hashlib.sha256(film.read_bytes()).hexdigest() if by_hash else film.name
    (project / "images").mkdir()
    hdm("import", "images", project, original := Path(shutil.copy(film, project / "images" / name)))
    (mine := project / "backups" / "my-notes.txt").write_text("mine")
    hdm("erase", project, "12345", "--yes")
    assert (advice(project), original.exists(), mine.exists()) == ({}, True, True)


@pytest.mark.parametrize("step", ["scrub", "make", "keep_only"])
@pytest.mark.parametrize(
    "failure", [Killed(), OSError(errno.ENOSPC, "No space left on device")], ids=["kill", "full"]
)
def test_an_erasure_that_is_cut_off_is_finished_when_it_is_repeated(project, monkeypatch, step, failure):
    def fail(*_):
        raise failure

    with monkeypatch.context() as broken:
        broken.setattr(backups, step, fail)
        try:
            assert run("erase", project, "jones", "--yes")[0] == 1
        except Killed:
            assert isinstance(failure, Killed)
    assert traces(project)
    hdm("erase", project, "jones", "--yes")
    assert traces(project) == []


def test_erasing_finds_what_a_killed_import_left(project, films):
    (left := project / ".unpacking-abcd1234" / "0").mkdir(parents=True)
    shutil.copy(films / "jones.dcm", left)
    other = worlds.dicom(
        films / "more.dcm", np.ones((5, 5), np.uint8), PatientID="12345", PatientName="Jones^Bob"
    )
    shutil.copy(other, project / "images" / hashlib.sha256(other.read_bytes()).hexdigest())
    hdm("erase", project, "jones", "--yes")
    assert traces(project) == []


def test_a_project_made_apart_does_not_bring_an_erased_patient_back(new, project, films):
    particulars = {"PatientName": "Jones^Bob", "PatientBirthDate": "19990909", "IssuerOfPatientID": "B"}
    worlds.dicom(films / "jones-later.dcm", np.ones((5, 5), np.uint8), PatientID="12345", **particulars)
    worlds.dicom(
        films / "newcomer.dcm", np.ones((6, 6), np.uint8), PatientID="12345", PatientName="New^Comer"
    )
    hdm("import", "images", other := new(name="other"), films, "--copy")
    hdm("erase", project, "jones", "--yes")
    hdm("merge", project, other)
    assert (advice(project).keys(), traces(project)) == (PEOPLE.keys() - {"jones"} | {"newcomer"}, [])
