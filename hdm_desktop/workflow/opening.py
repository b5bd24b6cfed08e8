"""Making and opening projects, and their settings."""

import hashlib
import re
import secrets
import uuid
from contextlib import closing, suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from hdm_desktop import disk, places
from hdm_desktop.domain.damage import Damaged
from hdm_desktop.domain.errors import Busy, HdmError, SignInNeeded, explain
from hdm_desktop.domain.task import Task
from hdm_desktop.domain.words import fold, fold_label, listing
from hdm_desktop.exchange.task_file import presets, read_task, write_task
from hdm_desktop.store import accounts, backups, drives, readers, settings, sqlite_files
from hdm_desktop.store.changes import last as last_change
from hdm_desktop.store.database import Database, Tx
from hdm_desktop.store.local import LocalDatabase, ProjectStore, unusable
from hdm_desktop.workflow import backing_up, changes, pointing, purging, relabelling, upkeep, vacating
from hdm_desktop.workflow.project import (
    COPIES,
    SERVER_FILE,
    STORE_FILE,
    TASK_FILE,
    Project,
    login,
    reader_name,
    stored_task,
    task_as_stored,
)


@dataclass(frozen=True)
class Options:
    """What a lead can switch on."""

    blind_first: bool = False
    switching: bool = False


def task_presets() -> dict[str, Task]:
    return {name: read_task(path) for name, path in presets().items()}


def find_task(spec: str) -> Task:
    """A preset's name or a TOML file."""
    if Path(spec).is_file():
        return read_task(Path(spec))
    if spec.lower() not in presets():
        raise HdmError(f'"{spec}" is neither a task file nor a preset ({listing(list(presets()), "or")}).')
    return read_task(presets()[spec.lower()])


def is_project(folder: Path) -> bool:
    """Also one that has lost its store, so that nothing takes it for a free folder."""
    if not folder.is_dir():
        return False
    if (folder / SERVER_FILE).is_file() or sqlite_files.parts(folder / STORE_FILE) or backups.copies(folder):
        return True
    # A task file alone may be one that someone has written for a new project.
    copied = (re.fullmatch("[0-9a-f]{64}", path.name) for path in (folder / COPIES).glob("*"))
    return (folder / TASK_FILE).is_file() and any(copied)


def create(folder: Path, task: Task, actor: str | None = None, synthetic: bool = False) -> Project:
    """The store appears only when it is whole, so a crash leaves either a project or none."""
    store = folder / STORE_FILE
    _refuse_a_project(folder)
    drives.refuse_unsafe_place(folder)
    if (folder / TASK_FILE).exists() and read_task(folder / TASK_FILE) != task:
        raise HdmError(f"{folder} already holds a different {TASK_FILE}.")
    folder.mkdir(parents=True, exist_ok=True)
    for abandoned in disk.drafts_of(store):
        sqlite_files.remove(abandoned)
    with disk.drafting(store) as draft, closing(LocalDatabase(draft)) as database:
        with database.writing() as tx:
            settings.save(tx, **first_facts(task, synthetic))
        _apply_task(folder, database, actor, task, digest="")
        _refuse_a_project(folder)  # which another program may have made meanwhile
    disk.sync_folder(folder.resolve().parent)
    return open_project(folder, actor)


def first_facts(task: Task, synthetic: bool) -> dict[str, Any]:
    """The settings that a project has from its start, and that never change."""
    return {
        "id": uuid.uuid4().hex,
        "kind": task.kind,
        "seed": task.seed,
        "synthetic": synthetic,
        "salt": secrets.token_hex(),
    }


def open_project(folder: Path, actor: str | None = None, anywhere: bool = False) -> Project:
    """`anywhere` allows a network drive or a synced folder, for one short job after which the store leaves."""
    if not is_project(folder):
        if (folder / TASK_FILE).is_file():
            raise HdmError(
                f"{folder} is not a project: it has a {TASK_FILE}, but its store is missing. If it was one, run: "
                f"hdm restore PROJECT BACKUP. To make one, run: hdm new PROJECT --task {TASK_FILE}"
            )
        raise HdmError(f"{folder} is not a project. Make one with: hdm new PROJECT --task chest")
    if (folder / SERVER_FILE).exists():
        return _open(folder, actor)
    if not anywhere:
        drives.refuse_unsafe_place(folder)
    try:
        return _open(folder, actor)
    except Exception as error:
        blame_damage(folder, error)
        raise


