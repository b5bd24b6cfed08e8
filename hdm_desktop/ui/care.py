"""Looking after a project from the window: backups, merging, work packages, renaming and erasing."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox

from hdm_desktop.domain.damage import Damaged
from hdm_desktop.domain.words import count
from hdm_desktop.ui import widgets as w
from hdm_desktop.workflow import checking, keeping, merging, opening
from hdm_desktop.workflow.project import Project

if TYPE_CHECKING:
    from hdm_desktop.ui.window import Window


def back_up(window: "Window") -> None:
    session = window.session
    session.perform(
        "Backing up",
        lambda p, _: keeping.back_up(p),
        lambda path: session.said.emit(f"Backed up to {path}.", []),
    )


def restore(window: "Window") -> None:
    """It needs no open project, since a damaged one does not open."""
    start = keeping.backup_folder(window.session.project.folder) if window.workspace else Path.home()
    if name := QFileDialog.getOpenFileName(
        window, "A backup, in a project's backups folder", str(start), "Backups (*.sqlite)"
    )[0]:
        backup = Path(name)
        folder = backup.parent.parent
        if backup.parent != keeping.backup_folder(folder):
            if not (chosen := QFileDialog.getExistingDirectory(window, "The folder to restore it into")):
                return
            folder = Path(chosen)
        window.restore(folder, backup)


def offer_restoring(window: "Window", damage: Damaged) -> None:
    words = (
        f"{damage.problem}\n\nRestoring brings back all that can still be read, completed from the newest backup. "
        "The damaged file is kept."
    )
    box = w.message_box(window, "Restore the project", words)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.addButton("Restore", QMessageBox.ButtonRole.AcceptRole).clicked.connect(
        lambda: window.restore(damage.folder)
    )
    box.open()


def check(window: "Window") -> None:
    session = window.session

    def done(found: checking.Checked) -> None:
        if found.damage:
            offer_restoring(window, found.damage)
        else:
            session.said.emit(str(found), found.notes)

    session.perform("Checking", lambda project, progress: keeping.check(project, True, progress), done)


def merge(window: "Window") -> None:
    session = window.session

    def done(merged: merging.Merged) -> None:
        session.said.emit(str(merged), merged.notes)
        session.keep_up()

    if folder := QFileDialog.getExistingDirectory(window, "A work package, or another copy of this project"):
        session.perform("Merging", lambda project, _: merging.merge(project, Path(folder)), done)


def rename_label(window: "Window") -> None:
    project = window.session.project
    old, chosen = QInputDialog.getItem(window, "Rename a label", "Label", project.task.labels, editable=False)
    if chosen and (new := QInputDialog.getText(window, "Rename a label", "New name", text=old)[0].strip()):
        window.reopen(lambda: opening.rename_label(project, old, new))


def erase(window: "Window") -> None:
    session = window.session

    def ask(keys: list[int]) -> None:
        words = f"Erase {count(len(keys), 'case')} with every read, here and in all backups? This cannot be undone."
        box, project = w.message_box(window, "Erase a patient", words), session.project
        box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))

        def erase_and_reopen() -> Project:
            keeping.erase(project, keys)
            return opening.open_project(project.folder, project.actor)

        box.addButton("Erase", QMessageBox.ButtonRole.DestructiveRole).clicked.connect(
            lambda: window.reopen(erase_and_reopen)
        )
        box.open()

    if patient := QInputDialog.getText(
        window, "Erase a patient", "The patient's id, or the name of one of their cases"
    )[0]:
        session.fetch("erase", lambda project: keeping.cases_of(project, patient), ask)
