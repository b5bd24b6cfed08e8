from dataclasses import replace

import numpy as np
import pytest

from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.task import Routing
from hdm_desktop.workflow import (
    advising,
    comparing,
    evaluating,
    importing_tables,
    keeping,
    overview,
    profiling,
    queues,
    team,
)
from hdm_desktop.workflow.advising import find_case
from hdm_desktop.workflow.importing_images import import_images
from tests import worlds
from tests.workflow.test_reading import sign
from tests.worlds import CELLS, CHEST, advice


def queue(project, reader):
    return [entry.name for entry in queues.list_cases(project.acting_as(reader)).entries]


def with_team(make, task=CELLS):
    project = make(task)
    made = worlds.calibrated(project)
    even = [0.48, 0.48, 0.02, 0.02] if task.single else [0.6, 0.6, 0.1]
    worlds.add_scores(project, ["torn"], [even], extend=True)
    worlds.add_images(project, [*made.names[300:], "torn"])
    return project, made


def test_every_open_case_is_in_exactly_one_queue_and_the_queues_are_even(make):
    project, made = with_team(make)
    queues = [queue(project, reader) for reader in ("ana", "bo", "cy")]
    assert sorted(name for names in queues for name in names) == [*made.names[300:], "torn"]
    assert max(map(len, queues)) <= 2 * min(map(len, queues)) + 4
    assert "torn" in queues[0]


@pytest.mark.sqlite_only
def test_cost_absence_and_retirement_change_who_is_asked(make):
    project, _ = with_team(make)
    team.change_reader(project, "ana", cost=5.0)
    assert advice(project, "torn").route.readers == ("cy", "bo", "ana")
    team.change_reader(project, "cy", available=False)
    team.change_reader(project, "bo", retired=True, name="Bo (left)")
    assert (
        advice(project, "torn").route.readers,
        len(queue(project, "ana")),
        queue(project, "bo (left)"),
    ) == (("ana",), 101, [])
    assert [(p.reader.name, p.reads) for p in profiling.profiles(project)][1] == ("Bo (left)", 300)
    with pytest.raises(HdmError, match="retired"):
        sign(project, "Bo (left)", "torn", "red")
    with pytest.raises(HdmError, match="Another reader"):
        team.change_reader(project, "ana", name="CY")


def test_a_reader_at_their_daily_capacity_is_not_asked_but_the_case_waits(make):
    project, _ = with_team(make)
    team.change_reader(project, "ana", capacity=2)
    for name in queue(project, "ana"):
        sign(project, "ana", name, "red")
    assert queue(project, "ana") == []
    sign(project, "bo", "c0399", "red"), sign(project, "cy", "c0399", "white")
    assert all("ana" not in found.route.readers for found in advising.advise(project))
    assert advice(project, "c0399").route.action is not Action.ADJUDICATE


def test_a_case_can_be_passed_on_and_given_to_someone(make):
    project, _ = with_team(make)
    key = find_case(project, "torn")
    team.pass_on(project.acting_as("ana"), key)
    assert "torn" not in queue(project, "ana")
    assert advice(project, "torn").route.readers == ("cy", "bo")
    team.reassign(project, [key], "bo")
    assert ("torn" in queue(project, "bo"), "torn" in queue(project, "cy")) == (True, False)
    sign(project, "bo", "torn", "blast")
    assert advice(project, "torn").route.readers == ("cy",)
    with pytest.raises(HdmError, match="cannot be asked"):
        team.reassign(project, [key], "bo")


def test_the_projects_own_eligibility_limits_queues_until_it_is_lifted(make):
    project, _ = with_team(make)
    importing_tables.import_eligible(project, worlds.table(project, ["case", "reader"], [["torn", "bo"]]))
    assert (queue(project, "bo"), queue(project, "ana"), overview.overview(project).unassigned) == (
        ["torn"],
        [],
        100,
    )
    importing_tables.import_eligible(project, [])
    assert advice(project, "torn").route.readers[0] == "ana"


