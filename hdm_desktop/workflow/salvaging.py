"""Private copies of stores, which are sound even where the original is not."""

from pathlib import Path
from typing import Any

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.task import Task
from hdm_desktop.domain.words import count, listing
from hdm_desktop.exchange.task_file import read_task
from hdm_desktop.store import backups, derived, mending, settings, sqlite_files
from hdm_desktop.store.database import Tx
from hdm_desktop.store.local import LocalDatabase
from hdm_desktop.store.salvage import Salvaged, salvage
from hdm_desktop.workflow import opening
from hdm_desktop.workflow.project import STORE_FILE, TASK_FILE, Project, stored_task, task_as_stored

_IN_WORDS = {
    "reference_answers": "references",
    "images": "images (import their folder again)",
    "scores": "scores",
    "events": "entries in the trail",
    "fits": "the calibration",
    "eligible": "who may read which case",
    "drafts": "unsigned drafts",
    "settings": "the project's options",
}


class NothingReadable(HdmError):
    """A file holds no trace of a project."""


class Copy(LocalDatabase):
    """`notes` say what salvaging found, and are empty if the original was sound."""

    def __init__(self, file: Path) -> None:
        super().__init__(file)
        self.file = file
        self.notes: list[str] = []
        self.salvaged: Salvaged | None = None


def open_copy(store: Path, scratch: Path, project: Project | None = None) -> Copy:
    """A checked private copy of another store, which is itself left untouched.

    Of a damaged one, it holds what can be read, completed from its own backups or from those of `project`.
    """
    sqlite_files.copy_whole(store, file := scratch / STORE_FILE)
    if not sqlite_files.damage(file):
        return _holding_a_project(Copy(file), store)
    sqlite_files.remove(file)
    candidates = backups.listed(store) if store.name == STORE_FILE or backups.is_damaged_copy(store) else []
    if project:
        candidates += backups.listed(project.private_store)
    copy = open_salvaged(store, scratch, candidates, must_hold_something=True)
    copy.notes.insert(0, f"{store} is damaged.")
    return copy


def open_salvaged(
    store: Path, scratch: Path, candidates: list[Path], must_hold_something: bool = False
) -> Copy:
    """What can be read of a store, completed from the first of these backups that suits it."""
    sqlite_files.copy_whole(store, damaged := scratch / "damaged.sqlite")
    found = salvage(damaged, scratch / STORE_FILE, candidates)
    sqlite_files.remove(damaged)
    if found.empty and (must_hold_something or not found.backup):
        raise NothingReadable(f"{store} is not a store, or is so damaged that nothing in it can be read.")
    copy = Copy(scratch / STORE_FILE)
    copy.salvaged = found
    copy.notes = _report(found)
    try:
        with copy.writing() as tx:
            copy.notes += _mend(tx, store, found)
    except BaseException:
        copy.close()
        raise
    return copy


def _holding_a_project(copy: Copy, store: Path) -> Copy:
    with copy.reading() as tx:
        if settings.load(tx).get("task"):
            return copy
    copy.close()
    raise HdmError(f"{store} holds no project.")


def _mend(tx: Tx, store: Path, found: Salvaged) -> list[str]:
    """Make up for the settings and labels that are lost. Returns notes."""
    facts = settings.load(tx)
    task = _task(tx, store, facts, found.settings_whole)
    synthetic = mending.has_simulated_readers(tx)
    settings.save(tx, **opening.first_facts(task, synthetic) | facts | {"task": stored_task(task)})
    if not found.settings_whole:
        settings.save(tx, task_file="")  # so that opening compares the task with task.toml
    mending.mend_active_models(tx, choose=not found.settings_whole)
    if "models" in found.incomplete:
        derived.drop_fit(tx, "calibration")
    if mending.mend_labels(tx, task.labels):
        return []
    return [
        f"The list of labels was lost, and is taken to be in the order of {TASK_FILE}. Check a few reads."
    ]


def _task(tx: Tx, store: Path, facts: dict[str, Any], facts_are_current: bool) -> Task:
    """From the most recent source that can be read."""
    stored = [facts.get("task"), mending.last_task(tx)]
    if not facts_are_current:
        stored.reverse()
    for candidate in filter(None, stored):
        try:
            return task_as_stored(candidate)
        except (HdmError, ValueError, LookupError, TypeError):
            continue
    if (beside := store.with_name(TASK_FILE)).is_file():
        return read_task(beside)
    raise HdmError(f"{store} has lost its task. Put the project's {TASK_FILE} beside it, and try again.")


def _report(found: Salvaged) -> list[str]:
    brought = f"Brought back {count(found.reads, 'read')}"
    if found.backup and found.reads_from_backup:
        brought += f", {found.reads_from_backup:,} of them from the backup {found.backup.name}"
    if found.counted:
        lost = f"Lost {count(found.reads_lost, 'read')}." if found.reads_lost else "No read was lost."
    else:
        lost = f"Lost at least {count(found.reads_lost, 'read')}. " if found.reads_lost else ""
        lost += "Reads signed since that backup may be lost." if found.backup else "Others may be lost."
    notes = [f"{brought}. {lost}"]
    if found.stand_ins:
        notes.append(
            f"{found.stand_ins:,} of the cases, readers and labels had to be pieced together. "
            'Their names are in lower case, or begin with "lost".'
        )
    if incomplete := [words for table, words in _IN_WORDS.items() if table in found.incomplete]:
        if found.empty:
            notes.append("So may anything else done since.")
        else:
            notes.append(f"These may be incomplete: {listing(incomplete, most=len(incomplete))}.")
    return notes
