from dataclasses import replace

import numpy as np
import pytest

from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Answer
from hdm_desktop.domain.task import SetMethod
from hdm_desktop.workflow import (
    adjudicating,
    advising,
    audit,
    calibrating,
    opening,
    promise,
    queues,
    reading,
    signing,
    team,
)
from hdm_desktop.workflow.importing_images import import_images
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.state import State
from tests import worlds
from tests.worlds import CELLS, CHEST, advice


def queue(project):
    return list(queues.list_cases(project).entries)


def read_truly(project, made, entry):
    return signing.sign(project, entry.key, Answer(made.labels(made.names.index(entry.name))))


def counted(project):
    with project.reading() as tx:
        return len(audit.resolved(Ledger(State(project, tx))))


def cold(make, task, cases=400, **how):
    project = make(replace(task, audit=0.05))
    made = worlds.world(task, cases, **how)
    worlds.add_scores(project, made.names, made.scores)
    worlds.add_images(project, made.names)
    return project, made


def test_until_calibration_there_are_ranked_scores_but_no_set(make):
    project, made = cold(make, CHEST)
    found = advice(project, made.names[0])
    assert (found.flagged, found.route.action) == (None, Action.DEFER)
    assert list(found.scores) == [CHEST.labels[at] for at in np.argsort(-made.scores[0])]
    with pytest.raises(HdmError, match=r"about \d+ more patients"):
        calibrating.calibrate(project)


def test_a_person_alone_calibrates_on_their_own_unaided_reads(make):
    project, made = cold(make, CHEST)
    reads = 0
    while not calibrating.is_due(project):
        first = queue(project)[0]
        assert reading.open_case(project, first.key).blind
        read_truly(project, made, first)
        reads += 1
    calibrating.calibrate(project, by_hand=False)
    assert 21 <= reads <= 60
    assert "your own unaided reading" in promise.promise(project).sentence
    assert advice(project, queue(project)[-1].name).flagged is not None
    assert not calibrating.is_due(project)


def test_a_team_counts_audit_cases_only_up_to_the_first_unresolved_one(make):
    project, made = cold(make, CELLS)
    team.add_readers(project, ["ana", "bo", "cy"])
    ana, bo, cy = map(project.acting_as, ("ana", "bo", "cy"))
    first = queue(ana)[:5]
    for entry in first:
        assert read_truly(ana, made, entry).route.action is Action.DEFER
    right = made.labels(made.names.index(first[2].name))
    wrong = Answer((next(label for label in CELLS.labels if label not in right),))
    actions = [
        (signing.sign(bo, e.key, wrong) if e is first[2] else read_truly(bo, made, e)).route.action
        for e in first
    ]
    assert actions == [Action.SETTLED] * 2 + [Action.ADJUDICATE] + [Action.SETTLED] * 2
    assert counted(project) == 2
    adjudicating.set_reference(project, first[2].key, Answer(right))
    assert counted(project) == 5
    assert [entry.key for entry in queue(cy)[:5]] == [entry.key for entry in first], (
        "the first go to everyone"
    )


def test_extra_audit_cases_go_back_once_references_arrive(make):
    project, made = cold(make, CELLS, 1000)
    project = opening.change_task(project, replace(project.task, audit=0.01))
    assert sum(found.audit for found in advising.advise(project)) >= 36
    worlds.add_references(project, made.names[:200], made.ticks[:200])
    assert sum(found.audit for found in advising.advise(project)) < 25
    project.close()


def test_a_case_adjudicated_by_routing_never_sets_thresholds(make):
    project = make(CELLS)
    made = worlds.calibrated(project, 200, 100)
    before = promise.promise(project).sentence
    for row in range(100, 140):
        adjudicating.set_reference(
            project, advising.find_case(project, made.names[row]), Answer(made.labels(row))
        )
    calibrating.calibrate(project)
    assert promise.promise(project).sentence == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"alpha": 0.2}, "alpha"),
        ({"labels": CHEST.labels[::-1]}, "label list"),
        ({"sets": SetMethod.CONFGUIDE}, "method"),
    ],
)
def test_a_changed_task_is_stale_until_refitted(make, change, cause):
    project = make(CHEST)
    made = worlds.calibrated(project)
    best = next(iter(advice(project, made.names[-1]).scores))
    later = opening.change_task(project, replace(CHEST, **change))
    assert advice(later, made.names[-1]).flagged is None
    assert cause in promise.promise(later).sentence
    calibrating.calibrate(later)
    assert advice(later, made.names[-1]).flagged is not None
    assert next(iter(advice(later, made.names[-1]).scores)) == best
    later.close()


def test_another_models_scores_are_stale_but_more_of_the_same_are_not(make):
    project = make(CHEST)
    made = worlds.calibrated(project)
    worlds.add_scores(project, [*made.names, "more"], [*made.scores, made.scores[0]])
    assert advice(project, "more").flagged == advice(project, made.names[0]).flagged is not None
    worlds.add_scores(project, made.names, made.scores**2)
    assert advice(project, made.names[0]).flagged is None


def test_a_lateral_view_gets_no_set(make, tmp_path):
    project = make(CHEST)
    made = worlds.calibrated(project)
    for seed, (name, view) in enumerate(zip(made.names[-2:], ("PA", "LL"), strict=True)):
        import_images(
            project, [worlds.dicom(tmp_path / name, np.full((4, 4), seed, np.uint8), ViewPosition=view)]
        )
    frontal, lateral = advising.advise(project, made.names[-2:])
    assert (frontal.flagged is None, lateral.flagged, lateral.route.action) == (False, None, Action.DEFER)


@pytest.mark.parametrize("alarm", [False, True], ids=["healthy", "shifted"])
def test_audit_cases_raise_the_alarm_only_under_a_shift(make, alarm):
    project = make(replace(CELLS, audit=1))
    worlds.calibrated(project, 300, 300)
    later = worlds.world(CELLS, 80, seed=5)
    if alarm:  # the scores look as they did, and no longer say anything
        later.ticks = later.ticks[::-1]
    names = [f"later{name}" for name in later.names]
    worlds.add_scores(project, names, later.scores, extend=True)
    for reader in ("ana", "bo"):
        worlds.add_reads(project, reader, names, later.ticks)
    calibrating.calibrate(project, by_hand=False)
    assert len(promise.promise(project).watch.losses) == 80
    assert ("Drift alarm" in promise.warning(project)) == alarm


@pytest.mark.parametrize(("signal", "borne_out"), [(3.5, True), (1.0, False)])
def test_a_carried_calibration_is_not_checked_here_until_audits_bear_it_out(make, signal, borne_out):
    source = make(CELLS)
    worlds.calibrated(source)
    project, made = cold(make, CELLS, signal=signal)
    calibrating.carry_over(project, source.folder)
    assert advice(project, made.names[0]).flagged is not None
    assert "Not checked here" in promise.warning(project)
    for entry in queue(project)[:36]:
        read_truly(project, made, entry)
    assert (promise.warning(project) == "") == borne_out
