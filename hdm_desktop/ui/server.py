"""Moving a project to a server, and signing in there."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QLineEdit

from hdm_desktop.ui.form_dialog import FormDialog, secret
from hdm_desktop.workflow import opening, pointing, sharing
from hdm_desktop.workflow.project import login

if TYPE_CHECKING:
    from hdm_desktop.ui.window import Window

MOVE = (
    "The store goes into an empty PostgreSQL database, and you become its first lead. Colleagues then open this "
    "folder, or a copy of it. The images stay where they are."
)


def move(window: "Window") -> None:
    project, url, password = (
        window.session.project,
        QLineEdit(placeholderText="postgresql://ROLE@HOST/DATABASE"),
        secret(),
    )

    def work(typed: str, word: str) -> str:
        moved = sharing.move(project, typed, word)
        return " ".join([str(moved), *moved.notes])

    fields = {"Address": url, "Password": password}
    dialog = FormDialog(
        window,
        window.jobs,
        ("Move to a server", MOVE, "Move"),
        fields,
        lambda: partial(work, url.text(), password.text()),
    )
    _open_after(dialog, window, project.folder)


def sign_in(window: "Window", folder: Path) -> None:
    role, password = QLineEdit(login()), secret()

    def work(typed: str, word: str) -> str:
        note = pointing.sign_in(folder, typed, word)
        opening.open_project(folder).close()  # so that a role that is not on the team is told here
        return note

    def prepare() -> Callable[[], str]:
        return partial(work, role.text().strip(), password.text())

    about = f"This project is in the database {pointing.read(folder).server}. The system keyring keeps your password."
    dialog = FormDialog(
        window, window.jobs, ("Sign in", about, "Sign in"), {"Role": role, "Password": password}, prepare
    )
    role.selectAll()
    _open_after(dialog, window, folder)


def _open_after(dialog: FormDialog, window: "Window", folder: Path) -> None:
    dialog.accepted.connect(lambda: window.open_project(folder, dialog.message))
    dialog.open()
