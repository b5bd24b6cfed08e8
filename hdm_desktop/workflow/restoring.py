"""Restoring: mending a project whose store is damaged, or taking a sound one back to a backup."""

import tempfile
from contextlib import closing, suppress
from pathlib import Path

from hdm_desktop import disk
from hdm_desktop.domain.damage import Damaged
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.words import count
from hdm_desktop.exchange import prompt_file
from hdm_desktop.exchange.task_file import read_task, write_task
from hdm_desktop.exchange.text import write_text
from hdm_desktop.store import backups, changes, derived, drives, mending, pending, settings, sqlite_files
from hdm_desktop.store.database import Database, Tx
from hdm_desktop.store.local import ProjectStore
from hdm_desktop.workflow import checking, fits, opening, purging, salvaging, upkeep
from hdm_desktop.workflow.changes import load as load_changes
from hdm_desktop.workflow.changes import summary
from hdm_desktop.workflow.project import SERVER_FILE, STORE_FILE, TASK_FILE, Project


def restore(folder: Path, backup: Path | None = None) -> str:
    """Mend a damaged project, keeping all that can be read, or take a sound one back to a backup.

    The backup is by default the newest. Returns what was done.
    """
    if (folder / SERVER_FILE).exists():
        raise HdmError(
            "This project is on a server. Restore its backup into a new folder, and move or merge that."
        )
    if backup and not backup.is_file():
        raise HdmError(f"There is no backup {backup}.")
    if not (backup or opening.is_project(folder)):
        raise HdmError(f"{folder} has no backup.")
    drives.refuse_unsafe_place(folder)
    folder.mkdir(parents=True, exist_ok=True)
    backups.clear_scratch(folder)
    store = folder / STORE_FILE
    # In the project's folder, where erasing a patient finds what a crash leaves of it.
    with tempfile.TemporaryDirectory(prefix=backups.SCRATCH_PREFIX, dir=folder) as name:
        scratch = Path(name)
        if all(map(sqlite_files.is_blank, sqlite_files.parts(store))):
            return _go_back(store, backup or _newest(store), scratch, None)
        project = _open_if_sound(store)
        if project is None:
            return _salvage(store, backup, scratch)
        with closing(project):
            with project.reading() as tx:
                upgrading = None in pending.load(tx) and not fits.has_team(tx)
            if upgrading:
                upkeep.catch_up(project)
            purging.finish(project)
            if not backup and checking.derived_faults(project):
                return _rebuild_in_place(project)
            return _go_back(store, backup or _newest(store), scratch, project)


def _open_if_sound(store: Path) -> Project | None:
    """Whatever state task.toml is in. Derived rows may still be wrong."""
    if sqlite_files.damage(store):
        return None
    try:
        with closing(ProjectStore(store, store.with_name(SERVER_FILE))) as database, database.reading() as tx:
            mending.read_every_row(tx)
            return opening.as_stored(store.parent, database, tx)  # which connects again when it is next used
    except (Damaged, *checking.GARBLED):
        return None


def _newest(store: Path) -> Path:
    for backup in _default_backups(store):
        if not sqlite_files.damage(backup):
            return backup
    raise _no_backup(store)


def _no_backup(store: Path, store_is_lost: bool = False) -> HdmError:
    words = f"{store.parent} has no backup that is sound. If you keep one elsewhere, run: hdm restore PROJECT BACKUP"
    if store_is_lost or sqlite_files.is_blank(store):
        words = (
            f"Nothing is left of the store, and {words}. To start afresh, move this folder out of the way."
        )
    return HdmError(words)


def _default_backups(store: Path) -> list[Path]:
    """Not those of a state that a restore has left behind."""
    return [backup.path for backup in backups.catalogue(store) if backup.why != "before-restore"]


