from dataclasses import replace

import numpy as np
import pytest

from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Answer, Outcome
from hdm_desktop.domain.worklist import Query, Status, Which
from hdm_desktop.workflow import adjudicating, advising, guiding, opening, profiling, queues, reading, signing
from hdm_desktop.workflow.advising import find_case
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.state import State
from tests import worlds
from tests.worlds import CELLS, CHEST, advice


def sign(project, reader, name, *labels, look=False, **how):
    me, key = project.acting_as(reader), find_case(project, name)
    seen = reading.open_case(me, key).advice if look else None
    return signing.sign(me, key, Answer(labels, **how), seen)


def stored(project, query):
    with project.database.reading() as tx:
        return [tuple(row) for row in tx.exec_driver_sql(query)]


@pytest.fixture
def cells(make):
    project = make(CELLS)
    worlds.calibrated(project)
    worlds.add_scores(
        project, ["sure", "torn"], [[0.97, 0.01, 0.01, 0.01], [0.48, 0.48, 0.02, 0.02]], extend=True
    )
    return project


def test_a_sure_case_is_confirmed_by_one_read(cells):
    assert (advice(cells, "sure").flagged, advice(cells, "sure").route.action) == (("red",), Action.CONFIRM)
    after = sign(cells, "bo", "sure", "red", look=True)
    assert (after.route.action, after.decision.labels, after.route.readers) == (Action.SETTLED, ("red",), ())


def test_a_doubtful_case_goes_to_the_best_reader_with_their_record(cells):
    route = advice(cells, "torn").route
    assert (route.action, route.readers) == (Action.DEFER, ("ana", "cy", "bo"))
    assert "ana found" in route.reason


def test_the_model_never_overrules_a_reader_and_nobody_is_asked_twice(cells):
    after = sign(cells, "bo", "sure", "blast")
    assert (after.route.action, sorted(after.route.readers)) == (Action.DEFER, ["ana", "cy"])
    sign(cells, "ana", "sure", outcome=Outcome.UNSURE)
    assert sign(cells, "cy", "sure", outcome=Outcome.UNREADABLE).route.action is Action.ADJUDICATE
    assert [name for _, name in adjudicating.disputes(cells)] == ["sure"]
    adjudicating.set_reference(cells, find_case(cells, "sure"), Answer(("white",)))
    assert (advice(cells, "sure").route.action, advice(cells, "sure").decision.labels) == (
        Action.SETTLED,
        ("white",),
    )


def test_only_eligible_readers_are_named_even_ones_never_seen(cells):
    (table,) = worlds.table(cells, ["case", "reader"], [["torn", "BO"], ["torn", "newcomer"]])
    torn, omitted = advising.advise(cells, ["torn", "sure"], table)
    assert (sorted(torn.route.readers), omitted.route.readers) == (["bo", "newcomer"], ())
    assert len(profiling.profiles(cells)) == 3


def test_reading_works_with_no_model(make):
    project = make(CHEST)
    worlds.add_references(project, ["a"], [[0, 0, 0]])
    worlds.add_reads(project, "lead", ["b"], [[0, 1, 0]])
    assert advice(project, "b").flagged is None
    assert (advice(project, "b").route.action, advice(project, "b").decision.labels) == (
        Action.SETTLED,
        ("Nodule",),
    )
    sign(project, "lead", "a", look=True)
    assert stored(project, "SELECT aided FROM reads") == [(0,), (0,)]


def test_advice_once_shown_makes_the_read_aided_and_is_kept_with_it(cells):
    reading.open_case(cells.acting_as("ana"), find_case(cells, "torn"))
    sign(cells, "ana", "torn", "red")
    sign(cells, "bo", "torn", "red", look=True)
    sign(cells, "cy", "torn", "red")
    found = stored(
        cells, "SELECT aided, advice_shown_at > '', advice ->> 'case' FROM reads WHERE origin = 'signed'"
    )
    assert found == [(1, 1, None), (1, 1, "torn"), (0, None, None)]


