"""SIGKILL at random moments of signing, importing, merging and backing up, and what is left."""

import argparse
import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import closing
from itertools import count
from pathlib import Path

from hdm_desktop.domain.records import Answer
from hdm_desktop.domain.task import Kind, Task
from hdm_desktop.exchange.sheets import write_sheet
from hdm_desktop.store import backups
from hdm_desktop.workflow import importing_tables, keeping, merging, opening, signing
from hdm_desktop.workflow.project import Project

TASK = Task("Kills", Kind.SINGLE, ("a", "b", "c"))
CASES, BATCH = 200, 20
ACTIVITIES = ("signing", "importing", "merging", "backing up")


def _import(project: Project, note: str, size: int) -> None:
    rng, table = random.Random(note), project.folder / "table.csv"
    rows = [
        [f"c{case}", f"r{rng.randrange(4)}", rng.choice(TASK.labels), note]
        for case in rng.sample(range(CASES), size)
    ]
    write_sheet(table, [["case", "reader", "label", "note"], *rows], ",")
    importing_tables.import_reads(project, [table])


def _work(root: Path, activity: str, round_: int, pipe: int) -> None:
    """Do one thing over and over. Each batch of reads has a note of its own, which is acknowledged when done."""
    project, laptop, rng = (
        opening.open_project(root / "home"),
        opening.open_project(root / "laptop"),
        random.Random(round_),
    )
    os.write(pipe, b"ready\n")
    for number in count():
        note = f"{BATCH if activity in ('importing', 'merging') else 1} {round_}-{number}"
        if activity == "importing":
            _import(project, note, BATCH)
        elif activity == "merging":
            _import(laptop, note, BATCH)
            merging.merge(project, laptop.folder)
        else:
            answer = Answer((rng.choice(TASK.labels),), note=note)
            signing.sign(project.acting_as(f"r{rng.randrange(4)}"), 1 + rng.randrange(CASES), answer)
        os.write(pipe, f"{note}\n".encode())
        if activity == "backing up":
            keeping.back_up(project)


def _kill_one(root: Path, activity: str, round_: int, delay: float) -> list[str]:
    reading, writing = os.pipe()
    if not (victim := os.fork()):
        try:
            _work(root, activity, round_, writing)
        except BaseException:
            traceback.print_exc()
        os._exit(1)
    os.close(writing)
    with os.fdopen(reading) as lines:
        lines.readline()
        time.sleep(delay)
        os.kill(victim, signal.SIGKILL)
        if not os.WIFSIGNALED(os.waitpid(victim, 0)[1]):
            raise RuntimeError(f"{activity} failed before it was killed")
        return lines.read().splitlines()


def run(kills: int) -> dict[str, int]:
    rng, acknowledged, found = random.Random(0), set(), Counter(lost=0, partial=0, unsound=0)
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        with closing(opening.create(root / "home", TASK)) as project:
            _import(project, f"{CASES} first", CASES)
        shutil.copytree(root / "home", root / "laptop")
        for round_ in range(kills):
            acknowledged.update(_kill_one(root, ACTIVITIES[round_ % 4], round_, rng.uniform(0, 0.7)))
            store = root / "home" / "store.sqlite"
            with (
                closing(opening.open_project(root / "home")) as project,
                closing(sqlite3.connect(store)) as raw,
            ):
                sizes = dict(raw.execute("SELECT note, count(*) FROM reads GROUP BY note"))
                found["unsound"] += bool(
                    keeping.check(project).faults or any(map(backups.damage, backups.listed(store)[:1]))
                )
            found["lost"] = len(acknowledged - sizes.keys())
            found["partial"] = sum(size != int(note.split()[0]) for note, size in sizes.items())
    return {"kills": kills, "acknowledged": sum(int(note.split()[0]) for note in acknowledged), **found}


def in_a_fresh_process(kills: int) -> dict[str, int]:
    """Forking is safe only in a process that has no threads."""
    command = [sys.executable, "-m", "benchmarks.kills", "--kills", str(kills)]
    return json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[1]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    print(json.dumps(run(parser.parse_args().kills)))
