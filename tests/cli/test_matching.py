"""A row means the image that matches all it gives."""

import hashlib
import shutil

import numpy as np
import pytest

from tests import worlds
from tests.command_line import advice, exported, hdm, refused, table
from tests.worlds import CHEST, png


def labels_by_file(project, root):
    """Found by the images' content, whatever their cases are called."""
    files = {hashlib.sha256(p.read_bytes()).hexdigest(): p for p in root.rglob("*") if p.is_file()}
    return {
        files[row["image sha256"]].relative_to(root).as_posix(): [n for n in CHEST.labels if row[n] == "1"]
        for row in exported(project, "decisions")
        if row["image sha256"]
    }


def film(path, seed, patient, **header):
    return worlds.dicom(path, np.full((4, 4), seed, np.uint8), PatientID=patient, **header)


@pytest.fixture
def data(tmp_path):
    for seed, name in enumerate(("test/0001.png", "train/0001.png", "train/a.jpg", "train/a.png")):
        png(tmp_path / "data" / name, seed)
    return tmp_path / "data"


@pytest.mark.parametrize("way", ["folder", "copy", "zip", "one folder at a time"])
@pytest.mark.parametrize("table_first", [False, True])
def test_rows_land_on_the_image_with_their_folders_and_ending(new, data, way, table_first):
    project = new()
    rows = table(project, "path,label\ntrain/0001.png,Effusion\na.png,Nodule\n")
    images = {
        "folder": [[data]],
        "copy": [[data, "--copy"]],
        "zip": [[shutil.make_archive(data.with_name("archive"), "zip", data)]],
        "one folder at a time": [[data / "test"], [data / "train"]],
    }[way]
    steps = [*(("images", project, *given) for given in images), ("references", project, rows)]
    for step in steps[-1:] + steps[:-1] if table_first else steps:
        hdm("import", *step)
    assert labels_by_file(project, data) == {"train/0001.png": ["Effusion"], "train/a.png": ["Nodule"]}
    assert len(advice(project)) == 4


def test_a_row_that_contradicts_the_only_image_waits_for_its_own_and_says_so(new, data):
    project = new()
    hdm("import", "images", project, data / "test")
    said = hdm("import", "references", project, table(project, "path,label\ntrain/0001.png,Effusion\n"))
    assert labels_by_file(project, data) == {}
    assert "the table has train/0001.png, and the project test/0001.png" in said
    hdm("import", "images", project, data / "train")
    assert labels_by_file(project, data) == {"train/0001.png": ["Effusion"]}


@pytest.mark.parametrize(
    ("typed", "matches"),
    [("D:\\old\\images\\1.png", True), ("siteB/images/1.png", False), ("siteA/images/1.png", True)],
)
def test_folders_above_what_was_imported_may_differ_unless_they_name_another_place(
    new, tmp_path, typed, matches
):
    project = new()
    png(tmp_path / "data/siteA/images/1.png", 1), png(tmp_path / "data/siteB/images/1.png", 2)
    hdm("import", "images", project, tmp_path / "data/siteA/images")
    hdm("import", "references", project, table(project, f"path,label\n{typed},Nodule\n"))
    assert bool(labels_by_file(project, tmp_path / "data")) == matches


@pytest.mark.parametrize("together", [True, False])
def test_two_splits_tables_keep_their_namesakes_apart(new, data, together):
    project = new()
    tables = [
        table(project, f"path,label\n{row}\n") for row in ("train/0001.png,Effusion", "test/0001.png,Nodule")
    ]
    for given in [tables] if together else [tables[:1], tables[1:]]:
        hdm("import", "references", project, *given)
    hdm("import", "images", project, data)
    assert labels_by_file(project, data) == {"train/0001.png": ["Effusion"], "test/0001.png": ["Nodule"]}


@pytest.mark.parametrize("typed", ["0001.png", "0001", "1", "a"])
def test_a_row_that_fits_two_images_is_refused_with_both(new, data, typed):
    project = new()
    hdm("import", "images", project, data)
    assert "could be" in refused(
        "import", "references", project, table(project, f"case,label\n{typed},Nodule\n")
    )
    assert exported(project, "references") == []


def test_an_export_of_namesakes_comes_back_to_the_same_cases(new, data):
    project = new()
    hdm("import", "images", project, data)
    hdm("import", "references", project, table(project, "case,label\n0001,Nodule\n0001~2,Effusion\n"))
    hdm("import", "references", project, table(project, "case,label\na,Nodule\n"), "--match", "name")
    assert labels_by_file(project, data) == {
        "test/0001.png": ["Nodule"],
        "train/0001.png": ["Effusion"],
        "train/a.jpg": ["Nodule"],
    }


