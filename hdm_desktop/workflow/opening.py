"""Making and opening projects, and their settings."""

import hashlib
import secrets
import uuid
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path

from hdm_desktop import places
from hdm_desktop.domain.errors import Busy, HdmError, SignInNeeded
from hdm_desktop.domain.task import Task
from hdm_desktop.domain.words import fold, listing
from hdm_desktop.exchange.task_file import presets, read_task, write_task
from hdm_desktop.store import accounts, drives, readers, settings
from hdm_desktop.store.database import Database, Tx
from hdm_desktop.store.local import LocalDatabase
from hdm_desktop.workflow import pointing, upkeep
from hdm_desktop.workflow.project import (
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
    return (folder / STORE_FILE).is_file() or (folder / SERVER_FILE).is_file()


def create(folder: Path, task: Task, actor: str | None = None, synthetic: bool = False) -> Project:
    if is_project(folder):
        raise HdmError(f"{folder} is already a project.")
    drives.refuse_network_drive(folder)
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / TASK_FILE).exists():
        write_task(folder / TASK_FILE, task)
    elif read_task(folder / TASK_FILE) != task:
        raise HdmError(f"{folder} already holds a different {TASK_FILE}.")
    return _open(folder, actor, synthetic)


def open_project(folder: Path, actor: str | None = None) -> Project:
    if not is_project(folder):
        raise HdmError(f"{folder} is not a project. Make one with: hdm new PROJECT --task chest")
    return _open(folder, actor, synthetic=False)


def personal_project() -> Project:
    """Where a bare folder or file goes when it is opened."""
    folder = places.personal_folder()
    return open_project(folder) if is_project(folder) else create(folder, find_task("chest"))


def change_task(project: Project, task: Task) -> Project:
    """Save a changed task, and return the project as it then is."""
    project.need_lead()
    write_task(project.folder / TASK_FILE, task)
    return open_project(project.folder, project.actor)


def rename_label(project: Project, old: str, new: str) -> Project:
    """The label keeps its identity, and so its reads and its calibration."""
    old, new = project.task.label(old), " ".join(new.split())
    labels, critical = (
        tuple(new if name == old else name for name in names)
        for names in (project.task.labels, project.task.critical)
    )
    task = replace(project.task, labels=labels, critical=critical)
    with project.writing() as tx:
        settings.rename_label(tx, project.label_key(old), new)
        settings.save(tx, task=stored_task(task))
        settings.record(tx, project.actor, "rename label", old=old, new=new)
        write_task(project.folder / TASK_FILE, task)
    return open_project(project.folder, project.actor)


def options(project: Project) -> Options:
    with project.reading() as tx:
        stored = settings.load(tx)
    return Options(*(stored.get(field.name, field.default) for field in fields(Options)))


def set_options(project: Project, **changes: bool) -> None:
    with project.writing() as tx:
        settings.save(tx, **changes)
        settings.record(tx, project.actor, "set options", **changes)


def _open(folder: Path, actor: str | None, synthetic: bool) -> Project:
    if (folder / SERVER_FILE).exists():
        pointer = pointing.read(folder)
        database: Database = pointing.connect(folder, pointer.server)
    else:
        drives.refuse_network_drive(folder)
        pointer, database = None, LocalDatabase(folder / STORE_FILE)
    try:
        project = (
            _on_server(folder, database, pointer, actor)
            if pointer
            else _in_folder(folder, database, actor, synthetic)
        )
        with suppress(Busy):
            upkeep.catch_up(project, own=project.shared)  # after a crash between a signature and its counting
    except BaseException:
        database.close()
        raise
    return project


def _in_folder(folder: Path, database: Database, actor: str | None, synthetic: bool) -> Project:
    with database.reading() as tx:
        if settings.load(tx).get("task_file") == _digest(folder):
            return _project(folder, database, tx, actor)
    return _apply_task(folder, database, actor, synthetic)


def _on_server(folder: Path, database: Database, pointer: pointing.Pointer, actor: str | None) -> Project:
    """The server's task holds. A lead's task.toml follows it, unless they have edited that."""
    database.bring_up_to_date()
    with database.reading() as tx:
        role, names = accounts.signed_in(tx), {r.key: r.name for r in readers.everyone(tx) if not r.retired}
        if not (me := next((a for a in accounts.everyone(tx) if a.role == role and a.reader in names), None)):
            raise SignInNeeded(f'The role "{role}" is not on this team. Ask a lead to add it.')
        project = replace(_project(folder, database, tx, names[me.reader]), lead=me.lead)
        current = settings.load(tx)["task_file"]
    if actor and fold(actor) != fold(project.actor):
        raise HdmError(f"On a server you act as yourself, {project.actor}, and not as {actor}.")
    if me.lead and (folder / TASK_FILE).exists() and _digest(folder) != pointer.task_file:
        project = _apply_task(folder, database, project.actor)
    elif me.lead and not (current == pointer.task_file and (folder / TASK_FILE).exists()):
        write_task(folder / TASK_FILE, project.task)
    if me.lead and _digest(folder) != pointer.task_file:
        pointing.write(folder, pointer._replace(task_file=_digest(folder)))
    return project


def _digest(folder: Path) -> str:
    with (folder / TASK_FILE).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _project(folder: Path, database: Database, tx: Tx, actor: str | None) -> Project:
    facts = settings.load(tx)
    task, reader = task_as_stored(facts["task"]), facts.get("package", "")
    who, keys = reader or reader_name(actor or login()), settings.label_keys(tx, task.labels)
    return Project(folder.resolve(), task, who, facts["id"], facts["synthetic"], reader, keys, database)


def _apply_task(folder: Path, database: Database, actor: str | None, synthetic: bool = False) -> Project:
    digest, task = _digest(folder), read_task(folder / TASK_FILE)
    with database.writing() as tx:
        if not settings.load(tx):
            settings.save(
                tx,
                id=uuid.uuid4().hex,
                kind=task.kind,
                seed=task.seed,
                synthetic=synthetic,
                salt=secrets.token_hex(),
            )
        facts = settings.load(tx)
        for name in ("kind", "seed"):
            if facts[name] != getattr(task, name):
                raise HdmError(
                    f"A project's {name} cannot change. Set it back to {facts[name]} in {TASK_FILE}."
                )
        settings.add_labels(tx, task.labels)
        settings.save(tx, task=stored_task(task), task_file=digest)
        opened = _project(folder, database, tx, actor)
        if facts.get("task") != stored_task(task):
            settings.record(tx, opened.actor, "set task", **vars(task))
            upkeep.rebuild(opened, tx)
        return opened
