import base64
import csv
import json
import re
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import highdicom as hd
import numpy as np
import openpyxl
import pydicom
import pypdf
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pydicom import uid

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.exports import Scope
from hdm_desktop.domain.layout import Layout
from hdm_desktop.domain.records import Answer, Box, Outcome
from hdm_desktop.imaging import files
from hdm_desktop.workflow import advising, guiding, importing_tables, modelling, reading, signing
from hdm_desktop.workflow.exporting import export
from hdm_desktop.workflow.importing_images import import_images
from tests import servers, worlds
from tests.worlds import CHEST

PATIENT = {
    "PatientID": "MRN-4711",
    "PatientName": "Doe^Jane",
    "AccessionNumber": "ACC-4711",
    "StudyDate": "20240131",
}


@pytest.fixture
def signed(make, tmp_path):
    """One person's reads of a DICOM with a box over the edge, a normal PNG, and an unreadable one."""
    project, folder = make(CHEST), tmp_path / "Doe 4711"
    film = worlds.dicom(
        folder / "film.dcm", np.eye(80, 60, dtype=np.uint16), SeriesInstanceUID=uid.generate_uid(), **PATIENT
    )
    import_images(project, [film, worlds.png(folder / "normal.png"), worlds.png(folder / "blurred.png", 1)])
    box = Box("Nodule", files.describe(film).sha256, 0, 50, 10, 20, 30)
    for name, answer in {
        "film": Answer(
            ("Effusion", "Nodule"), sides={"Nodule": "left"}, other="Żebro $x$", note="Mrs Doe", boxes=(box,)
        ),
        "normal": Answer(),
        "blurred": Answer(outcome=Outcome.UNREADABLE),
    }.items():
        signing.sign(project, advising.find_case(project, name), answer)
    return project


def test_decisions_agree_across_formats_with_advice_and_keep_formulas_as_text(make, tmp_path):
    project = make(CHEST)
    made = worlds.calibrated(project, 130, 120, errors={"=ana()": 0.03, "bo": 0.1})
    worlds.add_reads(project, "=ana()", made.names[120:], made.ticks[120:])
    worlds.add_references(project, ["=1+1"], [[1, 0, 0]])
    for ending in ("csv", "xlsx", "jsonl"):
        export(project, "decisions", tmp_path / f"out.{ending}", scope=Scope(everything=True))
    lines = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    header, *cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows()
    assert [[c.value for c in row] for row in cells] == [
        [None if v == "" else v for v in line.values()] for line in lines
    ]
    assert ([c.value for c in header], {c.data_type for row in cells for c in row}) == (
        list(lines[0]),
        {"s", "n"},
    )
    with (tmp_path / "out.csv").open() as stream:
        assert [[c.removeprefix("'") for c in row if c[:1] != "="] for row in csv.reader(stream)][1:] == [
            list(map(str, line.values())) for line in lines
        ]
    for line in lines[120:130]:
        decision = worlds.advice(project, line["case"]).decision
        sure = min(line[f"p({n})"] if n in decision.labels else 1 - line[f"p({n})"] for n in CHEST.labels)
        assert sure == pytest.approx(decision.probability, abs=2e-4)
        assert (line["basis"], line["read by"], ".csv@" in line["model"]) == (
            "reads and model",
            "=ana()",
            True,
        )
    assert (lines[-1]["case"], lines[-1]["basis"], lines[-1]["model"]) == ("=1+1", "imported reference", "")
    for ending in ("xlsx", "jsonl"):
        assert (
            importing_tables.import_references(make(CHEST), [tmp_path / f"out.{ending}"], Layout()).added
            == 131
        )


@pytest.mark.parametrize("kind", ["reads", "decisions"])
def test_pycocotools_finds_the_box_within_its_image_and_the_normal_image(signed, tmp_path, kind):
    export(signed, kind, tmp_path / "boxes.json")
    coco = COCO(tmp_path / "boxes.json")
    assert sorted((i["file_name"], i["width"], i["height"]) for i in coco.imgs.values()) == [
        ("film.dcm", 60, 80),
        ("normal.png", 30, 40),
    ]
    (box,) = coco.loadAnns(coco.getAnnIds(catIds=coco.getCatIds(["Nodule"])))
    assert (box["bbox"], box["area"], coco.imgs[box["image_id"]]["case"]) == ([50, 10, 10, 30], 300, "film")


@pytest.mark.parametrize("ending", ["jpg", "tiff", "png"])
def test_an_images_size_is_that_of_the_upright_image(tmp_path, ending):
    (exif := Image.Exif())[274] = 6
    Image.new("L", (30, 20)).save(path := tmp_path / f"a.{ending}", exif=exif)
    assert files.size(files.describe(path)) == files.as_shown(files.describe(path)).size == (20, 30)


