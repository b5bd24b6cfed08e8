"""Who is on the team."""

from collections.abc import Iterable

from hdm_desktop.domain.records import Reader
from hdm_desktop.store import readers, settings
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow import upkeep
from hdm_desktop.workflow.project import Project, reader_name


def members(project: Project) -> list[Reader]:
    with project.reading() as tx:
        return [reader for reader in readers.everyone(tx) if reader.active]


def add_readers(project: Project, names: Iterable[str], simulated: bool = False) -> None:
    with project.writing() as tx:
        added = enrol(tx, [reader_name(name) for name in names], simulated)
        settings.record(tx, project.actor, "add readers", names=list(added))
        upkeep.rebuild(project, tx)


def enrol(tx: Tx, names: Iterable[str], simulated: bool = False) -> dict[str, Reader]:
    """Put readers on the team. The caller rebuilds, since every route may change."""
    found = readers.ensure(tx, names, simulated)
    for reader in found.values():
        if not reader.active:
            readers.change(tx, reader.key, active=True)
    return found


def known_actor(project: Project, tx: Tx) -> Reader:
    """The actor as a reader. Merely looking at cases does not put them on the team."""
    return readers.ensure(tx, [project.actor])[project.actor]


def join(project: Project, tx: Tx) -> Reader:
    """The actor as a member of the team, which they become with their first read."""
    me = known_actor(project, tx)
    if not me.active:
        enrol(tx, [me.name])
        upkeep.rebuild(project, tx)
    return me