def blame_damage(folder: Path, error: Exception) -> None:
    """Raise `Damaged` if that explains a failure: garbled bytes can make any code fail in any way."""
    store = folder / STORE_FILE
    explained = isinstance(error, Damaged | OSError) or (isinstance(error, HdmError) and not error.__cause__)
    if not (explained or (folder / SERVER_FILE).exists()) and (
        found := sqlite_files.damage(store, quick=True)
    ):
        raise unusable(store, found[0]) from error


def personal_project() -> Project:
    """Where a bare folder or file goes when it is opened."""
    folder = places.personal_folder()
    if is_project(folder):
        return open_project(folder)
    if (folder / TASK_FILE).exists():  # here, only the program can have written it
        raise unusable(folder / STORE_FILE, "the file is missing")
    return create(folder, find_task("chest"))


def change_task(project: Project, task: Task) -> Project:
    """Save a changed task, and return the project as it then is."""
    project.need_lead()
    write_task(project.folder / TASK_FILE, task)
    return open_project(project.folder, project.actor)


def rename_label(project: Project, old: str, new: str) -> Project:
    """The label keeps its identity, and so its reads and its calibration.

    `old` may be one that task.toml has dropped, if `new` is the one that took its place there.
    """
    new = " ".join(new.split())
    labels = list(map(fold_label, project.task.labels))
    if fold_label(old) not in labels:
        backing_up.before(project, "renaming")
    with project.writing() as tx:
        if fold_label(old) in labels:
            old = project.task.label(old)
            task = replace(
                project.task,
                labels=tuple(new if name == old else name for name in project.task.labels),
                critical=tuple(new if name == old else name for name in project.task.critical),
            )
            relabelling.rename(tx, project.actor, project.label_key(old), old, new)
            settings.save(tx, task=stored_task(task))
            write_task(project.folder / TASK_FILE, task)
        elif not (fold_label(new) in labels and settings.was_renamed(tx, old, new)):
            relabelling.continue_retired(tx, project.actor, project.task, old, new)
            upkeep.rebuild(as_stored(project.folder, project.database, tx, project.actor), tx)
    return open_project(project.folder, project.actor)


def retired_labels(project: Project) -> dict[str, list[str]]:
    """Each with the labels that may have taken its place."""
    with project.reading() as tx:
        retired = relabelling.retired(tx, project.task)
        return {name: relabelling.successors(tx, project.task, key) for name, key in retired.items()}


def options(project: Project) -> Options:
    with project.reading() as tx:
        stored = settings.load(tx)
    return Options(*(stored.get(field.name, field.default) for field in fields(Options)))


def set_options(project: Project, **changes: bool) -> None:
    with project.writing() as tx:
        settings.save(tx, **changes)
        settings.record(tx, project.actor, "set options", **changes)


def _refuse_a_project(folder: Path) -> None:
    if not is_project(folder):
        return
    store = folder / STORE_FILE
    if not (folder / SERVER_FILE).exists() and (found := sqlite_files.damage(store, quick=True)):
        raise Damaged(folder, f"{folder} is already a project, whose store is damaged: {found[0]}.")
    raise HdmError(f"{folder} is already a project.")


def _open(folder: Path, actor: str | None) -> Project:
    if (folder / SERVER_FILE).exists():
        pointer = pointing.read(folder)
        database: Database = pointing.connect(folder, pointer.server)
    else:
        pointer = None
        database = ProjectStore(folder / STORE_FILE, successor=folder / SERVER_FILE)
    try:
        if pointer:
            database.bring_up_to_date()
        with database.reading() as tx:
            mark = last_change(tx)
        project = (
            _on_server(folder, database, pointer, actor) if pointer else _in_folder(folder, database, actor)
        )
        with suppress(Busy):
            upkeep.catch_up(project, own=project.shared)  # after a crash between a signature and its counting
        if project.shared and project.lead:
            with suppress(HdmError, OSError):  # the files may be another lead's; hdm move says what is wrong
                vacating.finish(project)
        if project.lead:
            _finish_erasing(project)
            if changed := changes.summary(changes.since(project, mark)):
                project.notices.append(f"{changed} {changes.WHERE_LISTED}")
    except BaseException:
        database.close()
        raise
    return project