@pytest.mark.parametrize("scope", [Scope(), Scope(patients=True), Scope(opaque=True)])
def test_dciodvfy_and_dsrdump_accept_every_report(signed, tmp_path, scope):
    export(signed, "reads", tmp_path / "reports", "sr", scope)
    reports = list((tmp_path / "reports").iterdir())
    assert len(reports) == 3
    for report in reports:
        checked = subprocess.run(
            [servers.program("dciodvfy"), report], capture_output=True, text=True, check=False
        )
        dumped = subprocess.run(
            [servers.program("dsrdump"), report], capture_output=True, text=True, check=False
        )
        assert (checked.returncode, re.findall("Error.*", checked.stderr)) == (0, [])
        assert (dumped.returncode, re.findall("^[EF]:.*", dumped.stderr, re.M)) == (0, [])


def test_a_report_holds_the_readers_answer_and_points_at_the_image(signed, tmp_path):
    export(signed, "reads", tmp_path / "r.dcm", scope=Scope(patients=True, cases=("film",)))
    report, film = hd.sr.srread(tmp_path / "r.dcm"), pydicom.dcmread(tmp_path / "Doe 4711" / "film.dcm")
    findings = [g for g in report.content.get_image_measurement_groups() if g.finding_type]
    found = {
        g.finding_type.meaning: [e.value.meaning for e in g.get_qualitative_evaluations()] for g in findings
    }
    (box,) = report.content.get_planar_roi_measurement_groups()
    assert found == {"Effusion": [], "Nodule": ["Left"]}
    assert (box.roi.value[2].tolist(), box.roi.ContentSequence[0].referenced_sop_instance_uid) == (
        [60, 40],
        film.SOPInstanceUID,
    )
    assert (report.PatientName, report.StudyInstanceUID, "Żebro" in str(report)) == (
        "Doe^Jane",
        film.StudyInstanceUID,
        True,
    )
    with pytest.raises(HdmError, match="one read"):
        export(signed, "reads", tmp_path / "r.dcm")


def text_of(path):
    if path.suffix == ".pdf":
        return "".join(page.extract_text() for page in pypdf.PdfReader(path).pages)
    return (
        str(list(openpyxl.load_workbook(path).active.values))
        if path.suffix == ".xlsx"
        else path.read_text("latin-1")
    )


def test_no_format_holds_generated_text_or_unless_asked_a_patient(signed, worker, tiny_vlm, tmp_path):
    modelling.choose_model(signed, str(tiny_vlm), guidance=True)
    list(guiding.guide(signed, worker, advising.find_case(signed, "film"), ["Nodule"]))
    with signed.writing() as tx:
        assert tx.exec_driver_sql("UPDATE guidance SET in_favour = 'INVENTED', against = 'INVENTED'").rowcount
    for ending in ("csv", "xlsx", "jsonl", "json", "pdf", "dcm"):
        for asked in (False, True):
            export(
                signed,
                "reads",
                out := tmp_path / f"out.{ending}",
                scope=Scope(patients=asked, cases=("film",)),
            )
            assert (bool(re.search("Doe|-4711", text_of(out))), "INVENTED" in text_of(out)) == (asked, False)
        export(signed, "reads", out, scope=Scope(opaque=True, cases=("film",)))
        assert "film" not in text_of(out)


def test_a_pdf_has_one_page_with_the_image_for_each_case_however_long_the_notes(signed, tmp_path):
    key = advising.find_case(signed, "film")
    signing.sign(signed, key, replace(reading.open_case(signed, key).own, note="Long. " * 800))
    export(signed, "reads", tmp_path / "cases.pdf", scope=Scope(patients=True))
    pages = pypdf.PdfReader(tmp_path / "cases.pdf").pages
    assert [[step for _, step in page.get_contents().operations].count(b"Do") for page in pages] == [1, 1, 1]
    assert re.search(r"Effusion, Nodule \(left\), Żebro \$x\$.*do not fit", pages[1].extract_text(), re.S)


def test_the_quality_report_is_self_contained_and_names_stay_text(make, tmp_path):
    project = make(replace(CHEST, name="<script>a</script>"))
    export(project, "report", out := tmp_path / "report.html")
    assert "Calibration needs" in out.read_text()
    worlds.calibrated(project, errors={"<b>$ana$": 0.03, "bo": 0.1})
    export(project, "report", out)
    plots = [
        base64.b64decode(data)
        for data in re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', out.read_text())
    ]
    assert len(plots) == out.read_text().count("src=") == 4 + len(CHEST.labels)
    assert "<b>$ana$" in ElementTree.fromstring(plots[-1]).itertext()
    assert not re.search("<script|<b>|href=|https?:", out.read_text())


def test_the_file_that_names_the_server_is_never_overwritten(signed):
    pointer = signed.folder / "server.json"
    pointer.write_text("{}")
    with pytest.raises(HdmError, match="never overwritten"):
        export(signed, "reads", pointer)
    assert pointer.read_text() == "{}"


def test_a_failed_export_leaves_the_old_file_and_an_image_is_never_overwritten(signed, tmp_path):
    film, out = tmp_path / "Doe 4711" / "film.dcm", tmp_path / "out.json"
    with pytest.raises(HdmError, match="never overwritten"):
        export(signed, "reads", film, scope=Scope(cases=("film",)))
    with pytest.raises(HdmError, match="files in it"):
        export(signed, "reads", film.parent, "sr")
    film.unlink(), out.write_text("old")
    with pytest.raises(HdmError, match="image of film"):
        export(signed, "reads", out)
    assert out.read_text() == "old"
