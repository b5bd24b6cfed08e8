"""Backups, restoring, checking, and erasing a patient."""

import tempfile
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from hdm_desktop.domain.errors import HdmError, ImageError
from hdm_desktop.domain.progress import Progress, quietly
from hdm_desktop.domain.records import ImageFile
from hdm_desktop.domain.words import count
from hdm_desktop.exchange import prompt_file
from hdm_desktop.exchange.task_file import write_task
from hdm_desktop.exchange.text import write_text
from hdm_desktop.imaging import files
from hdm_desktop.store import backups, cases, copying, derived, erasing, pending, settings
from hdm_desktop.store.database import Database
from hdm_desktop.store.local import LocalDatabase
from hdm_desktop.workflow import calibrating, sharing, upkeep
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import COPIES, SERVER_FILE, STORE_FILE, TASK_FILE, Project, task_as_stored
from hdm_desktop.workflow.state import State
from hdm_desktop.workflow.threads import in_threads

HOUR = 3600


@dataclass
class Checked:
    """`faults` are in the store. Images that are gone cost no read, and so are only `notes`."""

    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        if self.faults:
            return f"The store is damaged: {self.faults[0]}. Restore a backup."
        return (
            "The store is sound."
            + f" {count(len(self.notes), 'image')} cannot be found; import their new folder."
            * bool(self.notes)
        )


def back_up(project: Project, to: Path | None = None) -> Path:
    if to and to.exists():
        raise HdmError(f"{to} exists already.")
    return _back_up(project, "by-hand", to)


def _back_up(project: Project, why: str, to: Path | None = None) -> Path:
    """A server's store is copied into the same kind of file as any other."""

    def write(file: Path) -> None:
        with closing(LocalDatabase(file)) as copy, copy.writing() as target, project.reading() as source:
            copying.copy_all(source, target, quietly)

    project.need_lead()
    return backups.make(project.private_store, why, to, write if project.shared else None)


def look_after(project: Project) -> None:
    """An hourly backup, while the project is being changed. On a server, whose keepers back it up, a lead's chores."""
    if project.shared:
        sharing.tend(project)
        return
    store = project.folder / STORE_FILE
    with project.reading() as tx:
        worth_keeping = settings.holds_cases(tx)
    if worth_keeping and not any(0 <= backups.age(backup) < HOUR for backup in backups.listed(store)[:1]):
        backups.make(store, "hourly")


def backup_folder(folder: Path) -> Path:
    return folder / backups.FOLDER


def restore(folder: Path, backup: Path | None = None) -> str:
    """Go back to a backup, by default the newest. It works on a project that no longer opens."""
    if (folder / SERVER_FILE).exists():
        raise HdmError(
            "This project is on a server. Restore its backup into a new folder, and move or merge that."
        )
    store = folder / STORE_FILE
    backup = backup or next((b for b in backups.listed(store) if "before-restore" not in b.name), None)
    if backup is None:
        raise HdmError(f"{folder} has no backup.")
    with tempfile.TemporaryDirectory() as scratch:
        database = open_copy(backup, Path(scratch))
        with database.reading() as tx:
            facts = settings.load(tx)
        database.close()
        folder.mkdir(parents=True, exist_ok=True)
        kept = backups.put_back(Path(scratch, STORE_FILE), store)
    write_task(folder / TASK_FILE, task_as_stored(facts["task"]))
    if "prompts" in facts and not (folder / prompt_file.NAME).exists():  # a server keeps them in the store
        write_text(folder / prompt_file.NAME, facts["prompts"])
    return f"Restored {backup.name}." + (
        f" What the project held is kept in {kept}; merging that brings its reads back." if kept else ""
    )


def open_copy(store: Path, scratch: Path) -> Database:
    """A checked private copy of another store, which is itself left untouched."""
    backups.copy_whole(store, copy := scratch / STORE_FILE)
    if found := backups.damage(copy):
        raise HdmError(f"{store} is damaged or is not a store: {found[0]}.")
    database = LocalDatabase(copy)
    with database.reading() as tx:
        if "task" not in settings.load(tx):
            raise HdmError(f"{store} holds no project.")
    return database


def check(project: Project, images: bool = False, progress: Progress = quietly) -> Checked:
    """SQLite's own checks, then the stored profiles and routes against the reads. `images` reads every file too."""
    if faults := [] if project.shared else backups.damage(project.folder / STORE_FILE):
        return Checked(faults)
    with project.reading() as tx:
        ledger = Ledger(state := State(project, pending.left_out(tx)))
        if (
            not np.allclose(state.counts, ledger.counts(), atol=1e-3)
            or (state.reads != ledger.reads_by_reader()).any()
        ):
            faults.append("the stored profiles differ from the reads")
        if [route.case for route in derived.load_routes(tx)] != ledger.keys.tolist():
            faults.append("a case has no stored route")
        stored = [row.file for row in cases.load_images(tx)]

    def trouble(file: ImageFile) -> str:
        try:
            if images:
                return (
                    ""
                    if files.describe(Path(file.path)).sha256 == file.sha256
                    else f"{file.path} has changed."
                )
        except ImageError as error:
            return f"{file.path}: {error}."
        return "" if Path(file.path).exists() else f"{file.path} is missing."

    found = in_threads(trouble, stored, "Checking images", progress) if images else map(trouble, stored)
    return Checked(faults, list(filter(None, found)))


def cases_of(project: Project, patient: str) -> list[int]:
    """The cases of a patient id, or of the patient of the case with this name."""
    with project.reading() as tx:
        if not (keys := cases.of_patient(tx, patient.strip(), None)) and (key := cases.find(tx, patient)):
            (case,) = cases.load(tx, [key])
            keys = cases.of_patient(tx, case.patient, None) if case.patient else [key]
    if not (keys and patient.strip()):
        raise HdmError("This project has no such patient or case.")
    return keys


def erase(project: Project, keys: list[int]) -> None:
    """Remove these cases for good from the store, its backups and the images that were copied in."""
    with project.writing() as tx:
        copies = [Path(row.file.path) for row in cases.load_images(tx, keys)]
        if any(Ledger(State(project, tx), keys).origins):
            derived.drop_fit(tx, "calibration")  # it may hold their embeddings
        erasing.erase_cases(tx, keys)
        settings.record(tx, project.actor, "erase a patient", cases=len(keys))
        upkeep.rebuild(project, tx)
    for path in copies:
        if path.parent == project.folder / COPIES:
            path.unlink(missing_ok=True)
    if not project.shared:
        backups.scrub(project.folder / STORE_FILE)
    backups.keep_only(_back_up(project, "erased"))
    calibrating.keep_current(project)
