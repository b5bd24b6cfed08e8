"""Every command, declared once. The menus and the shortcut sheet are made from this table."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFileDialog, QInputDialog

from hdm_desktop import __version__
from hdm_desktop.domain.records import Reader
from hdm_desktop.ui import transfers
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.reading.page import ReadingPage
from hdm_desktop.ui.task_dialog import TaskDialog
from hdm_desktop.workflow import opening, places, team

if TYPE_CHECKING:
    from hdm_desktop.ui.window import Window

ABOUT = f"HDM Desktop {__version__}\n\nResearch software, not a medical device. A person always decides."


class Needs(IntEnum):
    NOTHING = 0
    PROJECT = 1
    READING = 2


@dataclass(frozen=True)
class Command:
    """`option` names the project option that the command switches. A title's "..." becomes an ellipsis."""

    id: str
    menu: str
    title: str
    run: Callable[["Window"], object]
    needs: Needs = Needs.PROJECT
    keys: tuple[str, ...] = ()
    option: str = ""
    new_group: bool = False


def _new_project(window: "Window") -> None:
    dialog = TaskDialog(window)
    dialog.accepted.connect(
        lambda: window.create_project(Path(dialog.folder.text().strip()).expanduser(), dialog.task)
    )
    dialog.finished.connect(dialog.deleteLater)
    dialog.open()


def _edit_task(window: "Window") -> None:
    dialog = TaskDialog(window, window.session.project.task)
    dialog.accepted.connect(lambda: window.session.task_wanted.emit(dialog.task))
    dialog.finished.connect(dialog.deleteLater)
    dialog.open()


def _open(title: str, then: Callable[["Window", Path], None]) -> Callable[["Window"], None]:
    def run(window: "Window") -> None:
        if folder := QFileDialog.getExistingDirectory(window, title):
            then(window, Path(folder))

    return run


def _import(what: str) -> Command:
    return Command(
        f"import_{what}",
        "File",
        f"Import {what}...",
        lambda win: transfers.ask_import_table(win, win.session, what),
    )


def _export(what: str) -> Command:
    def run(window: "Window") -> None:
        transfers.ask_export(window, window.session, what)

    return Command(f"export_{what}", "File", f"Export {what}...", run, new_group=what == "decisions")


def _option(name: str, title: str) -> Command:
    def run(window: "Window") -> None:
        on = window.commands[name].isChecked()
        window.session.save(lambda project: opening.set_options(project, **{name: on}))

    return Command(name, "Project", title, run, option=name)


def _reading(
    id_: str, title: str, run: Callable[[ReadingPage], object], *keys: str, menu: str = "Case"
) -> Command:
    return Command(id_, menu, title, lambda win: run(win.go(ReadingPage)), Needs.READING, keys)


def _give_case(page: ReadingPage) -> None:
    key, nobody = page.key, "Whoever the program chooses"

    def ask(members: list[Reader]) -> None:
        names = [*(reader.name for reader in members), nobody]
        name, chosen = QInputDialog.getItem(page, "Give this case to", "Reader", names, editable=False)
        if chosen and key:
            page.session.save(lambda project: team.reassign(project, [key], None if name == nobody else name))

    page.session.fetch("members", team.members, ask)


def _shortcuts(window: "Window") -> None:
    lines = [
        f"{' or '.join(key.toString() for key in a.shortcuts())}\t{a.text()}"
        for a in window.commands.values()
        if a.shortcuts()
    ]
    w.message_box(window, "Keys", "\n".join(["1, 2, 3 ...\tTick the label beside that key", *lines])).open()


COMMANDS = (
    Command("new_project", "File", "New project...", _new_project, Needs.NOTHING, ("Ctrl+N",)),
    Command(
        "open_project",
        "File",
        "Open project...",
        _open("A project's folder", lambda win, p: win.open_project(p)),
        Needs.NOTHING,
        ("Ctrl+O",),
    ),
    Command(
        "open_images",
        "File",
        "Open images...",
        _open("A folder of images", lambda win, p: win.open_path(p)),
        Needs.NOTHING,
    ),
    Command("demo", "File", "Open the demo", lambda win: win.open_demo(places.demo_folder()), Needs.NOTHING),
    Command(
        "import_images",
        "File",
        "Import images...",
        lambda win: transfers.ask_import_images(win, win.session),
        new_group=True,
    ),
    *map(_import, ("references", "reads", "scores")),
    *map(_export, ("decisions", "reads", "references")),
    Command("quit", "File", "Quit", lambda win: win.close(), Needs.NOTHING, ("Ctrl+Q",), new_group=True),
    Command("task", "Project", "Labels and methods...", _edit_task),
    _option("blind_first", "Blind first: answer before seeing advice"),
    _option("switching", "Allow switching readers"),
    _reading("sign", "Sign and next", lambda page: page.enter(), "Return", "Enter"),
    _reading("next", "Next case", lambda page: page.step(1), "PgDown", "N"),
    _reading("previous", "Previous case", lambda page: page.step(-1), "PgUp", "B"),
    _reading("pass", "Pass on", ReadingPage.pass_on, "Ctrl+P"),
    _reading("give", "Give to a reader...", _give_case),
    _reading("search", "Search cases", lambda page: page.worklist.search.setFocus(), "Ctrl+F"),
    _reading("reset", "Reset the view", lambda page: page.viewer.canvas.reset(), "Home", menu="View"),
    _reading("zoom_in", "Zoom in", lambda page: page.viewer.canvas.box.zoom(1.25), "+", "=", menu="View"),
    _reading("zoom_out", "Zoom out", lambda page: page.viewer.canvas.box.zoom(0.8), "-", menu="View"),
    Command("keys", "Help", "Keys", _shortcuts, Needs.NOTHING, ("F1",)),
    Command("about", "Help", "About", lambda win: w.message_box(win, "About", ABOUT).open(), Needs.NOTHING),
)