def _go_back(store: Path, backup: Path, scratch: Path, current: Project | None) -> str:
    with closing(salvaging.open_copy(backup, scratch)) as copy, copy.writing() as tx:
        if current:
            facts = settings.load(tx)
            if (facts["id"], facts.get("package", "")) != (current.id, current.package_of):
                raise HdmError(
                    f"{backup} is no backup of this project. Restore it into a new folder, or merge it."
                )
            _repeat_erasures(tx, current.database)
        else:
            _repeat_erasures_of_backups(tx, store, backup, scratch)
        settled, mark = changes.settled(tx, None), changes.last(tx)
        restored = _rebuild(store.parent, copy, tx)
        task, now = restored.task, changes.settled(tx, None)
        reason = "It was decided afresh when a backup was restored."
        changes.add(
            tx, [changes.ChangeRow(key, *was, reason) for key, was in settled.items() if now.get(key) != was]
        )
        prompts = settings.load(tx).get("prompts")  # a server keeps them in the store
        told = [f"Restored {backup.name}, with {count(mending.count_reads(tx), 'read')}.", *copy.notes]
        told += filter(None, [summary(load_changes(tx, mark))])
    if current:
        kept = backups.make(store, "before-restore")
        told.append(f"What the project held is kept in {kept}; merging that brings its reads back.")
    elif backup in backups.listed(store):
        told.append("Nothing was left of the store, so any read signed since that backup is lost.")
    # Without the file, opening writes it from the store. So a crash from here on never mixes two tasks.
    (store.parent / TASK_FILE).unlink(missing_ok=True)
    if current:
        backups.overwrite(store, copy.file)
    else:
        backups.replace(store, copy.file)
    write_task(store.parent / TASK_FILE, task)
    if prompts and not (store.parent / prompt_file.NAME).exists():
        write_text(store.parent / prompt_file.NAME, prompts)
    return " ".join([*told, *_back_up_afresh(store)])


def _salvage(store: Path, backup: Path | None, scratch: Path) -> str:
    before = _fingerprint(store)
    try:
        copy = salvaging.open_salvaged(store, scratch, [backup] if backup else _default_backups(store))
    except salvaging.NothingReadable:
        if backup:
            raise HdmError(f"Nothing in {store} can be read, and {backup} is no sound backup.") from None
        raise _no_backup(store, store_is_lost=True) from None
    found = copy.salvaged
    assert found
    with closing(copy), copy.writing() as tx:
        if found.backup:
            _repeat_erasures_of_backups(tx, store, found.backup, scratch)
        task = _rebuild(store.parent, copy, tx).task
    told = ["The store was damaged.", *copy.notes]
    if backup and not found.backup:
        told.append(f"{backup.name} was not used: it is damaged, or is no earlier state of this store.")
    told.append(f"The damaged file is kept as {backups.keep_damaged(store)}.")
    if _fingerprint(store) != before:
        raise HdmError("Another program is still changing this project. Close it, and restore again.")
    backups.replace(store, copy.file)
    # One that can be read stays, since it may hold a change that the damaged store has lost.
    if found.empty or not _has_readable_task(store.parent):
        write_task(store.parent / TASK_FILE, task)
    return " ".join([*told, *_back_up_afresh(store)])


def _rebuild_in_place(project: Project) -> str:
    with project.writing() as tx:
        _rebuild(project.folder, project.database, tx)
        reads = count(mending.count_reads(tx), "read")
    return f"Rebuilt the profiles and routes, which were damaged, from {reads}. No read was lost."


def _rebuild(folder: Path, database: Database, tx: Tx) -> Project:
    project = opening.as_stored(folder, database, tx)
    mending.clear_derived(tx)
    try:
        fits.load_fit(project, tx)
    except checking.GARBLED:
        derived.drop_fit(tx, "calibration")  # it is made again from the references
    upkeep.rebuild(project, tx)
    return project


def _repeat_erasures(tx: Tx, later: Database) -> None:
    with later.reading() as since:
        if settings.load(since)["id"] == settings.load(tx)["id"]:
            mending.repeat_erasures(tx, mending.erasures(since))


def _repeat_erasures_of_backups(tx: Tx, store: Path, used: Path, scratch: Path) -> None:
    """Where the store cannot tell, its newest backup knows whom an older one must not bring back."""
    newest = next(iter(backups.listed(store)), used)
    if newest != used:
        disk.make_folder(folder := scratch / "newest")
        with suppress(salvaging.NothingReadable), closing(salvaging.open_copy(newest, folder)) as later:
            _repeat_erasures(tx, later)


def _has_readable_task(folder: Path) -> bool:
    try:
        read_task(folder / TASK_FILE)
    except (HdmError, OSError):
        return False
    return True


def _back_up_afresh(store: Path) -> list[str]:
    """So that the newest backup is always an earlier state of this very store. Returns notes."""
    try:
        backups.make(store, "restored", quick=True)
    except (HdmError, OSError) as error:
        return [f"No new backup could be made: {error}"]
    return []


def _fingerprint(store: Path) -> list[tuple[int, int]]:
    written = [path for path in (store, Path(f"{store}-wal")) if not sqlite_files.is_blank(path)]
    return [(path.stat().st_size, path.stat().st_mtime_ns) for path in written]
