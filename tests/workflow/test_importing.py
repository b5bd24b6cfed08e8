import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.layout import Layout
from hdm_desktop.domain.worklist import Query, Which
from hdm_desktop.imaging import archives, files
from hdm_desktop.workflow import (
    advising,
    exporting,
    importing_tables,
    opening,
    profiling,
    queues,
    reading,
)
from hdm_desktop.workflow.importing_images import import_images
from tests import worlds
from tests.worlds import CELLS, CHEST, advice, dicom, png


def listed(project):
    return {
        entry.name: reading.case_images(project, entry.key)
        for entry in queues.list_cases(project, Query(Which.ALL)).entries
    }


def noise(seed):
    return np.random.default_rng(seed).integers(4096, size=(8, 8), dtype=np.uint16)


def test_files_are_known_by_content_and_not_by_name(make, tmp_path):
    project = make(CHEST)
    (
        png(tmp_path / "in" / "cd1" / "IM1", 1),
        png(tmp_path / "in" / "cd2" / "IM1", 2),
        png(tmp_path / "in" / "cd3" / "z.png", 1),
    )
    (tmp_path / "in" / "notes.txt").write_text("hello")
    first, again = (import_images(project, [tmp_path / "in"]) for _ in range(2))
    assert (first.added, first.known, again.added) == (2, 1, 0)
    assert list(listed(project)) == ["IM1", "IM1~2"]
    assert "notes.txt: not a DICOM" in first.notes[0]


def test_a_study_is_one_case_whose_frontal_view_is_scored_even_if_it_comes_later(make, tmp_path):
    project, study = make(CHEST), {"StudyInstanceUID": "1.2.3", "PatientID": "p"}
    for seed, view in enumerate(("LL", "PA")):
        import_images(project, [dicom(tmp_path / f"{view}.dcm", noise(seed), ViewPosition=view, **study)])
    assert [[image.view for image in images] for images in listed(project).values()] == [["PA", "LL"]]


def test_a_reused_uid_is_a_duplicate_only_if_the_pixels_are_the_same(make, tmp_path):
    project, same = make(CHEST), {"StudyInstanceUID": "1.2.3", "SOPInstanceUID": "1.2.4"}
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        dicom(tmp_path / "in" / name, noise(seed), ImageComments=name, **same)
    import_images(project, [tmp_path / "in"])
    assert list(listed(project)) == ["a", "c"]


def test_an_image_attaches_to_a_tables_case_and_is_found_again_when_moved(make, tmp_path):
    project = make(CHEST)
    worlds.add_references(project, ["A17"], [[1, 0, 0]])
    import_images(project, [png(tmp_path / "old" / "a17.png")])
    import_images(project, [shutil.move(tmp_path / "old", tmp_path / "new") and tmp_path / "new"])
    assert [image.path for image in listed(project)["A17"]] == [str(tmp_path / "new" / "a17.png")]


def test_a_copied_image_outlives_its_disc_and_a_move_of_the_project(make, tmp_path):
    project = make(CHEST)
    import_images(project, [disc := png(tmp_path / "disc" / "a.png")], copy=True)
    content = disc.read_bytes()
    disc.unlink()
    project.close()
    moved = opening.open_project(project.folder.rename(tmp_path / "moved"))
    assert [(tmp_path / image.path).read_bytes() for image in listed(moved)["a"]] == [content]
    moved.close()


def test_the_same_import_twice_changes_nothing(make):
    project = make(CHEST)
    made = worlds.calibrated(project)
    before = list(advising.advise(project))
    assert worlds.add_scores(project, made.names, made.scores).added == 0
    assert worlds.add_references(project, made.names[:300], made.ticks[:300]).added == 0
    assert list(advising.advise(project)) == before
    assert [worlds.add_reads(project, "ana", ["new"], [[1, 0, 0]]).added for _ in range(2)] == [1, 0]


