"""A project on a server: moving it there, who may sign in, and keeping up with colleagues."""

from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from hdm_desktop import places
from hdm_desktop.domain.errors import Busy, HdmError
from hdm_desktop.domain.progress import Progress, quietly
from hdm_desktop.domain.words import count
from hdm_desktop.exchange import prompt_file
from hdm_desktop.store import accounts, address, backups, cases, copying, moved, readers, settings
from hdm_desktop.workflow import pointing, promise, team, upkeep, vacating
from hdm_desktop.workflow.project import STORE_FILE, Project


@dataclass(frozen=True)
class Moved:
    server: address.Address
    kept: Path
    notes: list[str]

    def __str__(self) -> str:
        tls = "without TLS" if self.server.sslmode == "disable" else "with a verified certificate"
        return (
            f"Moved to the database {self.server}, {tls}. The old store and its backups are in {self.kept}."
        )


def move(project: Project, url: str, password: str = "", progress: Progress = quietly) -> Moved:
    """Whoever moves it becomes its first lead. It closes the project, which is then opened afresh.

    Writing server.json is the step that counts. Until then the local store holds, and a move that was cut off
    is done again from it. From then on that store takes no more writes.
    """
    if project.package_of:
        raise HdmError("A work package stays offline.")
    server, role, written = address.parse(url)
    password = password or written
    private_store = places.private_store(project.id) / STORE_FILE
    if project.shared:
        return _finish_move(project, server)
    with (
        closing(pointing.connect(project.folder, server, role, password)) as database,
        project.writing() as source,
    ):
        with database.founding(source) as target:
            backups.make(project.folder / STORE_FILE, "before-move")
            copying.copy_all(source, target, progress)
            role = accounts.signed_in(target)
            accounts.give(target, team.known_actor(project, target).key, role, lead=True)
            settings.save(target, switching=False, prompts=prompt_file.prompt_text(project.folder))
            settings.record(target, project.actor, moved.MOVE)
            promise.publish(project, target)
        notes = [pointing.remember(database.address, role, password)]
        pointing.write(project.folder, pointing.Pointer(database.address, settings.load(source)["task_file"]))
        outside = sum(
            not Path(row.file.path).is_relative_to(project.folder) for row in cases.load_images(source)
        )
        settings.save(source, task=None)  # the mark of a store that has been moved
    project.close()
    vacating.vacate(project.folder, private_store)
    if outside:
        notes.append(
            f"Other computers must reach {count(outside, 'image')} outside this folder by the same paths."
        )
    return Moved(database.address, private_store.parent / backups.FOLDER, list(filter(None, notes)))


def _finish_move(project: Project, server: address.Address) -> Moved:
    """The same move again, after one that may have been cut off near its end."""
    current = pointing.read(project.folder).server
    if not project.lead or (current.host, current.port, current.dbname) != (
        server.host,
        server.port,
        server.dbname,
    ):
        raise HdmError("This project is on a server already.")
    vacating.finish(project)
    project.close()
    return Moved(current, project.private_store.parent / backups.FOLDER, [])


def set_login(project: Project, name: str, role: str | None = None, lead: bool | None = None) -> None:
    """Let a database role sign in as this reader, or with "" nobody. What is None stays as it is."""
    if not project.shared:
        raise HdmError("Only a project on a server has roles and leads. See hdm move.")
    with project.writing() as tx:
        reader, known = team.find(tx, name), accounts.everyone(tx)
        old = next((a for a in known if a.reader == reader.key), accounts.Account("", reader.key, False))
        new = accounts.Account(
            old.role if role is None else role.strip(), reader.key, old.lead if lead is None else lead
        )
        if new == old:
            return
        if old.role == accounts.signed_in(tx):
            raise HdmError("Only another lead can change your own login.")
        if (new.role or lead) and not accounts.role_exists(tx, new.role):
            raise HdmError(
                f'The server has no role "{new.role}". Have it made first; its letter case counts.'
            )
        if taken := [a.reader for a in known if a.role == new.role and a.reader != reader.key]:
            holder = next(other.name for other in readers.everyone(tx) if other.key == taken[0])
            raise HdmError(f'The role "{new.role}" is {holder}\'s.')
        accounts.give(tx, reader.key, new.role, new.lead)
        settings.record(tx, project.actor, "set login", reader=reader.name, role=new.role, lead=new.lead)


def pulse(project: Project) -> str:
    """Something that changes whenever the project does. It first finishes the actor's own pending reads."""
    with suppress(Busy):
        upkeep.catch_up(project, own=True)
    with project.reading() as tx:
        return accounts.last_beat(tx)


def tend(project: Project) -> None:
    """What readers' programs must leave to a lead's, which alone sees every answer."""
    if project.shared and project.lead:
        upkeep.catch_up(project)
        with project.adding() as tx:
            promise.publish(project, tx)
