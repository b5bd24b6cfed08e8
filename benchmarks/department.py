"""Many processes reading against one PostgreSQL server, which crashes and restarts in the middle."""

import argparse
import multiprocessing
import os
import random
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from benchmarks.report import table
from benchmarks.simulated import build, picture_open_cases
from hdm_desktop.domain.records import Answer
from hdm_desktop.domain.worklist import Query
from hdm_desktop.workflow import keeping, opening, queues, reading, sharing, signing
from hdm_desktop.workflow.project import persistently
from tests.servers import Postgres


def _read(folder: Path, role: str, ready: Any, stop: Any, think: float, results: Any) -> None:
    """As the window does: list, claim, open, look, sign. Each read's note names it."""
    os.environ["PGUSER"], rng, done = role, random.Random(role), []
    with closing(opening.open_project(folder)) as project:
        reading.open_case(project, queues.list_cases(project, Query(most=1)).entries[0].key)
        ready.wait()
        while not stop.is_set():
            for entry in persistently(lambda: queues.list_cases(project, Query(most=30))).entries:
                if persistently(lambda key=entry.key: queues.claim(project, key)).granted:
                    claimed, note = time.time(), f"{role} {len(done)}"
                    view = persistently(lambda key=entry.key: reading.open_case(project, key))
                    time.sleep(rng.uniform(0, 2 * think))
                    likely = [
                        label
                        for label, p in (view.advice.scores if view.advice else {}).items()
                        if p > rng.random()
                    ]
                    start = time.time()
                    signing.store(project, view.key, Answer(tuple(likely), note=note), view.advice)
                    stored = time.time()
                    signing.count(project, view.key)
                    done.append((note, view.key, claimed, start, stored, time.time()))
                    break
    results.put(done)


def run(cases: int, readers: int, seconds: float, think: float) -> dict[str, float]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        Postgres(durable=True) as server,
        mock.patch.dict(os.environ),
    ):
        os.environ.update(PGPASSWORD=server.password, XDG_CONFIG_HOME=scratch, XDG_DATA_HOME=scratch)
        roles, context = [f"r{number}" for number in range(readers)], multiprocessing.get_context("spawn")
        local = build(Path(scratch, "project"), cases, 5 * readers)
        picture_open_cases(local, Path(scratch, "images"))
        start = time.time()
        sharing.move(local, server.add_database())
        moving = time.time() - start
        with closing(opening.open_project(local.folder)) as lead:
            for role in roles:
                server.add_role(role)
                sharing.set_login(lead, role, role)
            ready, stop, results = context.Barrier(readers + 1), context.Event(), context.Queue()
            crowd = [
                context.Process(target=_read, args=(lead.folder, r, ready, stop, think, results), daemon=True)
                for r in roles
            ]
            for process in crowd:
                process.start()
            ready.wait(300)
            time.sleep(seconds / 2)
            down = time.time()
            server.stop()
            time.sleep(1)
            server.start()
            up = time.time()
            time.sleep(seconds / 2)
            stop.set()
            done = [read for _ in crowd for read in results.get(timeout=120)]
            sharing.tend(lead)
            with lead.reading() as tx:
                kept = Counter(tx.exec_driver_sql("SELECT note FROM reads WHERE origin = 'signed'").scalars())
            faults = keeping.check(lead).faults
    spells = defaultdict(list)
    for _, key, claimed, start, *_ in done:
        spells[key].append((claimed, start))
    times = 1000 * np.array(
        [(stored - start, end - start) for *_, start, stored, end in done if end < down or start > up]
    )
    return {
        "acknowledged": len(done),
        "acknowledged before the restart": sum(end < down for *_, end in done),
        "lost": sum(note not in kept for note, *_ in done),
        "duplicated": kept.total() - len(done) + sum(note not in kept for note, *_ in done),
        "held by two at once": sum(
            b[0] < a[1] for each in spells.values() for a, b in pairwise(sorted(each))
        ),
        "faults": len(faults),
        **{
            f"{what}, {name} (ms)": round(np.percentile(column, at))
            for what, column in zip(("signing", "with the new profiles and route"), times.T, strict=True)
            for name, at in (("median", 50), ("95th percentile", 95), ("worst", 100))
        },
        "hdm move (s)": round(moving, 1),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--readers", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument(
        "--think", type=float, nargs="+", default=[5, 0], help="mean seconds spent looking at a case"
    )
    chosen = parser.parse_args()
    found = [run(chosen.cases, chosen.readers, chosen.seconds, think) for think in chosen.think]
    header = ["", *(f"{think:g} s a case" for think in chosen.think)]
    table(
        f"{chosen.readers} readers, {chosen.cases:,} cases",
        header,
        [[n, *(f[n] for f in found)] for n in found[0]],
    )
