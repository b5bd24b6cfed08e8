"""Starting the window."""

import gc
import signal
import sys
from collections.abc import Callable

from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from hdm_desktop.ui import theme
from hdm_desktop.ui.window import Window

SWITCH_SECONDS = 0.0002
PLUGINS_MS = 1500  # after the first case is on screen


def prepare() -> QApplication:
    # Painting calls back into Python many times, and each call waits this long for a busy job to let go.
    sys.setswitchinterval(SWITCH_SECONDS)
    app = QApplication(["hdm"])
    app.setApplicationName("HDM Desktop")
    theme.apply(app)
    # Python would otherwise collect on any thread, and Qt objects must die on this one. What exists by now
    # lives for good, and leaving it out keeps each collection short.
    gc.freeze()
    gc.set_threshold(50_000)
    app.setProperty("collector", GarbageCollector())
    return app


def run(start: Callable[[Window], None]) -> None:
    """Show the window at once, then do `start` in it, until it is closed."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    app, window = prepare(), Window()
    sys.excepthook = lambda _kind, error, _trace: window.notice.fail(error)
    window.show()
    QTimer.singleShot(0, lambda: start(window))
    QTimer.singleShot(PLUGINS_MS, window.name_broken_plugins)
    app.exec()
