"""People decide, and trust is earned."""

import csv
import re
from dataclasses import replace

import numpy as np
import pytest

from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.records import Answer, Outcome
from hdm_desktop.domain.task import Routing
from hdm_desktop.workflow import (
    adjudicating,
    advising,
    calibrating,
    exporting,
    keeping,
    overview,
    profiling,
    promise,
    queues,
    reading,
    signing,
    team,
    upkeep,
)
from hdm_desktop.workflow.advising import find_case
from tests import worlds
from tests.workflow.test_reading import sign, stored
from tests.worlds import CELLS, CHEST, advice


def decisions(project, tmp_path):
    result = exporting.export(project, "decisions", out := tmp_path / "decisions.csv")
    with out.open() as stream:
        return {row["case"]: row for row in csv.DictReader(stream)}, str(result)


def work_queues(project, answers, lead_looks=False):
    """Each reader signs the top of their own queue in turn, until all are empty. Returns the reads."""
    readers, signed = {name: project.acting_as(name) for name in answers}, []
    while True:
        before = len(signed)
        for name, reader in readers.items():
            for entry in queues.list_cases(reader).entries[:1]:
                signing.sign(reader, entry.key, Answer(labels := answers[name](entry.name)))
                signed.append((name, entry.name, labels))
        if lead_looks:
            keeping.look_after(project)
        if len(signed) == before:
            return signed


def honest(made, error, seed):
    ticks = worlds.misread(made.task, np.random.default_rng(seed), made.ticks, error)
    return lambda name: replace(made, ticks=ticks).labels(made.names.index(name))


@pytest.mark.parametrize("routing", list(Routing))
@pytest.mark.parametrize("task", [CHEST, CELLS], ids=["multi", "single"])
@pytest.mark.sqlite_only
def test_an_answer_that_most_readers_rejected_goes_to_adjudication_with_the_best_guess(make, task, routing):
    project = make(replace(task, routing=routing))
    worlds.calibrated(project, errors={"ana": 0.01, "bo": 0.4, "cy": 0.4})
    first, second = np.eye(len(task.labels), dtype=int)[:2]
    worlds.add_scores(project, ["x"], [np.where(first, 0.99, 0.003)], extend=True)
    for reader, ticks in (("ana", first), ("bo", second), ("cy", second)):
        worlds.add_reads(project, reader, ["x"], [ticks])
    found = advice(project, "x")
    if routing is Routing.DEFAULT:
        assert (found.route.action, found.decision.labels) == (Action.ADJUDICATE, task.labels[:1])
        assert adjudicating.open_dispute(project, find_case(project, "x")).best_guess == found.decision
    else:
        assert found.route.action is Action.ADJUDICATE or found.decision.labels == task.labels[1:2]


def test_with_no_model_the_teams_fit_follows_signing_and_no_majority_is_overruled(make, tmp_path):
    project, made = make(CHEST), worlds.world(CHEST, 60)
    worlds.add_images(project, made.names)
    team.add_readers(project, ["ana", "bo", "cy"])
    readers = {name: honest(made, 0.1, seed) for seed, name in enumerate(("ana", "bo", "cy"))}
    signed = work_queues(project, readers, lead_looks=project.shared)
    settled, _ = decisions(project, tmp_path)
    for case, row in settled.items():
        answers = [labels for _, name, labels in signed if name == case]
        for label in CHEST.labels:
            assert 2 * sum((label in labels) == (row[label] == "1") for labels in answers) >= len(answers)
    as_signed = [found.decision.probability for found in advising.advise(project)]
    with project.writing() as tx:
        upkeep.rebuild(project, tx)
    assert [found.decision.probability for found in advising.advise(project)] == pytest.approx(
        as_signed, abs=0.05
    )
    assert len(settled) > 40


@pytest.mark.parametrize("task", [CHEST, CELLS], ids=["multi", "single"])
def test_a_newcomer_settles_nothing_alone_until_references_bear_them_out(make, task):
    project = make(task)
    made = worlds.calibrated(project)
    sure = [name for name in made.names[300:] if advice(project, name).route.action is Action.CONFIRM][:1]
    ticks = [np.isin(task.labels, advice(project, sure[0]).flagged).astype(int)]
    worlds.add_reads(project, "dee", sure, ticks)
    assert advice(project, sure[0]).route.action is Action.DEFER
    worlds.add_reads(project, "dee", made.names[:25], made.ticks[:25])
    assert advice(project, sure[0]).route.action is Action.SETTLED


