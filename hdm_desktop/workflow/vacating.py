"""Clearing a project's folder once its store is on a server. Readers will open that folder.

Every step can be repeated, so whatever a crash leaves undone is done when a lead next opens the project.
"""

from contextlib import closing, suppress
from pathlib import Path

from hdm_desktop import disk
from hdm_desktop.exchange import prompt_file
from hdm_desktop.store import backups, exchanging, moved, settings, sqlite_files
from hdm_desktop.store.local import LocalDatabase
from hdm_desktop.workflow import upkeep
from hdm_desktop.workflow.project import COPIES, SERVER_FILE, STORE_FILE, TASK_FILE, Project


def finish(project: Project) -> None:
    """For a lead who has opened the project on its server."""
    store = project.folder / STORE_FILE
    disk.make_private(project.private_store.parent)
    backups.make_private(project.private_store)
    if sqlite_files.is_blank(store):
        _put_away_copies(project.folder, project.private_store)
        sqlite_files.remove(store)
    elif _retire(project, store):
        vacate(project.folder, project.private_store)


def vacate(folder: Path, private_store: Path) -> None:
    """The old store goes last, since it is the sign that there is something left to do."""
    _open_up(folder)
    _put_away_copies(folder, private_store)
    (folder / prompt_file.NAME).unlink(missing_ok=True)
    for draft in disk.drafts_of(folder / SERVER_FILE):
        draft.unlink()
    sqlite_files.remove(folder / STORE_FILE)
    disk.sync_folder(folder)


def _retire(project: Project, store: Path) -> bool:
    """Whether this is the store that was moved. If so, the server now has all of its reads."""
    was_moved = any(backup.why == "before-move" for backup in backups.catalogue(store))
    with closing(LocalDatabase(store)) as old, old.writing() as source:
        facts = settings.load(source)
        if facts.get("id") != project.id or (facts.get("task") and not was_moved):
            return False
        with project.reading() as tx:
            signed_since = moved.holds_more_reads(source, tx)
        if signed_since:  # in a window of an older version, which did not notice the move
            with project.writing() as tx:
                exchanging.take_in(source, tx, dict)
                upkeep.rebuild(project, tx)
        settings.save(source, task=None)
    return True


def _open_up(folder: Path) -> None:
    images = folder / COPIES
    copied = [images, *sorted(images.rglob("*"))] if images.is_dir() and not images.is_symlink() else []
    for path in (folder / SERVER_FILE, folder / TASK_FILE, *copied):
        with suppress(FileNotFoundError):
            disk.open_up(path)


def _put_away_copies(folder: Path, private_store: Path) -> None:
    """They hold everyone's answers."""
    kept = private_store.parent / backups.FOLDER
    backups.clear_scratch(folder)
    for file in backups.copies(folder):
        disk.make_folder(kept.parent)
        disk.make_folder(kept)
        disk.move(file, kept / file.name)
    with suppress(OSError):  # it is gone, or holds files of the user's
        (folder / backups.FOLDER).rmdir()
