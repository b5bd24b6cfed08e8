from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace

from benchmarks import department as crowd
from hdm_desktop.domain.errors import Dropped
from hdm_desktop.domain.records import Answer
from hdm_desktop.models.worker import Worker
from hdm_desktop.workflow import (
    advising,
    keeping,
    modelling,
    overview,
    profiling,
    promise,
    queues,
    scoring,
    sharing,
    signing,
)
from hdm_desktop.workflow import team as staff
from hdm_desktop.workflow.importing_images import import_images
from tests import worlds
from tests.workflow.test_reading import stored


def queue(project):
    return [entry.key for entry in queues.list_cases(project).entries]


def test_a_claimed_case_is_nobody_elses_until_its_lease_runs_out_or_it_is_signed(team, monkeypatch):
    lead, ana, bo, made = team
    key = next(
        key
        for key in queue(bo)
        if next(advising.advise(lead, [made.names[key - 1]])).route.action == "confirm"
    )
    assert queues.claim(ana, key).granted
    assert (queues.claim(bo, key), key in queue(bo)) == (queues.Claim(False, "ana"), False)
    with monkeypatch.context() as brief:
        brief.setattr(queues, "LEASE_SECONDS", -1)
        queues.claim(ana, key)
    assert key in queue(bo)
    assert (queues.claim(bo, key).granted, queues.claim(ana, key).holder) == (True, "bo")
    assert (
        signing.sign(bo, key, Answer(worlds.advice(lead, made.names[key - 1]).flagged[:1])).route.action
        == "settled"
    )
    assert queues.claim(ana, key) == queues.Claim(False)


def test_a_commit_whose_answer_is_lost_stores_the_read_once(team, monkeypatch):
    lead, ana, _, _ = team
    real, losses = ana.database.adding, [Dropped("lost")]

    @contextmanager
    def unlucky():
        with real() as tx:
            yield tx
        if losses:
            raise losses.pop()

    monkeypatch.setattr(ana.database, "adding", unlucky)
    signing.sign(ana, queue(ana)[0], Answer(("red",)))
    assert (losses, stored(lead, "SELECT count(*) FROM reads WHERE origin = 'signed'")) == ([], [(1,)])
    assert (profiling.profiles(lead)[0].reads, keeping.check(lead).faults) == (101, [])


def test_signing_does_not_wait_for_a_leads_long_change(team):
    lead, ana, _, _ = team
    key = queue(ana)[0]
    with lead.writing():
        assert signing.sign(ana, key, Answer(("red",))).decision
        beat = sharing.pulse(ana)
    assert profiling.profiles(lead)[0].reads == 100
    assert sharing.pulse(ana) != beat
    assert (profiling.profiles(lead)[0].reads, keeping.check(lead).faults) == (101, [])


def test_a_passed_case_finds_its_next_reader_and_the_promise_reaches_readers_through_a_lead(team):
    lead, ana, _, _ = team
    staff.pass_on(ana, key := queue(ana)[0])
    assert (key in queue(ana), stored(lead, f'SELECT reader FROM routes WHERE "case" = {key}')) == (
        False,
        [(None,)],
    )
    sharing.tend(lead)
    assert stored(lead, f'SELECT reader FROM routes WHERE "case" = {key}') != [(None,)]
    assert overview.overview(lead).unassigned == 0
    assert "calibration cases" in promise.promise(ana).sentence == promise.promise(lead).sentence


def test_readers_alone_turn_agreeing_audit_reads_into_references(make, department):
    local = make(replace(worlds.CELLS, audit=0.2))
    made = worlds.world(local.task, 60)
    worlds.add_scores(local, made.names, made.scores)
    worlds.add_images(local, made.names)
    staff.add_readers(local, ["ana", "bo"])
    lead = department.move(local)
    needed = promise.promise(lead).needed
    for reader in (department.admit(lead, name) for name in ("ana", "bo")):
        for key in queue(reader)[:8]:
            signing.sign(reader, key, Answer(made.labels(key - 1)))
    sharing.tend(lead)
    assert stored(lead, "SELECT origin, count(*) FROM reference_answers GROUP BY origin") == [("audit", 8)]
    assert (promise.promise(reader).needed < needed, keeping.check(lead).faults) == (True, [])


def test_two_computers_share_one_backlog(make, department, worker, tiny_encoder, tmp_path):
    local = make(worlds.CHEST)
    import_images(local, [worlds.png(tmp_path / "in" / f"{seed}.png", seed) for seed in range(150)])
    modelling.choose_model(local, str(tiny_encoder))
    first = department.move(local)
    with closing(Worker()) as other, ThreadPoolExecutor() as pool:
        pairs = [first, department.open(first.folder, "owner")], [worker, other]
        scored = [result.scored for result in pool.map(scoring.score, *pairs)]
    assert (sum(scored), min(scored) > 0, modelling.models(first).scored) == (150, True, 150)


def test_readers_in_several_processes_lose_and_repeat_nothing_across_a_crash_of_the_server():
    found = crowd.run(cases=400, readers=4, seconds=5, think=0)
    assert found["acknowledged"] > found["acknowledged before the restart"] > 0
    assert [found[name] for name in ("lost", "duplicated", "held by two at once", "faults")] == [0, 0, 0, 0]
