import re
import shutil
import sqlite3
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Answer, Box
from hdm_desktop.imaging import files
from hdm_desktop.workflow import (
    adjudicating,
    advising,
    exporting,
    handing_out,
    keeping,
    merging,
    opening,
    overview,
    profiling,
    queues,
    reading,
    signing,
    team,
)
from hdm_desktop.workflow.advising import find_case
from hdm_desktop.workflow.importing_images import import_images
from tests import worlds
from tests.workflow.test_reading import sign, stored
from tests.worlds import CELLS, CHEST, advice

EDITS = st.lists(
    st.tuples(
        st.sampled_from(["ana", "bo", "cy", None]), st.sampled_from("ab"), st.sampled_from(CELLS.labels[:2])
    ),
    max_size=4,
)


def copy_of(project, folder, stack):
    project.close()
    return stack.enter_context(closing(opening.open_project(shutil.copytree(project.folder, folder), "lead")))


def summary(project):
    routes = [(found.case, found.route.action, found.decision) for found in advising.advise(project)]
    counts = [(p.reader.name, p.reads, p.counts.round(6).tolist()) for p in profiling.profiles(project)]
    return stored(project, "SELECT id, present, supersedes FROM reads ORDER BY id"), routes, counts


@pytest.mark.parametrize("audit", [0, 1])
@settings(max_examples=12)
@given(first=EDITS, second=EDITS)
def test_merging_is_idempotent_in_any_order_and_keeps_every_read(tmp_path_factory, audit, first, second):
    root = tmp_path_factory.mktemp("merge")
    with ExitStack() as stack:
        base = opening.create(root / "base", replace(CELLS, audit=audit), "lead")
        for reader, case in (("ana", "a"), ("bo", "b"), ("cy", "c")):
            worlds.add_reads(base, reader, [case], [[1, 0, 0, 0]])
        laptops = [copy_of(base, root / f"laptop{at}", stack) for at in range(2)]
        for laptop, edits in zip(laptops, (first, second), strict=True):
            for reader, case, label in edits:
                if reader:
                    sign(laptop, reader, case, label)
                else:
                    adjudicating.set_reference(laptop, find_case(laptop, case), Answer((label,)))
        ends = []
        for at, order in enumerate(permutations(laptops)):
            home = copy_of(base, root / f"home{at}", stack)
            for laptop in order:
                merging.merge(home, laptop.folder)
            ends.append(summary(home))
            assert str(merging.merge(home, order[0].folder)) == "Merged 0 reads, 0 references and 0 cases."
            assert (summary(home), keeping.check(home).faults) == (ends[-1], [])
        assert ends[0] == ends[1]
        assert len(ends[0][0]) == 3 + sum(bool(reader) for reader, *_ in first + second)


@pytest.mark.sqlite_only
def test_two_amendments_of_one_read_are_a_conflict_until_it_is_adjudicated(make, tmp_path):
    home = make(CELLS)
    worlds.add_reads(home, "ana", ["a"], [[1, 0, 0, 0]])
    with ExitStack() as stack:
        laptop = copy_of(home, tmp_path / "laptop", stack)
        (
            sign(home, "ana", "a", "white"),
            sign(laptop, "ana", "a", "blast"),
            sign(laptop, "ana", "a", "platelet"),
        )
        assert merging.merge(home, laptop.folder).conflicts == ["a"]
    assert advice(home, "a").route.action is Action.ADJUDICATE
    assert {read.answer.labels for read in adjudicating.open_dispute(home, 1).reads} == {
        ("white",),
        ("platelet",),
    }
    adjudicating.set_reference(home, 1, Answer(("white",)))
    assert advice(home, "a").route.action is Action.SETTLED


@pytest.mark.sqlite_only
def test_projects_made_apart_are_matched_on_content(make, tmp_path):
    home, other = make(CHEST), make(replace(CHEST, labels=CHEST.labels[::-1]))
    import_images(
        home, [worlds.png(tmp_path / "h" / "same.png", 1), worlds.png(tmp_path / "h" / "IM1.png", 2)]
    )
    import_images(
        other, [worlds.png(tmp_path / "o" / "renamed.png", 1), worlds.png(tmp_path / "o" / "IM1.png", 3)]
    )
    sign(other, "Ana", "renamed", "Effusion", sides={"Effusion": "left"})
    worlds.add_reads(home, "ana", ["IM1"], [[0, 1, 0]]), worlds.add_reads(other, "ANA", ["IM1"], [[0, 1, 0]])
    assert [merging.merge(home, other.folder).taken.reads for _ in range(2)] == [2, 0]
    assert {found.case: found.decision.labels for found in advising.advise(home)} == {
        "IM1": ("Nodule",),
        "IM1~2": ("Nodule",),
        "same": ("Effusion",),
    }
    assert reading.open_case(home.acting_as("ana"), find_case(home, "same")).own.sides == {"Effusion": "left"}


