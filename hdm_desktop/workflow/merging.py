"""Taking in a work package, another copy of the project, or a backup."""

import tempfile
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.words import count, listing
from hdm_desktop.store import cases, exchanging, settings
from hdm_desktop.workflow import backing_up, changes, copies, salvaging, upkeep
from hdm_desktop.workflow.project import COPIES, SERVER_FILE, STORE_FILE, Project


@dataclass(frozen=True)
class Merged:
    taken: exchanging.Taken
    conflicts: list[str]
    changed: str = ""  # what it does to settled answers
    preview: bool = False
    salvage: tuple[str, ...] = ()  # what was found, if the other store is damaged

    def __str__(self) -> str:
        added = [
            count(n, noun)
            for noun in ("read", "reference", "case")
            for n in [getattr(self.taken, f"{noun}s")]
        ]
        return f"{'Would merge' if self.preview else 'Merged'} {listing(added)}."

    @property
    def notes(self) -> list[str]:
        labels = [
            f'The task lacks the label "{name}". Add it to see those answers.'
            for name in self.taken.new_labels
        ]
        notes = [*self.salvage, *labels]
        if self.taken.refused:
            refused = count(self.taken.refused, "answer")
            notes.append(
                f"Left out {refused}: a work package brings only its reader's reads of this project's cases."
            )
        if self.taken.erased:
            notes.append(f"Left out {count(self.taken.erased, 'case')} of patients who were erased here.")
        if self.changed:
            notes.append(self.changed)
        return notes + [
            f"{name} has answers in conflict. Both are kept, and it waits to be adjudicated."
            for name in self.conflicts
        ]


class _Foreseen(Exception):
    """Takes a merge back once its result is known."""

    def __init__(self, merged: Merged) -> None:
        self.merged = merged


def merge(project: Project, other: Path, preview: bool = False) -> Merged:
    """Nothing is overwritten, so merging twice, or in another order, gives the same history."""
    try:
        return _merge(project, other, preview)
    except _Foreseen as foreseen:
        return foreseen.merged


def _merge(project: Project, other: Path, preview: bool) -> Merged:
    project.need_lead()
    project.need_home()
    store = other / STORE_FILE if other.is_dir() else other
    if (other / SERVER_FILE).exists():
        raise HdmError(f"{other} is on a server. Back it up, and merge the backup.")
    if not store.is_file():
        raise HdmError(f"{other} is not a project, a work package or a backup.")

    def place(image: dict[str, Any]) -> dict[str, Any]:
        """An image that lies inside the other project is copied in, since that folder may not stay."""
        source = store.parent / image["path"]
        if not image["path"].startswith("."):
            return image
        if not preview and source.is_file() and source.resolve().is_relative_to(store.parent.resolve()):
            copies.copy_in(project, source, image["sha256"])
        return image | {"path": f"./{COPIES}/{copies.place(project, image['sha256']).name}"}

    if not preview:
        backing_up.before(project, "merge")
    mark = changes.mark(project)
    with (
        tempfile.TemporaryDirectory(prefix=".merging-", dir=project.folder) as scratch,
        closing(salvaging.open_copy(store, Path(scratch), project)) as database,
        database.reading() as source,
        project.writing() as tx,
    ):
        theirs = settings.load(source)
        if theirs["kind"] != project.task.kind:
            raise HdmError(f"{other} is {theirs['kind']}, and this project is {project.task.kind}.")
        if theirs["synthetic"] and not project.synthetic:
            raise HdmError(f"{other} is synthetic, and must not be mixed with real reads.")
        if theirs.get("package") and theirs["id"] != project.id:
            raise HdmError(f"{other} is a work package of another project.")
        if theirs.get("package"):
            taken = exchanging.take_back(source, tx, theirs.get("originals", {}))
        else:
            taken = exchanging.take_in(source, tx, place)
        cases.set_conflicts(tx, dict.fromkeys(taken.touched, True))  # the rebuild clears those that are none
        if taken.cases or taken.reads or taken.references:
            settings.record(
                tx, project.actor, "merge", reads=taken.reads, references=taken.references, cases=taken.cases
            )
        upkeep.rebuild(project, tx)
        conflicts = [case.name for case in cases.load(tx, taken.touched) if case.conflict]
        merged = Merged(taken, conflicts, salvage=tuple(database.notes))
        if preview:
            changed = changes.summary(changes.load(tx, mark))
            raise _Foreseen(replace(merged, changed=changed and f"After it: {changed}", preview=True))
        return merged