def test_a_new_reader_starts_blind_on_references_spread_over_the_labels(make, tmp_path):
    project, made = with_team(make)
    import_images(
        project, [worlds.png(tmp_path / "in" / f"{n}.png", at) for at, n in enumerate(made.names[:60])]
    )
    team.add_readers(project, ["dee"])
    assert "dee" in advice(project, "torn").route.readers
    starters = [made.names.index(name) for name in queue(project, "dee")[:12]]
    assert made.ticks[starters].sum(axis=0).tolist() == [3, 3, 3, 3]
    for row in starters:
        sign(project, "dee", made.names[row], *made.labels(row), look=True)
    dee = profiling.profiles(project)[-1].as_json()
    assert (dee["scored"], dee["accuracy"]) == (12, 1)


def test_a_spent_budget_sends_doubt_to_adjudication_but_not_critical_findings(make):
    project, made = with_team(make, replace(CHEST, budget=0.002))
    worlds.add_scores(project, ["low", "ptx"], [[0.001] * 3] * 2, extend=True)
    assert sign(project, "bo", "low", "Nodule").route.action is Action.DEFER
    sign(project, "ana", made.names[-1]), sign(project, "bo", made.names[-1])
    assert advice(project, "low").route.action is Action.ADJUDICATE
    keeping.look_after(project)  # on a server, rerouting the other cases is a lead's
    assert overview.overview(project).actions[Action.ADJUDICATE] >= 1
    assert sign(project, "bo", "ptx", "Pneumothorax").route.action is Action.DEFER


@pytest.mark.parametrize("task", [CELLS, CHEST], ids=["single", "multi"])
def test_greedy_selection_waits_for_everyone_and_then_settles(make, task):
    project, _ = with_team(make, replace(task, routing=Routing.GREEDY))
    first, second = task.labels[:2]
    routes = [sign(project, r, "torn", label) for r, label in (("ana", first), ("bo", second), ("cy", first))]
    assert [found.route.action for found in routes] == [Action.DEFER, Action.DEFER, Action.SETTLED]
    assert (routes[-1].decision.labels, "greedy" in routes[-1].route.reason) == ((first,), True)


@pytest.mark.parametrize("task", [CELLS, CHEST], ids=["single", "multi"])
def test_identity_free_deferral_keeps_to_its_budget(make, task):
    project, _ = with_team(make, replace(task, routing=Routing.IFD, budget=0.4))
    actions = [found.route.action for found in advising.advise(project)][300:]
    assert actions.count(Action.DEFER) / len(actions) == pytest.approx(0.4, abs=0.15)
    assert sign(project, "ana", "torn", task.labels[1]).route.action is Action.SETTLED


def test_a_cell_opens_exactly_the_cases_that_it_counts(make):
    project = make(CELLS)
    worlds.add_references(project, "abc", np.eye(4, dtype=int)[[0, 0, 1]])
    worlds.add_reads(project, "ana", "abc", np.eye(4, dtype=int)[[0, 1, 1]])
    assert [
        name for _, name in comparing.cases_behind(project, team.members(project)[0].key, False, (0, 0, 1))
    ] == ["b"]


@pytest.mark.parametrize("task", [CELLS, CHEST], ids=["single", "multi"])
def test_evaluation_recovers_the_planted_error_of_one_reader_and_improves_on_it(make, task):
    project = make(task)
    worlds.calibrated(project, 400, 400, {"ana": 0.2, "bo": 0.2, "cy": 0.2})
    found = evaluating.evaluate(project)
    scores = {score.method: score for score in found.methods}
    assert scores["One reader"].error == pytest.approx(0.2, abs=0.03)
    assert scores[evaluating.DEFAULT].error < scores["Majority"].error < scores["One reader"].error
    assert found.stops[0].reads < found.stops[-1].reads <= scores["Majority"].reads == 3


def test_evaluation_needs_history_but_no_model(make):
    project, made = make(CELLS), worlds.world(CELLS, 60)
    with pytest.raises(HdmError, match="This project has 0"):
        evaluating.evaluate(project)
    worlds.add_references(project, made.names, made.ticks)
    worlds.add_reads(project, "ana", made.names, made.ticks)
    assert {score.method: score.error for score in evaluating.evaluate(project).methods}["One reader"] == 0