@pytest.fixture
def lead(make, tmp_path):
    project = make(replace(CHEST, audit=0.15))
    made = worlds.calibrated(project, 180, 120, signal=1.0)
    for at, name in enumerate(made.names[120:]):
        who = {
            "PatientName": "Secret^Name",
            "PatientID": f"MRN{at}",
            "StudyDate": "20260102",
            "ViewPosition": "PA",
            "WindowCenter": 90,
            "WindowWidth": 80,
        }
        worlds.dicom(
            tmp_path / "in" / name,
            np.random.default_rng(at).integers(200, size=(8, 8), dtype=np.uint8),
            **who,
        )
    import_images(project, [tmp_path / "in"])
    worlds.add_reads(project, "cy", made.names[120:130], made.ticks[120:130])
    return project


def test_a_package_goes_out_blind_and_nameless_and_its_reads_come_home(lead, tmp_path):
    packed = handing_out.hand_out(lead, "ana", tmp_path / "out")
    everything = b"".join(path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file())
    assert not any(
        secret in everything for secret in (b"Secret", b"MRN", b"20260102", str(tmp_path).encode())
    )
    # Case names are also hexadecimal, so they are sought as words: random ids hold them by chance.
    with closing(sqlite3.connect(tmp_path / "out" / "store.sqlite")) as store:
        text = " ".join([*store.iterdump(), *(path.name for path in (tmp_path / "out").rglob("*"))])
    assert not re.search(r"\bc\d{3,4}\b", text)
    with closing(opening.open_project(tmp_path / "out", "whoever is logged in")) as package:
        assert stored(
            package, "SELECT (SELECT count(*) FROM reads), (SELECT count(*) FROM reference_answers)"
        ) == [(0, 0)]
        found = list(advising.advise(package))
        assert {(advice.audit, bool(advice.scores)) for advice in found} == {(True, False), (False, True)}
        for entry in queues.list_cases(package).entries:
            view = reading.open_case(package, entry.key)
            box = Box("Nodule", view.images[0].sha256, 0, 1, 2, 3, 4)
            signing.sign(package, entry.key, Answer(("Nodule",), boxes=(box,)), view.advice)
        shown = files.as_shown(view.images[0])
    assert overview.overview(lead).members[0].offline == packed.own + packed.ahead == len(found)
    assert (
        str(merging.merge(lead, tmp_path / "out")) == f"Merged {len(found)} reads, 0 references and 0 cases."
    )
    assert overview.overview(lead).members[0].offline == 0
    exporting.export(lead, "names", tmp_path / "names.csv")
    name = next(
        line.split(",")[0] for line in (tmp_path / "names.csv").read_text().splitlines() if view.name in line
    )
    home = reading.open_case(lead.acting_as("ana"), find_case(lead, name))
    assert (home.own.boxes[0].image, len(home.images), files.as_shown(home.images[0])) == (
        home.images[0].sha256,
        1,
        shown,
    )
    assert home.advice.flagged == view.advice.flagged


def test_rounds_send_second_reads_ahead_and_unreturned_cases_can_be_reclaimed(lead, tmp_path):
    first = handing_out.hand_out(lead, "ana", tmp_path / "ana")
    second = handing_out.hand_out(lead, "bo", tmp_path / "bo")
    assert first.ahead + second.ahead > 0
    offline = {case for (case,) in stored(lead, 'SELECT "case" FROM handouts')}
    assert not offline & {entry.key for entry in queues.list_cases(lead.acting_as("cy")).entries}
    with pytest.raises(HdmError, match="nothing to hand out"):
        handing_out.hand_out(lead, "ana", tmp_path / "again")
    assert handing_out.reclaim(lead, "ana") == first.own + first.ahead
    assert offline & {entry.key for entry in queues.list_cases(lead.acting_as("cy")).entries}


def test_an_image_with_burned_in_text_stays_out_of_a_nameless_package(make, tmp_path):
    project = make(CELLS)
    import_images(
        project,
        [
            worlds.dicom(tmp_path / "a", np.zeros((4, 4), np.uint8), BurnedInAnnotation="YES"),
            worlds.png(tmp_path / "b.png"),
        ],
    )
    worlds.add_reads(project, "ana", ["other"], [[1, 0, 0, 0]])
    packed = handing_out.hand_out(project, "ana", tmp_path / "out")
    assert (packed.own, "burned" in packed.notes[0], len(list((tmp_path / "out" / "images").iterdir()))) == (
        1,
        True,
        1,
    )


def test_a_damaged_header_leaves_its_case_out_of_a_package_rather_than_stop_it(make, tmp_path):
    project = make(CELLS)
    for at, name in enumerate("ab"):
        film = worlds.dicom(tmp_path / "in" / name, np.full((4, 4), at, np.uint8), StationName="x")
    film.write_bytes(film.read_bytes().replace(b"\x08\x00\x10\x10SH", b"\x08\x00\x10\x10XX"))
    import_images(project, [tmp_path / "in"])
    team.add_readers(project, ["ana"])
    made = handing_out.hand_out(project, "ana", tmp_path / "out")
    assert (made.own, ["damaged" in note for note in made.notes]) == (1, [True])
