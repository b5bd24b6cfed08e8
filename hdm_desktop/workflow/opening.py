"""Making and opening projects, and their settings."""

import hashlib
import secrets
import uuid
from dataclasses import dataclass, fields, replace
from pathlib import Path

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.task import Task
from hdm_desktop.domain.words import listing
from hdm_desktop.exchange.task_file import presets, read_task, write_task
from hdm_desktop.store import drives, settings
from hdm_desktop.store.database import Database, Tx
from hdm_desktop.workflow import places, upkeep
from hdm_desktop.workflow.project import (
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
    return (folder / STORE_FILE).is_file()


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
    drives.refuse_network_drive(folder)
    database = Database(folder / STORE_FILE)
    with (folder / TASK_FILE).open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()

    def project(tx: Tx) -> Project:
        facts = settings.load(tx)
        task, reader = task_as_stored(facts["task"]), facts.get("package", "")
        who, keys = reader or reader_name(actor or login()), settings.label_keys(tx, task.labels)
        return Project(folder.resolve(), task, who, facts["id"], facts["synthetic"], reader, keys, database)

    with database.reading() as tx:
        if settings.load(tx).get("task_file") == digest:
            return project(tx)
    task = read_task(folder / TASK_FILE)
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
        opened = project(tx)
        if facts.get("task") != stored_task(task):
            settings.record(tx, opened.actor, "set task", **vars(task))
            upkeep.rebuild(opened, tx)
        return opened