def test_an_image_that_fits_a_waiting_case_no_better_than_another_does_not_take_it(new, data):
    project = new()
    hdm("import", "references", project, table(project, "case,label\n0001.png,Nodule\n"))
    said = hdm("import", "images", project, data)
    assert labels_by_file(project, data) == {}
    assert "did not get an image" in said


def test_a_path_given_to_sign_means_that_image(new, data):
    project = new()
    hdm("import", "images", project, data)
    hdm("sign", project, "train/0001.png", "--label", "Nodule")
    assert labels_by_file(project, data) == {"train/0001.png": ["Nodule"]}


def test_a_table_of_other_endings_throughout_is_refused_until_stems_are_asked_for(new, tmp_path):
    project = new()
    hdm("import", "images", project, *(png(tmp_path / "data" / f"{n}.jpg", n) for n in range(12)))
    rows = table(project, "case,label\n" + "".join(f"{n}.png,Nodule\n" for n in range(12)))
    assert "--match stem" in refused("import", "references", project, rows)
    hdm("import", "references", project, rows, "--match", "stem")
    assert len(labels_by_file(project, tmp_path / "data")) == len(advice(project)) == 12


def test_a_rows_patient_chooses_between_namesakes_and_rewrites_nobody(new, tmp_path):
    project, discs = new(), tmp_path / "discs"
    hdm("import", "images", project, film(discs / "cd1/IM1", 1, "A"))
    rows = table(project, "case,patient,label\nIM1,B,Effusion\n")
    assert "another patient" in refused("import", "references", project, rows)
    hdm("import", "images", project, film(discs / "cd2/IM1", 2, "B"))
    hdm("import", "references", project, rows)
    assert labels_by_file(project, discs) == {"cd2/IM1": ["Effusion"]}
    hdm("import", "references", project, table(project, "case,patient,label\nIM1,A,Nodule\nIM1,B,Effusion\n"))
    assert [row["patient"] for row in exported(project, "references", "--patients")] == ["A", "B"]


def test_a_tables_patient_ids_replace_the_headers_only_when_asked(new, tmp_path):
    project = new()
    hdm("import", "images", project, film(tmp_path / "a.dcm", 1, "MRN-1"))
    rows = table(project, "case,patient,label\na,P01,Effusion\n")
    refused("import", "references", project, rows)
    hdm("import", "references", project, rows, "--replace-patients")
    assert [row["patient"] for row in exported(project, "references", "--patients")] == ["P01"]


def test_a_row_may_name_any_view_of_a_study_but_not_give_it_two_answers(new, tmp_path):
    project, study = new(), {"StudyInstanceUID": "1.2.3"}
    hdm("import", "images", project, *(film(tmp_path / f"pa{n}.dcm", n, "A", **study) for n in (1, 2)))
    hdm("import", "references", project, table(project, "case,label\npa2.dcm,Effusion\n"))
    assert list(advice(project)) == ["pa1"]
    both = table(project, "case,label\npa1.dcm,Nodule\npa2.dcm,Effusion\n")
    assert "line 2 means the same case" in refused("import", "references", project, both)


def test_two_rows_that_differ_on_one_read_or_one_cases_patient_are_refused(new):
    project = new()
    twice = table(project, "case,reader,label\nb,Åsa,Nodule\nB,åsa,Effusion\n")
    assert "line 3" in refused("import", "reads", project, twice)
    two_patients = table(project, "case,patient,label\nb,1,Nodule\nb,2,Nodule\n")
    assert "another patient" in refused("import", "references", project, two_patients)


def test_chexperts_folders_name_cases_and_patients_from_a_zip_too(new, tmp_path):
    project = new()
    for number in (1, 2):
        png(tmp_path / f"data/train/patient0{number}/study1/view1_frontal.jpg", number)
    hdm("import", "images", project, shutil.make_archive(tmp_path / "set", "zip", tmp_path / "data"))
    hdm("sign", project, "patient02_study1_view1_frontal", "--label", "Nodule")
    assert [row["patient"] for row in exported(project, "decisions", "--patients")] == ["patient02"]


