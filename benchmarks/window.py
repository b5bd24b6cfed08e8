"""How long the window makes a reader wait. It needs a display; Xvfb will do."""

import compileall
import gc
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil
import pyqtgraph as pg
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from benchmarks.datasets import full_size
from benchmarks.report import arguments, seconds, table
from hdm_desktop.domain.records import Answer
from hdm_desktop.imaging import files
from hdm_desktop.imaging.picture import Window as Levels
from hdm_desktop.models.catalogue import DEMO_VLM
from hdm_desktop.ui import app, transfers
from hdm_desktop.ui.reading.canvas import Canvas
from hdm_desktop.ui.reading.page import ReadingPage
from hdm_desktop.ui.reading.stopwatch import MIN_SECONDS_IN_VIEW
from hdm_desktop.ui.window import Window
from hdm_desktop.workflow import (
    guiding,
    importing_images,
    importing_tables,
    modelling,
    opening,
    rendering,
    signing,
)

LAUNCH = """
import os, sys
from pathlib import Path
import hdm_desktop.cli.main
from hdm_desktop.ui.app import run
from PySide6.QtCore import QTimer
def start(window):
    window.open_path(Path(sys.argv[1]))
    timer = QTimer(window, interval=5)
    ready = lambda: window.workspace and window.workspace.page.viewer.ready
    timer.timeout.connect(lambda: ready() and (window.repaint(), os._exit(0)))
    timer.start()
run(start)
"""


def wait(until: Callable[[], object], limit: float = 600) -> None:
    loop, timer, end = QEventLoop(), QTimer(interval=1), time.monotonic() + limit
    timer.timeout.connect(lambda: loop.quit() if until() or time.monotonic() > end else None)
    timer.start()
    loop.exec()
    timer.stop()


def pause(length: float) -> None:
    QTimer.singleShot(round(1000 * length), (loop := QEventLoop()).quit)
    loop.exec()


def _frames(widget: pg.GraphicsView, change: Callable[[int], object]) -> float:
    widget.resize(1000, 700)
    widget.show()
    pause(0.3)
    steps = iter(range(10**6))
    return seconds(lambda: (change(next(steps)), widget.viewport().repaint()), 40)


def frames(data: Path, work: Path) -> None:
    (path,) = full_size(sorted((data / "nih" / "images").iterdir())[:1], work)
    canvas, peer, box = Canvas(), pg.GraphicsView(), pg.ViewBox(lockAspect=True, invertY=True)
    canvas.show_levels(levels := rendering.for_screen(files.describe(path), 0))
    peer.setCentralItem(box)
    box.addItem(item := pg.ImageItem(levels[0].stored, axisOrder="row-major", autoDownsample=True))
    theirs = _frames(peer, lambda step: item.setLevels((step, 4095 - step)))
    peer.close()
    found = {"Window/level": _frames(canvas, lambda step: canvas.change(voi=Levels(step, 4095 - step)))}
    found["Zoom, from fit to past 1:1"] = _frames(canvas, lambda step: canvas.zoom(1.045))
    canvas.zoom(0.52 / canvas.magnification)  # the most pixels that a frame ever takes
    found["Pan, at the worst zoom"] = _frames(
        canvas, lambda step: canvas.box.translateBy(x=9 if step % 2 else -7)
    )
    canvas.close()
    rows = [
        [name, f"{1000 * taken:.1f} ms", f"{1 / taken:.0f}"]
        for name, taken in (found | {"pyqtgraph's window/level": theirs}).items()
    ]
    table("A frame of a 3056 x 2544 16-bit image in a 1000 x 700 view", ["Action", "Time", "A second"], rows)
    print(f"\nWindow/level ratio: {theirs / found['Window/level']:.1f}.")


def _opened(folder: Path) -> tuple[Window, ReadingPage]:
    window = Window()
    window.show()
    window.open_project(folder)
    wait(lambda: window.workspace and window.session.jobs.idle)
    return window, window.go(ReadingPage)


def _nih(data: Path, folder: Path, images: list[Path]) -> Path:
    project = opening.create(folder, opening.find_task(str(data / "nih" / "task.toml")))
    importing_images.import_images(project, images)
    importing_tables.import_reads(project, [data / "nih" / "reads.csv"])
    project.close()
    return folder


