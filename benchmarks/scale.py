"""A simulated project of 100,000 cases, 500,000 reads and 100 readers, and one a tenth of that size."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.report import seconds, table
from benchmarks.simulated import write_tables
from benchmarks.window import LAUNCH
from hdm_desktop.domain.records import Answer
from hdm_desktop.domain.worklist import Order, Query, Which
from hdm_desktop.workflow import opening, queues, reading, signing

# Visits every page, then prints the process's peak memory.
TOUR = """
import resource, sys
from pathlib import Path
from benchmarks.window import wait
from hdm_desktop.ui import app, window, workspace
application, shown = app.prepare(), window.Window()
shown.show()
shown.open_project(Path(sys.argv[1]))
wait(lambda: shown.workspace)
for page in workspace.PAGES:
    shown.go(page)
    wait(lambda: shown.session.jobs.idle)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10)
shown.close()
"""


def hdm(*arguments: object) -> float:
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "hdm_desktop", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL
    )
    return time.perf_counter() - start


def measure(folder: Path, cases: int) -> dict[str, float]:
    home, found = folder / f"project-{cases}", {}
    write_tables(folder, cases)
    hdm("new", home, "--task", "chest")
    for what in ("scores", "references", "reads"):
        found[f"hdm import {what} (s)"] = hdm("import", what, home, folder / f"{what}.csv")
    for command in (("calibrate",), ("advise", "--json"), ("readers",), ("check",), ("backup",)):
        found[f"hdm {' '.join(command)} (s)"] = hdm(command[0], home, *command[1:])
    found["hdm advise, one case (s)"] = hdm("advise", home, "c000001")
    with closing(opening.open_project(home, "r7")) as project:
        pages = {
            "my queue": Query(most=500),
            "all cases": Query(Which.ALL, most=500),
            "a search": Query(Which.ALL, search="123", most=500),
        }
        pages |= {
            "signed by me": Query(Which.SIGNED, most=500),
            "all, by status": Query(Which.ALL, Order.STATUS, most=500),
        }
        for name, query in pages.items():
            found[f"Worklist: {name} (ms)"] = 1000 * seconds(
                lambda query=query: queues.list_cases(project, query)
            )
        keys = [entry.key for entry in queues.list_cases(project).entries[-16:]]
        views = {key: reading.open_case(project, key) for key in keys}
        found["Opening a case (ms)"] = 1000 * seconds(lambda: reading.open_case(project, keys[0]))
        found["Signing (ms)"] = 1000 * seconds(
            lambda: signing.sign(project, key := keys.pop(), Answer(), views[key].advice), len(keys) - 1
        )
    if os.environ.get("DISPLAY"):
        found["Launch to first case (s)"] = seconds(
            lambda: subprocess.run([sys.executable, "-c", LAUNCH, home], check=True), 3
        )
        found["Window's peak memory, every page (MB)"] = float(
            subprocess.check_output([sys.executable, "-c", TOUR, home])
        )
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="build the projects in this folder, and leave them")
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CONFIG_HOME"] = scratch
        small, large = (
            measure(chosen.keep or Path(scratch), cases) for cases in (chosen.cases // 10, chosen.cases)
        )
    rows = [
        [name, f"{small[name]:.3g}", f"{large[name]:.4g}", f"{large[name] / small[name]:.1f}"]
        for name in large
    ]
    table("Size", ["", f"{chosen.cases // 10:,} cases", f"{chosen.cases:,} cases", "Growth"], rows)