def _finish_erasing(project: Project) -> None:
    try:
        if purging.finish(project):
            project.notices.append(purging.FINISHED)
    except (HdmError, OSError) as error:  # a full disk must not keep the project shut
        project.notices.append(f"{purging.UNFINISHED} {explain(error)}")


def _in_folder(folder: Path, database: Database, actor: str | None) -> Project:
    with database.reading() as tx:
        facts = settings.load(tx)
        if "id" not in facts:
            raise unusable(folder / STORE_FILE, "it holds no project")
        if facts.get("task"):
            if not _has_task_file(folder):
                write_task(folder / TASK_FILE, task_as_stored(facts["task"]))
            if facts.get("task_file") == _digest(folder):
                return as_stored(folder, database, tx, actor)
    return _apply_task_file(folder, database, actor)


def _has_task_file(folder: Path) -> bool:
    return (folder / TASK_FILE).exists() and (folder / TASK_FILE).stat().st_size > 0


def _on_server(folder: Path, database: Database, pointer: pointing.Pointer, actor: str | None) -> Project:
    """The server's task holds. A lead's task.toml follows it, unless they have edited that."""
    with database.reading() as tx:
        role, names = accounts.signed_in(tx), {r.key: r.name for r in readers.everyone(tx) if not r.retired}
        if not (me := next((a for a in accounts.everyone(tx) if a.role == role and a.reader in names), None)):
            raise SignInNeeded(f'The role "{role}" is not on this team. Ask a lead to add it.')
        project = replace(as_stored(folder, database, tx, names[me.reader]), lead=me.lead)
        current = settings.load(tx)["task_file"]
    if actor and fold(actor) != fold(project.actor):
        raise HdmError(f"On a server you act as yourself, {project.actor}, and not as {actor}.")
    if me.lead and _has_task_file(folder) and _digest(folder) != pointer.task_file:
        project = _apply_task_file(folder, database, project.actor)
    elif me.lead and not (current == pointer.task_file and _has_task_file(folder)):
        write_task(folder / TASK_FILE, project.task)
    if me.lead and _digest(folder) != pointer.task_file:
        pointing.write(folder, pointer._replace(task_file=_digest(folder)))
    return project


def _digest(folder: Path) -> str:
    with (folder / TASK_FILE).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def as_stored(folder: Path, database: Database, tx: Tx, actor: str | None = None) -> Project:
    """The project with the task that its store holds, whatever task.toml says."""
    facts = settings.load(tx)
    task, reader = task_as_stored(facts["task"]), facts.get("package", "")
    who, keys = reader or reader_name(actor or login()), settings.label_keys(tx, task.labels)
    project = Project(folder.resolve(), task, who, facts["id"], facts["synthetic"], reader, keys, database)
    return replace(project, label_aliases=settings.label_aliases(tx))


def _apply_task_file(folder: Path, database: Database, actor: str | None) -> Project:
    digest = _digest(folder)
    return _apply_task(folder, database, actor, read_task(folder / TASK_FILE), digest)


def _apply_task(folder: Path, database: Database, actor: str | None, task: Task, digest: str) -> Project:
    with database.writing() as tx:
        facts = settings.load(tx)
        for name in ("kind", "seed"):
            if facts[name] != getattr(task, name):
                raise HdmError(
                    f"A project's {name} cannot change. Set it back to {facts[name]} in {TASK_FILE}."
                )
        notices = []
        if facts.get("task"):
            editor = facts.get("package") or reader_name(actor or login())
            notices = relabelling.follow_task_file(tx, editor, task_as_stored(facts["task"]), task)
        settings.add_labels(tx, task.labels)
        settings.save(tx, task=stored_task(task), task_file=digest)
        opened = as_stored(folder, database, tx, actor)
        opened.notices.extend(notices)
        if facts.get("task") != stored_task(task):
            settings.record(tx, opened.actor, "set task", **vars(task))
            upkeep.rebuild(opened, tx)
        return opened
