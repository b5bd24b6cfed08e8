"""An open project, and who is acting in it."""

import getpass
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import compress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from hdm_desktop import places
from hdm_desktop.decide.arrays import Bools, Ints
from hdm_desktop.domain.errors import Dropped, HdmError, TaskChanged
from hdm_desktop.domain.task import Kind, Routing, SetMethod, Task
from hdm_desktop.store import settings, sql
from hdm_desktop.store.database import Database, Tx

T = TypeVar("T")
PATIENCE_SECONDS = 30
TASK_FILE, STORE_FILE, SERVER_FILE = "task.toml", "store.sqlite", "server.json"
COPIES = "images"  # the folder of images that were copied in


@dataclass(frozen=True)
class Project:
    """Every use case takes one, and so knows who acts. Copies from `acting_as` share the store."""

    folder: Path
    task: Task
    actor: str
    id: str
    synthetic: bool
    package_of: str  # in a work package, its reader
    label_keys: tuple[int, ...]
    database: Database = field(repr=False)
    lead: bool = True  # on a local project everyone is
    cache: dict[str, Any] = field(default_factory=dict, repr=False)
    label_aliases: Mapping[int, int] = field(default_factory=dict)  # see `settings.label_aliases`
    notices: list[str] = field(default_factory=list)  # what opening it did, for whoever opened it

    def acting_as(self, name: str) -> "Project":
        return replace(self, actor=reader_name(name))

    @property
    def shared(self) -> bool:
        return self.database.shared

    @property
    def private_store(self) -> Path:
        """The store's file, beside which its backups go. For a server's it is only a place."""
        return (places.private_store(self.id) if self.shared else self.folder) / STORE_FILE

    def reading(self) -> AbstractContextManager[Tx]:
        return self._checked(self.database.reading())

    def writing(self) -> AbstractContextManager[Tx]:
        """A change to the project, which is a lead's to make."""
        self.need_lead()
        return self._checked(self.database.writing())

    def adding(self) -> AbstractContextManager[Tx]:
        """The actor's own read, draft or lease."""
        return self._checked(self.database.adding())

    def counting(self) -> AbstractContextManager[Tx]:
        """To take the actor's own reads into the profiles and routes. It may raise `Busy`."""
        return self._checked(self.database.writing(hurried=True))

    def need_lead(self) -> None:
        if not self.lead:
            raise HdmError("On a server, only a lead may do that.")

    def need_home(self) -> None:
        if self.package_of:
            raise HdmError(
                "A work package only takes its reader's own reads. That is for the lead's project."
            )

    def close(self) -> None:
        self.database.close()

    def pack(self, chosen: Bools) -> str:
        """An (L,) choice of labels as it is stored."""
        return sql.pack(compress(self.label_keys, chosen.tolist()))

    def label_key(self, label: str) -> int:
        return self.label_keys[self.task.labels.index(label)]

    def mask(self, labels: Iterable[str]) -> Bools:
        return np.isin(self.task.labels, [self.task.label(label) for label in labels])

    def names(self, chosen: Bools) -> tuple[str, ...]:
        return tuple(compress(self.task.labels, chosen.tolist()))

    def unpack(self, packed: Sequence[str]) -> Bools:
        """Stored choices of labels as (N, L). Labels that the task no longer lists are left out."""
        place: dict[str, int] = {}
        rows = [place.setdefault(text, len(place)) for text in packed]
        distinct = [[key in keys for key in self.label_keys] for keys in map(self.stored_keys, place)]
        masks: Bools = np.array(distinct, bool).reshape(len(place), len(self.label_keys))[rows]
        return masks

    def ticks(self, rows: Sequence[Any]) -> Ints:
        """(N, L) ticks of stored reads or references."""
        asked, present = self.unpack([row.asked for row in rows]), self.unpack([row.present for row in rows])
        return np.where(asked, present, -1).astype(np.int8)

    def outdated(self, rows: Sequence[Any]) -> Bools:
        """(N,): which stored reads or references the task's labels can no longer express.

        Such an answer names a retired label, and was not asked about what may have taken its place.
        """
        labels = set(self.label_keys)

        @cache
        def is_outdated(asked: str, present: str) -> bool:
            if asked and not labels & self.stored_keys(asked):
                return True
            return bool(self.stored_keys(present) - labels) and (
                self.task.single or bool(labels - self.stored_keys(asked))
            )

        return np.array([is_outdated(row.asked, row.present) for row in rows], bool)

    def stored_keys(self, packed: str) -> set[int]:
        """The labels of a stored choice, retired ones included."""
        return {self.label_aliases.get(key, key) for key in sql.unpack(packed)}

    @contextmanager
    def _checked(self, transaction: AbstractContextManager[Tx]) -> Iterator[Tx]:
        with transaction as tx:
            if settings.load(tx)["task"] != stored_task(self.task):
                raise TaskChanged(
                    "The project's task or store has changed since it was opened. Open it again."
                )
            yield tx


def persistently(work: Callable[[], T]) -> T:
    """Repeat work that is safe to repeat until the server is back, as after a restart."""
    end = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < end:
        with suppress(Dropped):
            return work()
        time.sleep(0.25)
    return work()


def stored_task(task: Task) -> dict[str, Any]:
    """As the store keeps it."""
    return {name: list(value) if isinstance(value, tuple) else value for name, value in vars(task).items()}


def task_as_stored(stored: dict[str, Any]) -> Task:
    kinds = {"kind": Kind, "labels": tuple, "critical": tuple, "sets": SetMethod, "routing": Routing}
    return Task(**stored | {name: kind(stored[name]) for name, kind in kinds.items()})


def login() -> str:
    """The person logged in to the computer."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "reader"


def reader_name(typed: str) -> str:
    if not typed.strip():
        raise HdmError("A reader needs a name.")
    return " ".join(typed.split())
