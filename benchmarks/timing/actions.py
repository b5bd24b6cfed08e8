"""Each action of the window, from the click until its work has ended and is painted. Run as: PROJECT"""

import json
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.window import pause, wait
from hdm_desktop.ui import app, workspace
from hdm_desktop.ui.jobs import Lane
from hdm_desktop.ui.pages.adjudication import AdjudicationPage
from hdm_desktop.ui.pages.readers import ReadersPage
from hdm_desktop.ui.reading.page import ReadingPage
from hdm_desktop.ui.window import Window

_WAITED_FOR = [lane for lane in Lane if lane not in (Lane.THUMBNAILS, Lane.AHEAD, Lane.MODEL)]


def measure(folder: Path) -> dict[str, float]:
    window, found = Window(), {}
    window.show()
    window.open_project(folder)
    wait(lambda: window.workspace)

    def act(
        name: str, action: Callable[[], object], repeats: int = 1, until: Callable[[], object] | None = None
    ) -> None:
        times = []
        for _ in range(repeats):
            pause(0.2)
            wait(lambda: window.session.jobs.idle)
            start = time.perf_counter()
            action()
            wait(until or (lambda: not window.session.jobs.busy(*_WAITED_FOR)))
            window.repaint()
            times.append(time.perf_counter() - start)
        found[name] = float(np.median(times))

    page = window.go(ReadingPage)
    cases = page.worklist
    act("Refresh my queue", cases.refresh, 5)
    act("List all cases", lambda: cases.filter.setCurrentText("All cases"))
    act("Sort by status", lambda: cases.order.setCurrentText("Status"))
    act("Sort by name", lambda: cases.order.setCurrentText("Name, A to Z"))
    act("Search", lambda: cases.search.setText("c0000"))
    page.open_case(cases.entries[0].key)
    act("Next case", window.commands["next"].trigger, 5)
    for name in ("invert", "rotate", "zoom_in", "next_preset"):
        act(f"View: {name.replace('_', ' ')}", window.commands[name].trigger, 5)
    act("Tick a label", window.commands["label_3"].trigger, 5)

    def sign() -> None:
        opened[:] = [page.key]
        window.commands["label_4"].trigger()
        page.signer._sign(page.view, page.panel.form.answer(), acknowledged=True)

    opened: list[int | None] = []
    act(
        "Sign, to the next case's image and advice",
        sign,
        7,
        lambda: not page.signer.saving and page.view and page.viewer.painted,
    )
    for kind, title in list(workspace.PAGES.items())[1:]:
        act(f"Open the {title} page", lambda kind=kind: window.go(kind))
    readers = window.go(ReadersPage)
    act("Another reader's profile", lambda: readers.table.selectRow(readers.table.currentRow() ^ 1), 3)
    disputes = window.go(AdjudicationPage)
    act("Open a dispute", lambda: disputes.list.setCurrentRow(disputes.list.currentRow() + 1), 3)
    window.close()
    return found | {"Peak memory (MB)": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10}


if __name__ == "__main__":
    application = app.prepare()
    print(json.dumps(measure(Path(sys.argv[1]))))