def test_one_bad_table_stops_the_whole_import(make):
    project = make(CELLS)
    good, bad = (worlds.table(project, ["case", "label"], [["a", label]]) for label in ("red", "green"))
    with pytest.raises(HdmError, match="green"):
        importing_tables.import_references(project, good + bad)
    assert listed(project) == {}


@pytest.mark.parametrize("task", [CHEST, CELLS], ids=["multi", "single"])
def test_export_then_import_reproduces_the_profiles(make, tmp_path, task):
    source, copy = make(task), make(task)
    made = worlds.calibrated(source, 80, 80)
    worlds.add_reads(source, "ana", made.names[:5], made.ticks[5:10], aided=True)
    worlds.add_scores(copy, made.names, made.scores)
    for what in ("references", "reads"):
        exporting.export(source, what, tmp_path / "out.csv")
        importing_tables.import_table(copy, what, [tmp_path / "out.csv"], Layout())
    for ours, theirs in zip(profiling.profiles(source), profiling.profiles(copy), strict=True):
        assert np.array_equal(ours.counts[:, 0], theirs.counts[:, 0])
        assert ours.counts[0, 0].sum() > 0


def test_exports_hold_settled_cases_and_no_patient_unless_asked(make, tmp_path):
    project, out = make(CELLS), tmp_path / "out.csv"
    rows = [["a", "MRN-4711", "red"]]
    importing_tables.import_references(project, worlds.table(project, ["case", "patient", "label"], rows))
    worlds.add_reads(project, "ana", ["b"], [[1, 0, 0, 0]])
    worlds.add_reads(project, "bo", ["b"], [[0, 1, 0, 0]])
    assert exporting.export(project, "decisions", out).number == 1
    assert "4711" not in out.read_text()
    assert (
        exporting.export(
            project, "decisions", out, scope=exporting.Scope(everything=True, patients=True)
        ).number
        == 2
    )
    assert "4711" in out.read_text()


def test_a_label_added_later_was_not_asked_in_older_reads(make):
    project = make(CHEST)
    worlds.add_references(project, ["a"], [[1, 0, 0]])
    worlds.add_reads(project, "ana", ["a"], [[1, 0, 0]])
    later = opening.change_task(project, replace(CHEST, labels=("Hernia", *CHEST.labels)))
    assert profiling.profiles(later)[0].record(aided=False).counts.sum(axis=(1, 2)).tolist() == [0, 1, 1, 1]
    with pytest.raises(HdmError, match="has changed"):
        advice(project, "a")
    later.close()


def test_a_zip_is_copied_in_and_no_member_escapes(make, tmp_path):
    project = make(CHEST)
    with zipfile.ZipFile(tmp_path / "cd.ZIP", "w") as packed:
        for seed, name in enumerate(("a/IM1", "b/IM1", "../../胸部.png")):
            packed.writestr(name, png(tmp_path / "made" / "x", seed).read_bytes())
    import_images(project, [tmp_path / "cd.ZIP"])
    (tmp_path / "cd.ZIP").unlink()
    assert sorted(listed(project)) == ["IM1", "IM1~2", "胸部"]
    assert all(files.as_shown(images[0]).size == (30, 40) for images in listed(project).values())
    assert not list(tmp_path.parent.rglob("胸部.png"))


def test_a_bomb_and_a_damaged_archive_are_listed_and_the_import_goes_on(make, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "RATIO_FROM", 1000)
    png(tmp_path / "in" / "a.png")
    (tmp_path / "in" / "cut.zip").write_bytes(b"PK\x03\x04")
    with zipfile.ZipFile(tmp_path / "in" / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("zeros", bytes(10**7))
    result = import_images(make(CHEST), [tmp_path / "in"])
    assert (result.added, "times its size" in result.notes[0], "damaged" in result.notes[1]) == (
        1,
        True,
        True,
    )


def test_a_dicomdir_stands_for_its_disc(make, shared_data):
    project = make(CHEST)
    assert import_images(project, [shared_data / "dicom" / "cd" / "DICOMDIR"]).notes == []
    assert [[image.view for image in images] for images in listed(project).values()] == [["AP", "AP", "LL"]]
