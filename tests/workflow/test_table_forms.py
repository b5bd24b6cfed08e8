import json

import openpyxl
import pytest

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.layout import Layout, Meaning
from hdm_desktop.workflow import advising, exporting, importing_tables, reading
from hdm_desktop.workflow.importing_images import import_images
from tests import worlds
from tests.worlds import CHEST, png

CHEXPERT = "Path,Sex,Effusion,Nodule,Pneumothorax\n" + "".join(
    f"CheXpert-v1.0/train/patient0{n}/study1/view1_frontal.jpg,F,{row}\n"
    for n, row in ((1, "1.0,,0.0"), (2, ",-1.0,"))
)


def decisions(project):
    return {found.case: found.decision and found.decision.labels for found in advising.advise(project)}


def test_a_workbook_and_json_lines_read_like_a_csv(make, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this study"])
    sheet = book.create_sheet("Data")
    for row in (["Reads"], [], ["Case", *CHEST.labels], [7, True, 0, 0.0], [], ["b", "NO", 1.0, "yes"]):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    lines = [{"case": 7, "label": ["effusion"]}, {"label": ["Nodule", "Pneumothorax"], "case": "b"}]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, lines)))
    for name in ("t.xlsx", "t.jsonl"):
        importing_tables.import_references(project := make(CHEST), [tmp_path / name])
        assert decisions(project) == {"7": ("Effusion",), "b": ("Nodule", "Pneumothorax")}


@pytest.mark.parametrize("images_first", [True, False])
@pytest.mark.parametrize(
    "typed",
    [
        ("007", "site1/x.png", "site2/x.png"),
        ("7", "site1\\x.png", "site2\\X.PNG"),
        ("scans/in/007.png", "in/site1/x.png", "in/site2/x.png"),
    ],
)
def test_names_with_endings_folders_or_lost_zeros_find_their_images(make, tmp_path, typed, images_first):
    project, paths = (
        make(CHEST),
        [
            png(tmp_path / "in" / name, at)
            for at, name in enumerate(("007.png", "site1/x.png", "site2/x.png"))
        ],
    )
    steps = [
        lambda: import_images(project, [tmp_path / "in"]),
        lambda: worlds.add_references(project, typed, [[1, 0, 0], [0, 1, 0], [0, 0, 1]]),
    ]
    for step in steps if images_first else steps[::-1]:
        step()
    found = {
        reading.case_images(project, advising.find_case(project, name))[0].path: labels
        for name, labels in decisions(project).items()
    }
    assert found == {str(path): (label,) for path, label in zip(paths, CHEST.labels, strict=True)}


def test_chexperts_blanks_and_minus_ones_are_never_guessed(make, tmp_path):
    project, table = make(CHEST), tmp_path / "train.csv"
    table.write_text(CHEXPERT)
    import_images(project, [png(tmp_path / f"patient0{n}/study1/view1_frontal.jpg", n) for n in (1, 2)])
    with pytest.raises(HdmError, match=r'line 3, column "Effusion": the cell is empty.*--blank'):
        importing_tables.import_references(project, [table])
    with pytest.raises(HdmError, match=r'line 3, column "Nodule": the cell is -1.0.*--uncertain'):
        importing_tables.import_references(project, [table], Layout(blank=Meaning.NO))
    importing_tables.import_references(
        project, [table], Layout(blank=Meaning.NO, uncertain=Meaning.NOT_ASKED)
    )
    exporting.export(project, "references", tmp_path / "out.csv", scope=exporting.Scope(patients=True))
    assert (tmp_path / "out.csv").read_text().splitlines()[1:] == [
        "patient01_study1_view1_frontal,patient01,1,0,0",
        "patient02_study1_view1_frontal,patient02,0,not asked,0",
    ]


def test_a_preview_imports_nothing_and_a_mapping_says_what_columns_are(make):
    project = make(CHEST)
    (table,) = worlds.table(project, ["Accession", "Fluid", "Nodule", "Site"], [["a", 1, 0, "x"]])
    first = importing_tables.preview(project, "reads", table, Layout())
    assert (first.taken_as, 'no "case" column' in first.problem) == (
        ["ignore", "ignore", "Nodule", "ignore"],
        True,
    )
    layout = Layout({"Accession": "case", "fluid": "Effusion", "Site": "ignore"}, reader="ana")
    assert (importing_tables.preview(project, "reads", table, layout).problem, decisions(project)) == ("", {})
    importing_tables.import_reads(project, [table], layout)
    assert decisions(project) == {"a": ("Effusion",)}


def test_a_deidentified_export_has_no_name_patient_or_free_text(make, tmp_path):
    project, header = make(CHEST), ["case", "patient", "reader", "label", "other finding", "note", "sides"]
    importing_tables.import_reads(
        project,
        worlds.table(
            project, header, [["Doe-1", "Doe", "ana", "Nodule", "Doe's rib", "ask Doe", "nodule: Left"]]
        ),
    )
    exporting.export(
        project, "reads", tmp_path / "out.csv", scope=exporting.Scope(patients=True, opaque=True)
    )
    assert "Doe" not in (tmp_path / "out.csv").read_text()
    assert "Nodule: left" in (tmp_path / "out.csv").read_text()