def test_a_reader_who_only_presses_enter_settles_nothing_and_is_pointed_out(make, tmp_path):
    project, made = make(replace(CHEST, audit=0.05)), worlds.world(CHEST, 70)
    worlds.add_images(project, made.names)
    team.add_readers(project, ["ana", "bo", "enter"])
    readers = {"ana": honest(made, 0.03, 0), "bo": honest(made, 0.03, 1), "enter": lambda _: ()}
    work_queues(project, readers, lead_looks=project.shared)
    settled, _ = decisions(project, tmp_path)
    assert len(settled) > 45
    assert not [row for row in settled.values() if "enter" in row["read by"]]
    assert [warning.split()[:3] for warning in overview.overview(project).warnings] == [
        ["enter", "ticked", "nothing"]
    ]
    assert [profile.sensitivity > 0.8 for profile in profiling.profiles(project)] == [True, True, False]


@pytest.mark.sqlite_only
def test_a_newcomer_who_has_never_ticked_is_pointed_out_sooner_than_one_who_has(make):
    project = make(CHEST)
    made = worlds.calibrated(project, 1100, 1000, signal=0.5, prevalence=0.25)
    sign(project, "eve", made.names[1000], "Effusion")
    for reader, names in (("dee", made.names[1010:1023]), ("eve", made.names[1030:1043])):
        for name in names:
            sign(project, reader, name)
    assert [warning.split()[0] for warning in overview.overview(project).warnings] == ["dee"]


@pytest.mark.sqlite_only
def test_a_trusted_reader_who_stops_looking_has_just_those_cases_read_again(make):
    project = make(CHEST)
    made = worlds.calibrated(project, 1100, 1000, signal=0.5, prevalence=0.25)
    for row in range(1000, 1020):
        sign(project, "ana", made.names[row], *made.labels(row))
    sign(project, "ana", made.names[1020], "Effusion")
    good = [name for name in made.names[1000:1020] if advice(project, name).route.action is Action.SETTLED]
    for name in made.names[1021:1045]:
        sign(project, "ana", name)
    assert {advice(project, name).route.action for name in made.names[1021:1045]} == {Action.DEFER}
    assert {advice(project, name).route.action for name in good} == {Action.SETTLED}
    assert {change.now for change in overview.overview(project).changes} == {None}


@pytest.mark.sqlite_only
def test_a_run_of_truly_normal_cases_is_cleared_once_colleagues_agree(make):
    project = make(CHEST)
    worlds.calibrated(project)
    names = [f"normal{number:02}" for number in range(40)]
    worlds.add_scores(project, names, np.full((40, 3), 0.2), extend=True)
    for reader, some in (("ana", names), ("bo", names[:10])):
        for name in some:
            sign(project, reader, name)
    with project.writing() as tx:
        upkeep.rebuild(project, tx)
    assert ({advice(project, name).route.action for name in names}, overview.overview(project).warnings) == (
        {Action.SETTLED},
        [],
    )


@pytest.mark.parametrize(("seconds", "action"), [(0.2, Action.DEFER), (4, Action.SETTLED)])
def test_reads_signed_faster_than_anyone_can_look_are_read_again(make, seconds, action):
    project = make(CELLS)
    made = worlds.calibrated(project, signal=5)
    ana = project.acting_as("ana")
    for row in range(300, 312):
        signing.store(
            ana, key := find_case(project, made.names[row]), Answer(made.labels(row)), seconds=seconds
        )
        signing.count(ana, key)
    warnings = overview.overview(project).warnings
    assert {advice(project, name).route.action for name in made.names[300:312]} == {action}
    assert ["faster" in warning for warning in warnings] == ([True] if action is Action.DEFER else [])


def test_calibration_leaves_the_signed_cases_of_a_person_alone_settled_as_signed(make, tmp_path):
    project, made = make(CHEST), worlds.world(CHEST, 260, signal=4)
    worlds.add_scores(project, made.names, made.scores)
    against_the_model = 1 - made.ticks[250:]
    for name, ticks in zip(made.names[250:], against_the_model, strict=True):
        sign(project, "lead", name, *np.array(CHEST.labels)[ticks == 1])
    worlds.add_references(project, made.names[:200], made.ticks[:200])
    calibrating.calibrate(project)
    settled, _ = decisions(project, tmp_path)
    exported = [[int(settled[n][label]) for label in CHEST.labels] for n in made.names[250:] if n in settled]
    assert exported == against_the_model.tolist()


