"""Every command, declared once. The menus and the shortcut sheet are made from this table."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFileDialog

from hdm_desktop import __version__, places
from hdm_desktop.ui import care, server, transfers
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.command import Command, Needs, Where
from hdm_desktop.ui.export_dialog import ExportDialog
from hdm_desktop.ui.keys_dialog import KeysDialog
from hdm_desktop.ui.pacs_dialog import PacsDialog
from hdm_desktop.ui.page import Page
from hdm_desktop.ui.reading import commands as reading_commands
from hdm_desktop.ui.reading.page import ReadingPage
from hdm_desktop.ui.task_dialog import TaskDialog
from hdm_desktop.ui.workspace import FOR_READERS, PAGES
from hdm_desktop.workflow import opening

if TYPE_CHECKING:
    from hdm_desktop.ui.window import Window

ABOUT = f"HDM Desktop {__version__}\n\nResearch software, not a medical device. A person always decides."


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
    return _lead(
        f"import_{what}",
        "File",
        f"Import {what}...",
        lambda win: transfers.ask_import_table(win, win.session, what),
    )


def _option(name: str, title: str, where: Where) -> Command:
    def run(window: "Window") -> None:
        on = window.commands[name].isChecked()
        window.session.save(lambda project: opening.set_options(project, **{name: on}))

    return Command(name, "Project", title, run, checkable=True, where=where)


def _keys(window: "Window") -> None:
    dialog = KeysDialog(window, COMMANDS, window.session.project.task.labels if window.workspace else ())
    dialog.finished.connect(window.bind_keys)
    dialog.open()


def _page(number: int, kind: type[Page], title: str) -> Command:
    return Command(
        f"page_{number}",
        "",
        f"Go to {title}",
        lambda win: win.go(kind),
        default_keys=(f"Ctrl+{number}",),
        where=Where.ANY if kind in FOR_READERS else Where.LED,
    )


def _pacs(window: "Window") -> None:
    def search() -> None:
        PacsDialog(window, window.session, lambda keys: window.go(ReadingPage).open_first_of(keys)).open()

    window.in_a_project(search)


_lead = partial(Command, where=Where.LED)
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
    _lead(
        "import_images",
        "File",
        "Import a folder of images...",
        lambda win: transfers.ask_import_images(win, win.session),
        new_group=True,
    ),
    _lead(
        "import_files",
        "File",
        "Import image files or a ZIP...",
        lambda win: transfers.ask_import_files(win, win.session),
    ),
    _lead("pacs", "File", "Search a PACS...", _pacs, Needs.NOTHING, ("Ctrl+Shift+F",)),
    *map(_import, ("references", "reads", "scores")),
    _lead(
        "export",
        "File",
        "Export...",
        lambda win: ExportDialog(win, win.session).open(),
        default_keys=("Ctrl+E",),
        new_group=True,
    ),
    Command("quit", "File", "Quit", lambda win: win.close(), Needs.NOTHING, ("Ctrl+Q",), new_group=True),
    _lead("task", "Project", "Labels and methods...", _edit_task),
    _lead("rename_label", "Project", "Rename a label...", care.rename_label),
    _option("blind_first", "Blind first: answer before seeing advice", Where.LED),
    _option("switching", "Allow switching readers", Where.LOCAL),
    Command("move", "Project", "Move to a server...", server.move, new_group=True, where=Where.LOCAL),
    Command(
        "login",
        "Project",
        "Sign in as someone else...",
        lambda win: server.sign_in(win, win.session.project.folder),
        where=Where.SHARED,
    ),
    _lead("merge", "Project", "Merge a work package...", care.merge),
    _lead("backup", "Project", "Back up now", care.back_up, new_group=True),
    Command("restore", "Project", "Restore a backup...", care.restore, Needs.NOTHING),
    _lead("check", "Project", "Check the store and the images", care.check),
    _lead("erase", "Project", "Erase a patient...", care.erase, new_group=True),
    *reading_commands.COMMANDS,
    *(_page(number, *page) for number, page in enumerate(PAGES.items(), start=1)),
    Command("guide", "Help", "Your first read", lambda win: win.go(ReadingPage).panel.guide.show()),
    Command("keys", "Help", "Keys...", _keys, Needs.NOTHING, ("F1",)),
    Command("about", "Help", "About", lambda win: w.message_box(win, "About", ABOUT).open(), Needs.NOTHING),
)