def test_a_colleagues_answer_leaves_no_trace_before_signing(cells):
    cy, key = cells.acting_as("cy"), find_case(cells, "torn")

    def seen():
        view = reading.open_case(cy, key)
        status = next(
            entry.status for entry in queues.list_cases(cy, Query(Which.ALL)).entries if entry.key == key
        )
        return view.colleagues, view.advice.decision, view.advice.route.action, view.advice.scores, status

    before = seen()
    sign(cells, "bo", "torn", "blast")
    adjudicating.set_reference(cells, key, Answer(("blast",)))
    assert seen() == before
    sign(cells, "cy", "torn", "red")
    assert [(read.reader, read.answer.labels) for read in seen()[0]] == [("bo", ("blast",))]


def test_blind_first_keeps_both_answers_and_leaks_nothing_until_the_first(cells, worker):
    opening.set_options(cells, blind_first=True)
    worlds.add_images(cells, [f"c{number:04}" for number in range(380, 400)])
    ana, key = cells.acting_as("ana"), find_case(cells, "torn")
    queue = list(queues.list_cases(ana).entries)
    assert {entry.status for entry in queue} == {Status.BLIND}
    assert [entry.name for entry in queue] == sorted(entry.name for entry in queue)
    assert reading.open_case(ana, key).advice is None
    with pytest.raises(HdmError, match="own answer"):
        list(guiding.guide_reader(ana, worker, key, ["red"]))
    sign(cells, "ana", "torn", "red", look=True)
    sign(cells, "ana", "torn", "white", look=True)
    first, second = stored(
        cells, "SELECT id, aided, supersedes FROM reads WHERE origin = 'signed' ORDER BY key"
    )
    assert (first[1:], second[1:]) == ((0, ""), (1, first[0]))


def test_a_person_alone_acknowledges_a_likely_critical_finding(make):
    project = make(CHEST)
    worlds.calibrated(project, errors={"lead": 0.02})
    worlds.add_scores(project, ["ptx"], [[0.02, 0.02, 0.999]], extend=True)
    view = reading.open_case(project, find_case(project, "ptx"))
    assert signing.to_acknowledge(project, view, Answer()) == ["Pneumothorax"]
    assert "second look" in signing.sign(project, view.key, Answer(), view.advice).route.reason
    after = signing.sign(project, view.key, Answer(), view.advice, acknowledged=True)
    assert (after.route.action, after.decision.labels) == (Action.SETTLED, ())
    assert "second look" not in after.route.reason


@pytest.mark.parametrize("task", [CHEST, CELLS], ids=["multi", "single"])
@pytest.mark.parametrize("seed", range(3))
def test_profiles_updated_read_by_read_agree_with_a_rebuild(make, task, seed):
    project, rng = make(replace(task, audit=0.3)), np.random.default_rng(seed)
    made = worlds.calibrated(project, 130, 120)
    before = profiling.profiles(project)[0].counts
    for _ in range(40):
        row, labels = rng.integers(115, 130), made.labels(rng.integers(130))
        if rng.random() < 0.1:
            adjudicating.set_reference(
                project if project.shared else project.acting_as("ana"),
                find_case(project, made.names[row]),
                Answer(labels),
            )
        else:
            sign(project, rng.choice(["ana", "bo", "cy"]), made.names[row], *labels, look=rng.random() < 0.4)
    with project.reading() as tx:
        state = State(project, tx)
        assert np.allclose(state.counts, Ledger(state).counts(), atol=1e-6)
        assert not np.allclose(state.counts[0], before)


@pytest.mark.parametrize("labels", [(), ("red", "white"), ("green",)])
def test_a_malformed_answer_stores_nothing(cells, labels):
    with pytest.raises(HdmError):
        sign(cells, "ana", "sure", *labels)
    assert stored(cells, "SELECT count(*) FROM reads WHERE origin = 'signed'") == [(0,)]
