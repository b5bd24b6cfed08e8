"""Looking after a project from the window: backups, merging, work packages, renaming and erasing."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox

from hdm_desktop.domain.damage import Damaged
from hdm_desktop.domain.progress import Progress
from hdm_desktop.domain.words import count, listing
from hdm_desktop.ui import widgets as w
from hdm_desktop.workflow import changes, checking, erasing, keeping, merging, opening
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
    _confirm(window, "Restore the project", words, "Restore", lambda: window.restore(damage.folder))


def check(window: "Window") -> None:
    session = window.session

    def done(found: checking.Checked) -> None:
        if found.damage:
            offer_restoring(window, found.damage)
        else:
            session.said.emit(str(found), found.notes)

    session.perform("Checking", lambda project, progress: keeping.check(project, True, progress), done)


def merge(window: "Window") -> None:
    if folder := QFileDialog.getExistingDirectory(window, "A work package, or another copy of this project"):
        merge_from(window, Path(folder))


def merge_from(window: "Window", other: Path) -> None:
    """Conflicts are shown before they are made."""
    session = window.session

    def work(project: Project, _: Progress) -> tuple[merging.Merged, list[str]]:
        return changes.watching(project, lambda: merging.merge(project, other))

    def done(result: tuple[merging.Merged, list[str]]) -> None:
        merged, changed = result
        session.said.emit(str(merged), merged.notes + changed)
        session.keep_up()

    def ask(foreseen: merging.Merged) -> None:
        if not foreseen.conflicts:
            session.perform("Merging", work, done)
            return
        conflicts = f"{count(len(foreseen.conflicts), 'case')} ({listing(foreseen.conflicts)})"
        words = f"{foreseen}\n\nAnswers would conflict on {conflicts}. Both are kept, and go to adjudication."
        _confirm(window, "Merge", words, "Merge", lambda: session.perform("Merging", work, done))

    session.perform("Comparing", lambda project, _: merging.merge(project, other, preview=True), ask)


def rename_label(window: "Window") -> None:
    def choose(retired: dict[str, list[str]]) -> None:
        names = {f"{label} (retired)": label for label, successors in retired.items() if successors}
        names |= {label: label for label in window.session.project.task.labels}
        question = "The label that is to get another name"
        shown, chosen = QInputDialog.getItem(window, "Rename", question, list(names), editable=False)
        if not chosen:
            return
        old = names[shown]
        if old in retired:
            _continue_retired(window, old, retired[old])
            return
        new, chosen = QInputDialog.getText(window, "Rename", "Its new name", text=old)
        if chosen and new.strip() not in ("", old):
            _rename(window, old, new.strip())

    window.session.fetch("retired labels", opening.retired_labels, choose)


def _continue_retired(window: "Window", old: str, successors: list[str]) -> None:
    new, chosen = successors[0], True
    if len(successors) > 1:
        question = "The label that took its place"
        new, chosen = QInputDialog.getItem(window, "Rename", question, successors, editable=False)
    if chosen:
        words = f'Is "{new}" only a new name for "{old}"? It will get all its reads.'
        _confirm(window, "Rename", words, "Rename", lambda: _rename(window, old, new))


def _rename(window: "Window", old: str, new: str) -> None:
    project = window.session.project

    def rename_and_reopen() -> Project:
        reopened = opening.rename_label(project, old, new)
        reopened.notices.append(f'"{old}" is now "{new}", and keeps its reads.')
        return reopened

    window.reopen(rename_and_reopen)


def erase(window: "Window") -> None:
    question = "The patient's id, or the name of one of their cases"
    if typed := QInputDialog.getText(window, "Erase a patient", question)[0]:
        window.session.fetch(
            "erase", lambda project: erasing.candidates(project, typed), partial(_choose, window)
        )


def _choose(window: "Window", found: list[erasing.Erasure]) -> None:
    if not found:
        window.session.said.emit("This project has no such patient or case.", [])
    elif len(found) == 1:
        _ask_to_erase(window, found[0])
    else:
        people = {f"{each.whom} (case {each.names[0]})": each for each in found}
        question = "That could mean several people. Which one?"
        shown, chosen = QInputDialog.getItem(
            window, "Erase a patient", question, list(people), editable=False
        )
        if chosen:
            _ask_to_erase(window, people[shown])


def _ask_to_erase(window: "Window", erasure: erasing.Erasure) -> None:
    project = window.session.project

    def erase_and_reopen() -> Project:
        erasing.erase(project, erasure)
        reopened = opening.open_project(project.folder, project.actor)
        reopened.notices.append(f"Erased {count(len(erasure.keys), 'case')}.")
        return reopened

    words = f"Erase this for good? It cannot be undone.\n\n{erasure}"
    erase_now = partial(window.reopen, erase_and_reopen)
    _confirm(window, "Erase a patient", words, "Erase", erase_now, QMessageBox.ButtonRole.DestructiveRole)


def _confirm(
    window: "Window",
    title: str,
    words: str,
    verb: str,
    then: Callable[[], object],
    role: QMessageBox.ButtonRole = QMessageBox.ButtonRole.AcceptRole,
) -> None:
    """Enter cancels."""
    box = w.message_box(window, title, words)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.addButton(verb, role).clicked.connect(lambda: then())
    box.open()
