"""Keeping a project safe: backing it up, and erasing a patient. Checking and restoring are offered here too."""

from contextlib import closing
from pathlib import Path

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.progress import quietly
from hdm_desktop.store import backups, cases, copying, derived, erasing, settings
from hdm_desktop.store.local import LocalDatabase
from hdm_desktop.workflow import calibrating, sharing, upkeep
from hdm_desktop.workflow.checking import check as check
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import COPIES, STORE_FILE, Project
from hdm_desktop.workflow.restoring import restore as restore
from hdm_desktop.workflow.salvaging import open_copy as open_copy
from hdm_desktop.workflow.state import State

HOUR = 3600


def back_up(project: Project, to: Path | None = None) -> Path:
    if to and to.exists():
        raise HdmError(f"{to} exists already.")
    return _back_up(project, "by-hand", to)


def back_up_before(project: Project, why: str) -> Path | None:
    """A quick backup ahead of a change. `why` is one lower-case word, such as "import" or "merge"."""
    return _back_up(project, f"before-{why}", quick=True) if _worth_keeping(project) else None


def _worth_keeping(project: Project) -> bool:
    with project.reading() as tx:
        return settings.holds_cases(tx)


def _back_up(project: Project, why: str, to: Path | None = None, quick: bool = False) -> Path:
    """A server's store is copied into the same kind of file as any other."""

    def write(file: Path) -> None:
        with closing(LocalDatabase(file)) as copy, copy.writing() as target, project.reading() as source:
            copying.copy_all(source, target, quietly)

    project.need_lead()
    return backups.make(project.private_store, why, to, write if project.shared else None, quick)


def look_after(project: Project) -> None:
    """An hourly backup, while the project is being changed. On a server, whose keepers back it up, a lead's chores."""
    if project.shared:
        sharing.tend(project)
        return
    store = project.folder / STORE_FILE
    # One made before a change lacks that change.
    latest = next((backup for backup in backups.catalogue(store) if not backup.precedes_a_change), None)
    if _worth_keeping(project) and not (latest and 0 <= backups.age(latest.path) < HOUR):
        backups.make(store, "hourly")


def backup_folder(folder: Path) -> Path:
    return folder / backups.FOLDER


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
