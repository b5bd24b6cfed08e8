"""Time every command and every action of the window, on a tiny and a large simulated project.

It needs a display (Xvfb will do), the benchmark extra, PostgreSQL, Orthanc and DCMTK.
"""

import argparse
import compileall
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.report import table
from benchmarks.timing.commands import Commands, Row, timed
from benchmarks.window import LAUNCH

PARTS = ("asking", "window", "changing", "with_servers", "with_models")
TINY = 200, 100


def window(commands: Commands) -> Iterator[Row]:
    yield "Launch to the first case", timed([sys.executable, "-c", LAUNCH, commands.home], 3), "", None
    found = subprocess.check_output([sys.executable, "-m", "benchmarks.timing.actions", commands.home])
    yield from ((name, seconds, "", None) for name, seconds in json.loads(found).items())


def measure(chosen: argparse.Namespace, work: Path, cases: int, images: int) -> dict[str, Row]:
    work.mkdir()
    commands, found = Commands([chosen.program], work, cases, images), {}
    for part in (
        "filling",
        *(part for part in chosen.only if part != "with_models" or (cases, images) == TINY),
    ):
        for row in window(commands) if part == "window" else getattr(commands, part)():
            print(cases, *row, file=sys.stderr)
            found[row[0]] = row
    return found


def cell(row: Row | None) -> str:
    return "" if row is None else f"{row[1]:.0f}" if row[1] >= 100 else f"{row[1]:.{2 + (row[1] >= 1)}g}"


def baseline(*rows: Row | None) -> str:
    """Its seconds, and their ratio to ours: above 1, we are faster."""
    found = [row for row in rows if row and row[3]]
    return f"{found[0][2]}: " + "; ".join(f"{r[3]:.2g} ({r[3] / r[1]:.2f})" for r in found) if found else ""


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument(
        "--images", type=int, default=5000, help="how many of the large project's cases have one"
    )
    parser.add_argument(
        "--program", default=Path(sys.executable).with_name("hdm"), help="such as the bundle's hdm"
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--keep", type=Path, help="build the projects in this folder, and leave them")
    chosen = parser.parse_args()
    compileall.compile_dir(Path(__file__).parents[2] / "hdm_desktop", quiet=1)  # as any install does
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(XDG_CONFIG_HOME=scratch, XDG_DATA_HOME=scratch)
        os.environ["LOGNAME"] = "r1"  # a reader on the simulated team
        sizes = {"tiny": TINY, "large": (chosen.cases, chosen.images)}
        tiny, large = (
            measure(chosen, (chosen.keep or Path(scratch)) / name, *size) for name, size in sizes.items()
        )
    rows = [
        [name, cell(row), cell(large.get(name)), baseline(row, large.get(name))] for name, row in tiny.items()
    ]
    table(
        "Seconds",
        ["", f"{TINY[0]} cases", f"{chosen.cases:,} cases", "Baseline: seconds (ratio to ours)"],
        rows,
    )
