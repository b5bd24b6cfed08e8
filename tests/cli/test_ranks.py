"""A lower rank never replaces a higher one, changed answers are reported, and other findings are kept."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pypdf
import pytest

from hdm_desktop.domain.records import Answer
from hdm_desktop.workflow import advising, opening, signing
from tests.command_line import advice, exported, hdm, refused, run, table
from tests.worlds import CELLS, CHEST, png


def standing(project, case="a"):
    found = advice(project, case)[case]
    return found["route"]["action"], found["decision"] and found["decision"]["labels"]


def import_row(project, what, label, *options):
    text = f"case,reader,label\na,lead,{label}\n" if what == "reads" else f"case,label\na,{label}\n"
    return hdm("import", what, project, table(project, text), *options)


@pytest.fixture
def project(new, tmp_path):
    made = new()
    hdm("import", "images", made, png(tmp_path / "in" / "a.png"))
    return made


HIGHER = {
    "a signed read": ("reads", ["sign"]),
    "an adjudication": ("references", ["adjudicate"]),
    "a confirmed reference": ("references", ["adjudicate", "--confirmed"]),
}


@pytest.mark.parametrize(("what", "command"), HIGHER.values(), ids=HIGHER)
def test_an_import_that_contradicts_a_higher_rank_is_shown_first_and_goes_to_adjudication(
    project, what, command
):
    hdm(command[0], project, "a", "--label", "Effusion", *command[1:])
    foreseen = import_row(project, what, "Nodule", "--preview")
    assert standing(project) == ("settled", ["Effusion"])
    said = import_row(project, what, "Nodule")
    assert standing(project) == ("adjudicate", ["Effusion"])
    assert "higher rank: 1 (a)" in foreseen
    assert "1 settled case reopened" in said
    assert [row["Effusion"] for row in exported(project, what)] == ["1"]
    hdm("adjudicate", project, "a", "--label", "Effusion")
    assert "Nothing new" in import_row(project, what, "Nodule")
    assert standing(project) == ("settled", ["Effusion"])


@pytest.mark.parametrize(("what", "command"), HIGHER.values(), ids=HIGHER)
def test_a_corrected_table_ends_its_conflict(project, what, command):
    hdm(command[0], project, "a", "--label", "Effusion", *command[1:])
    import_row(project, what, "Nodule")
    import_row(project, what, "Effusion")
    assert standing(project) == ("settled", ["Effusion"])


def test_an_adjudication_does_not_replace_a_confirmed_reference(project):
    hdm("adjudicate", project, "a", "--label", "Effusion", "--confirmed")
    assert "--confirmed" in refused("adjudicate", project, "a", "--label", "Nodule")
    hdm("adjudicate", project, "a", "--label", "Nodule", "--confirmed")
    assert standing(project) == ("settled", ["Nodule"])


@pytest.mark.parametrize("what", ["reads", "references"])
def test_the_last_import_of_a_row_stands_and_each_change_is_reported(project, what):
    said = [import_row(project, what, label) for label in ("Effusion", "Nodule", "Effusion", "Effusion")]
    assert standing(project) == ("settled", ["Effusion"])
    assert ["Answers replaced: 1 (a)" in words for words in said] == [False, True, True, False]
    assert [(row["was"], row["now"]) for row in exported(project, "changes")] == [("Nodule", "Effusion")]
    assert "1 settled answer changed (a)" in hdm("status", project)


def test_a_backup_precedes_every_import(project):
    for label in ("Effusion", "Nodule", "Pneumothorax"):
        import_row(project, "references", label)
    held = set()
    for backup in (project / "backups").glob("*.sqlite"):
        with closing(sqlite3.connect(backup)) as store:
            held.add(store.execute("SELECT count(*) FROM reference_answers").fetchone()[0])
    assert held >= {0, 1, 2}


def test_a_merge_shows_its_conflict_beforehand_and_keeps_the_higher_rank(project, tmp_path):
    laptop = shutil.copytree(project, tmp_path / "laptop")
    hdm("adjudicate", project, "a", "--label", "Effusion", "--confirmed")
    import_row(laptop, "references", "Nodule")
    hdm("merge", twin := shutil.copytree(project, tmp_path / "twin"), laptop)
    assert standing(twin) == ("adjudicate", ["Effusion"])
    assert "a has answers in conflict" in hdm("merge", project, laptop, "--preview")
    assert standing(project) == ("settled", ["Effusion"])


def test_a_work_package_neither_takes_nor_brings_a_reference(project, tmp_path):
    hdm("reader", project, "ana"), hdm("reader", project, "bo")
    hdm("package", project, "ana", package := tmp_path / "package", "--identified")
    refused("adjudicate", package, "a", "--label", "Nodule", "--confirmed")
    refused("import", "references", package, table(project, "case,label\na,Nodule\n"))
    hdm("sign", package, "a", "--label", "Effusion")
    with closing(sqlite3.connect(package / "store.sqlite")) as store, store:  # as an older version let it
        store.execute(
            'INSERT INTO reference_answers (id, "case", asked, present, origin, actor, at, supersedes) '
            "VALUES (hex(randomblob(16)), 1, '1,2,3', '2', 'confirmed', 'ana', '', '')"
        )
    assert "Left out 1 answer" in hdm("merge", project, package)
    assert (exported(project, "references"), len(exported(project, "reads"))) == ([], 1)


def test_a_package_does_not_name_the_table_of_scores(project, tmp_path):
    (scores := tmp_path / "smith-scores.csv").write_text("case,Effusion,Nodule,Pneumothorax\na,0.1,0.2,0.3\n")
    hdm("import", "scores", project, scores), hdm("reader", project, "ana")
    hdm("package", project, "ana", tmp_path / "package")
    assert not [
        path for path in (tmp_path / "package").rglob("*") if path.is_file() and b"smith" in path.read_bytes()
    ]


def test_packages_and_copied_images_are_their_owners_alone(project, tmp_path):
    hdm("import", "images", project, png(tmp_path / "b.png", 1), "--copy"), hdm("reader", project, "ana")
    hdm("package", project, "ana", package := tmp_path / "package")
    private = [
        package,
        package / "store.sqlite",
        *(package / "images").iterdir(),
        *(project / "images").iterdir(),
    ]
    assert [path.stat().st_mode & 0o077 for path in private] == [0] * 5


def edit_task(project, old, new):
    text = (project / "task.toml").read_text()
    assert old in text
    (project / "task.toml").write_text(text.replace(old, new))


def test_mending_a_labels_spelling_in_the_task_file_keeps_its_reads(new):
    project = new(replace(CHEST, labels=("Efusion", "Nodule", "Pneumothorax")))
    import_row(project, "reads", "Efusion")
    edit_task(project, "Efusion", "Effusion")
    assert standing(project) == ("settled", ["Effusion"])
    hdm("label", project, "Efusion", "Effusion")


def test_a_label_renamed_past_recognition_reopens_its_cases_until_hdm_label_joins_the_two(project):
    import_row(project, "reads", "Effusion")
    edit_task(project, "Effusion", "Fluid")
    assert 'hdm label PROJECT "Effusion" "Fluid"' in hdm("status", project)
    assert standing(project)[0] == "adjudicate"
    hdm("import", "reads", project, table(project, "case,reader,label\nb,lead,Fluid\n"))
    assert "side by side" in refused("label", project, "Effusion", "Nodule")
    hdm("label", project, "Effusion", "Fluid")
    assert list((project / "backups").glob("*before-renaming*"))
    assert [standing(project, case) for case in "ab"] == [("settled", ["Fluid"])] * 2


@pytest.mark.parametrize(
    ("old", "new_name"), [("Type A", "Type B"), ("typical", "atypical"), ("Grade1", "Grade2")]
)
def test_a_label_that_differs_in_meaning_by_one_letter_is_not_taken_for_a_typo(new, old, new_name):
    project = new(replace(CHEST, labels=(old, "Pneumothorax")))
    import_row(project, "references", old)
    edit_task(project, old, new_name)
    assert standing(project) == ("adjudicate", [])


def test_replacing_a_label_by_two_lets_no_dissenter_win_and_settles_nothing_unanswered(new):
    project = new(CELLS)
    known = [(f"k{n}", CELLS.labels[n % 4]) for n in range(40)]
    hdm(
        "import",
        "references",
        project,
        table(project, "case,label\n" + "".join(f"{c},{n}\n" for c, n in known)),
    )
    reads = [(case, reader, label) for case, label in known for reader in ("ana", "bo", "cy")]
    reads += [("a", "ana", "white"), ("a", "bo", "white"), ("a", "cy", "red")]
    reads += [("b", "ana", "red"), ("b", "bo", "red"), ("b", "cy", "white")]
    hdm("import", "reads", project, table(project, "case,reader,label\n" + "\n".join(map(",".join, reads))))
    edit_task(project, '"white"', '"lymphocyte", "neutrophil"')
    assert [standing(project, case)[0] for case in ("a", "k1", "b", "k0")] == ["adjudicate"] * 2 + [
        "settled"
    ] * 2


@pytest.fixture
def free_gas(new, tmp_path):
    project = new(replace(CHEST, audit=1))
    hdm("import", "images", project, png(tmp_path / "a.png"), png(tmp_path / "normal.png", 1))
    with closing(opening.open_project(project, "lead")) as opened:
        signing.sign(opened, advising.find_case(opened, "a"), Answer(other="free gas"))
        signing.sign(opened, advising.find_case(opened, "normal"), Answer())
    return project


@pytest.mark.parametrize("what", ["decisions", "references", "reads"])
def test_an_other_finding_is_in_every_table_and_keeps_its_case_abnormal_when_nameless(free_gas, what):
    assert [row.get("other finding") for row in exported(free_gas, what)] == ["free gas", ""]
    assert [row["other finding"] for row in exported(free_gas, what, "--deidentify")] == [
        "another finding",
        "",
    ]


@pytest.mark.parametrize("what", ["decisions", "reads"])
def test_an_other_finding_is_the_pdfs_headline_and_no_background_in_coco(free_gas, tmp_path, what):
    hdm("export", what, free_gas, tmp_path / "a.pdf", "--case", "a")
    text = pypdf.PdfReader(tmp_path / "a.pdf").pages[0].extract_text()
    assert ("Decision\nfree gas" in text, "No finding" in text) == (True, False)
    said = hdm("export", what, free_gas, tmp_path / "boxes.json")
    assert [image["case"] for image in json.loads((tmp_path / "boxes.json").read_text())["images"]] == [
        "normal"
    ]
    assert "Wrote 1 case to" in said


def test_an_other_finding_is_in_advice_and_the_trail_and_outlives_an_adjudication_of_labels(free_gas):
    assert advice(free_gas)["a"]["decision"].get("other_finding") == "free gas"
    assert not [
        row
        for row in exported(free_gas, "trail")
        if row["case"] == "a" and "read" in row["action"] and "No finding" in row["detail"]
    ]
    assert "Nodule, free gas" in hdm("adjudicate", free_gas, "a", "--label", "Nodule")
    assert "best answer: No finding" in hdm("adjudicate", free_gas, "a", "--label", "No finding")


def test_an_empty_coco_file_is_not_said_to_hold_cases(new, tmp_path):
    project = new()
    import_row(project, "references", "Nodule")
    status, said, _ = run("export", "decisions", project, tmp_path / "boxes.json")
    assert (status, said.startswith("Wrote 0 cases"), "1 case with no image" in said) == (0, True, True)


def test_a_row_in_which_nothing_is_asked_takes_an_import_back(project):
    import_row(project, "references", "Nodule")
    assert "1 settled case reopened" in import_row(project, "references", "not asked")
    assert standing(project) == ("defer", None)


@pytest.mark.parametrize("what", ["reads", "references"])
def test_retiring_a_label_makes_no_case_normal(project, what):
    import_row(project, what, "Nodule")
    edit_task(project, '"Nodule", ', "")
    assert "best answer: Nodule (retired)" in hdm("advise", project, "a")


def test_with_no_model_the_best_guess_is_never_against_every_reader(new):
    project = new()
    rows = "c1,Ana,Effusion\nc1,Bo,Effusion\nc2,Ana,No finding\nc2,Bo,No finding\nc5,Ana,Nodule\nc5,Bo,Effusion\n"
    hdm("import", "reads", project, table(project, f"case,reader,label\n{rows}"))
    assert standing(project, "c1")[1] == ["Effusion"]


def test_restoring_refuses_another_projects_backup_and_a_work_package(new, project, tmp_path):
    hdm("backup", new(CELLS, "other"), "--to", tmp_path / "other.sqlite")
    hdm("reader", project, "ana"), hdm("package", project, "ana", tmp_path / "package")
    for wrong in (tmp_path / "other.sqlite", tmp_path / "package" / "store.sqlite"):
        assert "no backup of this project" in refused("restore", project, wrong)
