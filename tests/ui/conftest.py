import gc
import threading
import time

import pytest
from PySide6.QtCore import Qt

from hdm_desktop.ui import theme
from hdm_desktop.ui.window import Window


class User:
    """Drives a window, and waits for it as a person would."""

    def __init__(self, qtbot):
        self.qtbot, self.window = qtbot, Window()
        qtbot.addWidget(self.window)
        self.window.resize(1366, 740)
        with qtbot.waitActive(self.window):
            self.window.show()

    @property
    def page(self):
        return self.window.workspace.page

    def wait(self):
        window = self.window
        self.qtbot.wait(10)
        self.qtbot.waitUntil(
            lambda: window.jobs.idle and (not window.workspace or window.session.jobs.idle), timeout=120_000
        )

    def look(self):
        """Take the moment that a person needs before they act on what has just appeared."""
        self.wait()
        self.qtbot.wait(800)

    def open(self, project):
        self.window.open_project(project.folder)
        self.wait()
        return self.page

    def go(self, kind):
        self.window.go(kind)
        self.wait()
        return self.page

    def click(self, widget):
        assert widget.isVisible()
        assert widget.isEnabled()
        widget.click()
        self.wait()

    def press(self, *keys):
        for key in keys:
            self.qtbot.keyClick(self.window.focusWidget() or self.window, getattr(Qt.Key, f"Key_{key}"))
            self.wait()

    def choose(self, box, text):
        box.setCurrentIndex(box.findText(text))
        assert box.currentText() == text
        box.activated.emit(box.currentIndex())
        self.wait()


@pytest.fixture
def clock(monkeypatch):
    """Time stands still, however slow the machine, until this is called with some seconds."""
    now = [time.monotonic()]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    def pass_by(seconds):
        now[0] += seconds

    return pass_by


@pytest.fixture
def user(qtbot, qapp):
    theme.apply(qapp)
    before = set(threading.enumerate())
    gc.disable()  # as in the program, Qt objects must not be collected on a job's thread
    made = User(qtbot)
    yield made
    made.window.close()
    gc.collect()
    gc.enable()
    assert set(threading.enumerate()) <= before, "closing the window ends its threads"