def test_a_label_that_a_person_alone_was_not_asked_is_not_exported_as_absent(make, tmp_path):
    project = make(CHEST)
    worlds.add_reads(project, "lead", ["a"], [[1, "not asked", 0]])
    row = decisions(project, tmp_path)[0]["a"]
    assert [row[label] for label in CHEST.labels] == ["1", "not asked", "0"]


@pytest.mark.parametrize(
    ("votes", "label", "settles"),
    [
        ("110", 0, False),
        ("001", 2, False),
        ("0001", 2, False),
        ("1110", 0, True),
        ("11", 0, True),
    ],
)
def test_a_split_audit_vote_is_adjudicated_and_an_agreed_one_is_not_certain(
    make, tmp_path, votes, label, settles
):
    project = make(replace(CHEST, audit=1))
    for number, vote in enumerate(votes):
        worlds.add_reads(project, f"r{number}", ["a"], [int(vote) * np.eye(3, dtype=int)[label]])
    found = advice(project, "a")
    assert found.route.action is (Action.SETTLED if settles else Action.ADJUDICATE)
    assert found.decision.probability < 1
    assert [0.5 < float(row["p(Effusion)"]) < 1 for row in decisions(project, tmp_path)[0].values()] == [
        True
    ] * settles


@pytest.mark.sqlite_only
def test_adjudicating_refunds_nothing_of_the_budget(make):
    project = make(replace(CHEST, critical=(), budget=0.02))
    made = worlds.calibrated(project, 300, 200, signal=1, errors=dict.fromkeys(("ana", "bo", "cy"), 0.25))
    worlds.add_images(project, made.names[200:])
    readers = {
        name: (project.acting_as(name), honest(made, 0.25, at)) for at, name in enumerate(("ana", "bo", "cy"))
    }
    read = set()
    for _ in range(30):
        for reader, answer in readers.values():
            entries = queues.list_cases(reader).entries
            entry = next((entry for entry in entries if entry.key in read), entries[0])
            signing.sign(reader, entry.key, Answer(answer(entry.name)))
            if entry.key in read:
                adjudicating.set_reference(project, entry.key, Answer(made.labels(entry.key - 1)))
            read.add(entry.key)
    ((reads, cases),) = stored(
        project, "SELECT count(*), count(DISTINCT \"case\") FROM reads WHERE origin = 'signed'"
    )
    assert reads - cases == overview.overview(project).further_reads == 6


@pytest.mark.sqlite_only
def test_aided_reads_of_unscored_cases_cause_no_rebuild_at_every_upkeep(make):
    project = make(CHEST)
    made = worlds.calibrated(project)
    worlds.add_reads(
        project, "ana", [f"unscored{number}" for number in range(40)], made.ticks[:40], aided=True
    )
    before = stored(project, "SELECT version FROM fits")
    calibrating.keep_current(project)
    assert stored(project, "SELECT version FROM fits") == before


def test_status_and_an_export_count_the_same_cases(make, tmp_path):
    project = make(CHEST)
    made = worlds.calibrated(project, 160, 100, signal=1, errors={"ana": 0.1, "bo": 0.2})
    ana, answer = project.acting_as("ana"), honest(made, 0.1, 0)
    for row in range(100, 150):
        signing.sign(ana, row + 1, Answer(answer(made.names[row])))
    for row in range(100, 120):  # which changes what is known of ana, and so of her other cases
        adjudicating.set_reference(project, row + 1, Answer(made.labels(row - 1)))
    adjudicating.set_reference(project, 160, Answer(outcome=Outcome.UNREADABLE))
    progress = overview.overview(project)
    settled, words = decisions(project, tmp_path)
    assert len(settled) + 1 == progress.actions[Action.SETTLED]
    assert len(settled) + sum(map(int, re.findall(r"(\d+) cases? ", words))) == 160


def test_a_case_with_no_image_is_routed_and_is_in_nobodys_queue(make):
    project = make(CELLS)
    made = worlds.calibrated(project, 110, 100)
    worlds.add_images(project, made.names[100:103])
    queued = [
        entry.name
        for name in ("ana", "bo", "cy")
        for entry in queues.list_cases(project.acting_as(name)).entries
    ]
    assert set(queued) == set(made.names[100:103])
    assert len(advice(project, made.names[-1]).route.readers) == 3
    assert "7 open cases" in str(overview.overview(project))


