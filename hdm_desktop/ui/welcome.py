"""The first screen, and the recent projects that it lists."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from hdm_desktop.ui import preferences, theme
from hdm_desktop.ui import widgets as w


class Welcome(QWidget):
    def __init__(self, do: Callable[[str], None], open_path: Callable[[Path], None]) -> None:
        super().__init__()
        logo = w.text()
        logo.setPixmap(theme.icon("hdm").pixmap(64, 64))
        ways = (
            ("Read a folder", "Open images or a CD and start at once.", "Open images", "open_images"),
            ("Lead a team", "Your own labels, readers and old reads.", "New project", "new_project"),
            ("Look around", "Synthetic chests, a simulated team, real models.", "Open the demo", "demo"),
        )
        self.buttons = {
            name: w.button(verb, partial(do, name), "primary" * (name == "open_images"))
            for *_, verb, name in ways
        }
        cards = [
            (w.card(title, w.text(about, "muted"), w.STRETCH, self.buttons[name]), 1)
            for title, about, _, name in ways
        ]
        recent = [
            w.row(w.button(path, partial(open_path, Path(path)), "flat"), w.STRETCH)
            for path in preferences.texts("recent")
        ]
        body = w.frame(
            w.column(
                w.row(logo, (w.text("HDM Desktop", "hero"), 1), spacing=16),
                w.text(
                    "Read medical images with a local model beside you. Nothing leaves this computer unasked.",
                    "lead",
                ),
                w.row(*cards, spacing=16),
                w.row(
                    w.button("Open a project\N{HORIZONTAL ELLIPSIS}", partial(do, "open_project")), w.STRETCH
                ),
                w.column(w.text("RECENT" * bool(recent), "section"), *recent, spacing=2),
                spacing=20,
            )
        )
        body.setFixedWidth(780)
        self.setLayout(w.column(w.STRETCH, w.row(w.STRETCH, body, w.STRETCH), w.STRETCH))