def _watch_paints() -> list[tuple[int, float]]:
    """Which image and when, whenever a canvas made from now on has painted one."""
    painted, paint = [], Canvas.paintEvent

    def note(canvas: Canvas, event: object) -> None:
        paint(canvas, event)
        if canvas.levels:
            painted.append((id(canvas.levels[0]), time.perf_counter()))

    Canvas.paintEvent = note
    return painted


def signing_time(data: Path, work: Path) -> None:
    films, rows = sorted((data / "nih" / "images").iterdir()), []
    painted = _watch_paints()
    for name, images in (("512 px JPEG", films[:25]), ("Full-size DICOM", full_size(films[:25], work))):
        window, page = _opened(_nih(data, work / name, images))
        page.worklist.filter.setCurrentText("All cases")
        page.worklist.order.setCurrentText("Name, A to Z")
        wait(lambda page=page: page.worklist.entries)
        page.open_case(page.worklist.entries[0].key)
        times = []
        for _ in range(21):
            wait(lambda page=page: page.panel.sign.isEnabled() and page.session.jobs.idle)
            pause(MIN_SECONDS_IN_VIEW + 0.1)
            old, start = page.viewer.canvas.levels[0], time.perf_counter()
            page.panel.sign_answer()
            pause(0.5)
            times.append(
                1000 * (next(at for shown, at in painted if shown != id(old) and at > start) - start)
            )
        window.close()
        launch = seconds(
            lambda name=name: subprocess.run([sys.executable, "-c", LAUNCH, work / name], check=True), 3
        )
        rows.append([name, f"{np.median(times[1:]):.0f} ms", f"{max(times[1:]):.0f} ms", f"{launch:.2f} s"])
    table(
        "810 cases, 4,050 reads",
        ["Images", "Sign to next image", "Worst of 20", "Launch to first image"],
        rows,
    )


def stalls(data: Path, work: Path) -> None:
    project = opening.create(work / "stalls", opening.find_task(str(data / "nih" / "task.toml")))
    window, page = _opened(project.folder)
    session, beats, rows = window.session, [time.perf_counter()], []
    pulse = QTimer(interval=5)
    pulse.timeout.connect(lambda: beats.append(time.perf_counter()))
    pulse.start()

    def measure(name: str, start: Callable[[], object], limit: float = 25) -> None:
        beats[:] = [time.perf_counter()]
        start()
        wait(lambda: session.jobs.idle, limit)
        rows.append([name, f"{beats[-1] - beats[0]:.1f} s", f"{1000 * np.diff(beats).max(initial=0):.0f} ms"])

    measure("Importing 810 images", lambda: transfers.import_images(session, [data / "nih" / "images"]))
    measure(
        "Importing 4,050 reads",
        lambda: session.perform(
            "Importing", lambda p, _: importing_tables.import_reads(p, [data / "nih" / "reads.csv"])
        ),
    )
    modelling.choose_model(project, "dinov2-small")
    measure("Scoring", session.keep_up)
    session.jobs.cancel("upkeep")
    modelling.choose_model(project, DEMO_VLM, guidance=True)
    signing.sign(session.project, page.key, Answer())
    page.refresh()
    wait(lambda: session.jobs.idle)
    measure("Generating", page.panel.form.rows["Effusion"].toggle)
    kept = seconds(lambda: list(guiding.guide(project, session.worker, page.key, ["Effusion"])))
    window.close()
    project.close()
    table("The GUI thread's longest stall", ["While", "Watched for", "Longest stall"], rows)
    print(f"\nGuidance that was prepared is fetched in {1000 * kept:.0f} ms.")


def memory(data: Path, work: Path) -> None:
    project = opening.create(work / "memory", opening.find_task("blood"))
    importing_images.import_images(project, [data / "blood" / "images"])
    window, page = _opened(project.folder)
    rows = []
    for number in range(1, 1001):
        page.step(1)
        wait(lambda: page.view and page.viewer.ready)
        if number in (100, 500, 1000):
            gc.collect()
            rows.append([number, psutil.Process().memory_info().rss >> 20])
    window.close()
    project.close()
    table("Memory while going through cases", ["Cases", "MB"], rows)


if __name__ == "__main__":
    compileall.compile_dir(Path(app.__file__).parents[1], quiet=1)  # as any install does
    PARTS = {part.__name__: part for part in (frames, signing_time, stalls, memory)}
    chosen = arguments(__doc__, PARTS)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CONFIG_HOME"] = scratch
        application: QApplication = app.prepare()
        for part in chosen.only:
            PARTS[part](chosen.data, Path(scratch))