@pytest.fixture
def cold(make):
    project, made = make(replace(CELLS, audit=0.05)), worlds.world(CELLS, 150)
    worlds.add_scores(project, made.names, made.scores)
    worlds.add_images(project, made.names)
    return project, made


def read_audit_cases(project, made, readers, leaving=()):
    for _ in range(100):
        for reader in readers:
            waiting = [
                e for e in queues.list_cases(reader).entries if e.key not in leaving and e.status == "Blind"
            ]
            for entry in waiting:
                signing.sign(reader, entry.key, Answer(made.labels(entry.key - 1)))
        keeping.look_after(project)
        if calibrating.is_due(project) or not waiting:
            return


def test_an_unreadable_audit_case_leaves_the_audit_and_calibration_goes_on(cold):
    project, made = cold
    first = queues.list_cases(project).entries[0]
    assert not signing.sign(project, first.key, Answer(outcome=Outcome.UNREADABLE)).audit
    read_audit_cases(project, made, [project])
    assert calibrating.is_due(project)


def test_an_audit_case_answered_only_with_advice_leaves_the_audit_of_a_person_alone(cold):
    project, made = cold
    first = queues.list_cases(project).entries[0]
    signing.sign(project, first.key, Answer(made.labels(first.key - 1)), advice(project, first.name))
    read_audit_cases(project, made, [project])
    assert calibrating.is_due(project)


def test_an_unsure_audit_case_comes_back_blind_to_a_person_alone_and_the_countdown_says_so(cold):
    project, made = cold
    first = queues.list_cases(project).entries[0]
    signing.sign(project, first.key, Answer(outcome=Outcome.UNSURE))
    read_audit_cases(project, made, [project], leaving=[first.key])
    assert queues.list_cases(project).entries[0].key == first.key
    assert "1 audit case signed as unsure" in promise.promise(project).countdown
    assert reading.open_case(project, first.key).blind
    read_audit_cases(project, made, [project])
    assert calibrating.is_due(project)


@pytest.mark.sqlite_only
def test_an_unsure_audit_case_in_a_team_waits_for_no_reader_who_is_away(cold):
    project, made = cold
    team.add_readers(project, ["ana", "bo", "cy"])
    team.change_reader(project, "cy", available=False)
    ana, bo = project.acting_as("ana"), project.acting_as("bo")
    first = queues.list_cases(ana).entries[0]
    signing.sign(ana, first.key, Answer(outcome=Outcome.UNSURE))
    read_audit_cases(project, made, [ana, bo])
    assert adjudicating.disputes(project) == [(first.key, first.name)]
    assert "waiting for 1 audit case to be adjudicated" in promise.promise(project).sentence


def test_references_that_are_no_random_sample_lose_the_guarantee_until_audits_restore_it(make):
    project, made = make(replace(CHEST, audit=0.02)), worlds.world(CHEST, 700, signal=1.5)
    worlds.add_scores(project, made.names, made.scores)
    worlds.add_images(project, made.names)
    highest = np.argsort(-made.scores.min(axis=1))[:150]
    worlds.add_references(project, [made.names[row] for row in highest], made.ticks[highest])
    calibrating.calibrate(project)
    others = sorted(set(range(700)) - set(highest))
    assert {found.flagged for found in advising.advise(project)} == {None}
    assert "withdrawn" in promise.promise(project).warning
    read_audit_cases(project, made, [project])
    calibrating.keep_current(project)
    assert (promise.promise(project).calibrated, promise.warning(project)) == (True, "")
    found = [advice(project, made.names[row]) for row in others[:150]]
    missed = [
        np.mean([label not in (*each.flagged, *each.not_ruled_out) for label in made.labels(row)])
        for row, each in zip(others, found, strict=False)
        if made.labels(row)
    ]
    assert np.mean(missed) < 0.2


def test_cases_scored_after_calibration_can_show_the_references_to_be_unlike_them(make):
    project, made = make(CHEST), worlds.world(CHEST, 500)
    effusions = made.ticks[:, 0] == 1
    names = np.array(made.names)
    worlds.add_scores(project, names[effusions], made.scores[effusions])
    worlds.add_references(project, names[effusions], made.ticks[effusions])
    calibrating.calibrate(project)
    assert promise.promise(project).calibrated
    worlds.add_scores(project, names[~effusions], made.scores[~effusions], extend=True)
    assert "withdrawn" in advice(project, names[~effusions][0]).caveat
