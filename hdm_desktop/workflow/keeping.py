"""Keeping a project safe: backups by hand and by the hour. Checking and restoring are offered here too."""

from pathlib import Path

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.store import backups
from hdm_desktop.workflow import backing_up, sharing
from hdm_desktop.workflow.checking import check as check
from hdm_desktop.workflow.project import STORE_FILE, Project
from hdm_desktop.workflow.restoring import restore as restore

HOUR = 3600


def back_up(project: Project, to: Path | None = None) -> Path:
    if to and to.exists():
        raise HdmError(f"{to} exists already.")
    return backing_up.make(project, "by-hand", to)


def look_after(project: Project) -> None:
    """An hourly backup, while the project is being changed. On a server, whose keepers back it up, a lead's chores."""
    if project.shared:
        sharing.tend(project)
        return
    store = project.folder / STORE_FILE
    # One made before a change lacks that change.
    latest = next((backup for backup in backups.catalogue(store) if not backup.precedes_a_change), None)
    if backing_up.worth_keeping(project) and not (latest and 0 <= backups.age(latest.path) < HOUR):
        backups.make(store, "hourly")


def backup_folder(folder: Path) -> Path:
    return folder / backups.FOLDER