def test_a_table_that_matches_no_image_says_so_beforehand_and_afterwards(new, data):
    project = new()
    hdm("import", "images", project, data)
    rows = table(project, "case,label\nx,Nodule\ny,Nodule\n")
    foreseen = hdm("import", "references", project, rows, "--preview")
    assert "Rows that match none: 2." in foreseen
    assert "New cases, with no image: 2." in foreseen
    assert len(advice(project)) == 4
    assert "No row matches an image" in hdm("import", "references", project, rows)


def test_a_merge_joins_no_namesakes_whose_paths_differ(new, data):
    home, other = new(), new(name="other")
    hdm("import", "images", home, data / "test")
    hdm("import", "references", other, table(other, "path,label\ntrain/0001.png,Effusion\n"))
    hdm("merge", home, other)
    hdm("import", "images", home, data / "train")
    assert labels_by_file(home, data) == {"train/0001.png": ["Effusion"]}


def test_a_label_column_counts_beside_a_labels_own_column(new):
    project = new()
    hdm(
        "import",
        "references",
        project,
        table(project, "case,label,Pneumothorax\na,Effusion|Nodule,0\nb,Nodule,1\n"),
    )
    assert [[row[label] for label in CHEST.labels] for row in exported(project, "references")] == [
        ["1", "1", "0"],
        ["0", "1", "1"],
    ]
    denied = table(project, "case,label,Pneumothorax\nc,Pneumothorax,0\n")
    assert "line 2" in refused("import", "references", project, denied)


def test_scores_in_percent_are_never_taken_for_logits(new):
    project, header = new(), "case,Effusion,Nodule,Pneumothorax\n"
    expected = {"Effusion": 0.81, "Nodule": 0.12, "Pneumothorax": 0.01}
    bare = table(project, f"{header}a,81,12,1\n")
    assert "--scale percent" in refused("import", "scores", project, bare)
    hdm("import", "scores", project, bare, "--scale", "percent")
    assert advice(project)["a"]["scores"] == expected
    hdm("import", "scores", project, table(project, f"{header}b,81%,12 %,1%\n"))
    assert advice(project)["b"]["scores"] == expected


def test_a_cases_score_does_not_depend_on_the_cases_asked_with_it(new):
    project = new()
    hdm(
        "import",
        "scores",
        project,
        table(project, "case,Effusion,Nodule,Pneumothorax\na,0.9,0.5,0\nb,-3,2,1\n"),
    )
    assert advice(project, "a")["a"]["scores"] == advice(project)["a"]["scores"]
    assert advice(project, "a")["a"]["scores"]["Effusion"] == pytest.approx(1 / (1 + np.exp(-0.9)), abs=1e-4)
    hdm("sign", project, "a", "--label", "Nodule", "--unaided")
    hdm("sign", project, "a", "--label", "Nodule", "--unaided", "--reader", "bo")
    assert "sound" in hdm("check", project)


@pytest.mark.parametrize("table_first", [False, True])
@pytest.mark.parametrize("what", ["references", "decisions"])
def test_an_export_finds_its_images_in_a_project_that_numbered_them_otherwise(new, data, what, table_first):
    source, other, out = new(), new(name="other"), data.with_name("out.csv")
    hdm("import", "images", source, data / "test"), hdm("import", "images", source, data / "train")
    hdm(
        "import",
        "references",
        source,
        table(source, "path,label\ntest/0001.png,Nodule\ntrain/0001.png,Effusion\n"),
    )
    hdm("export", what, source, out)
    steps = [("images", other, data / "train"), ("images", other, data / "test"), ("references", other, out)]
    for step in steps[::-1] if table_first else steps:
        hdm("import", *step)
    assert labels_by_file(other, data) == {"test/0001.png": ["Nodule"], "train/0001.png": ["Effusion"]}


def test_matching_by_stem_mends_an_import_that_waited_for_another_ending(new, tmp_path):
    project = new()
    hdm("import", "images", project, png(tmp_path / "data" / "c1.png"))
    rows = table(project, "case,label\nc1.jpg,Nodule\n")
    hdm("import", "references", project, rows), hdm("import", "references", project, rows, "--match", "stem")
    hdm("import", "references", project, table(project, "case,label\nc1~2,not asked\n"))
    assert [row["case"] for row in exported(project, "decisions")] == ["c1"]


def test_the_same_scores_in_percent_are_the_same_model(new):
    project, header = new(), "case,Effusion,Nodule,Pneumothorax\n"
    hdm("import", "scores", project, table(project, f"{header}a,0.143,0.007,0.581\n"))
    again = table(project, f"{header}a,14.3,0.7,58.1\n")
    assert "Nothing new" in hdm("import", "scores", project, again, "--scale", "percent")
