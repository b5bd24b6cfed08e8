"""Answers that changed, or were reopened, after they had been settled."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from hdm_desktop.domain.records import Answer
from hdm_desktop.domain.words import count, listing
from hdm_desktop.store import changes, settings, sql
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow.project import Project

WHERE_LISTED = "The Team page lists them, as does: hdm export changes PROJECT changes.csv"
T = TypeVar("T")


@dataclass(frozen=True)
class Change:
    """`now` is None while the case is open again."""

    key: int
    name: str
    was: Answer
    now: Answer | None
    reason: str
    at: str


def mark(project: Project) -> int:
    """What to pass to `since` later."""
    with project.reading() as tx:
        return changes.last(tx)


def since(project: Project, mark: int = 0) -> list[Change]:
    with project.reading() as tx:
        return load(tx, mark)


def watching(project: Project, work: Callable[[], T]) -> tuple[T, list[str]]:
    """The work's result, and a note of the settled answers that it changed, if it did."""
    before = mark(project)
    result = work()
    changed = summary(since(project, before))
    return result, [f"{changed} {WHERE_LISTED}"] if changed else []


def load(tx: Tx, after: int = 0, keys: sql.Keys = None) -> list[Change]:
    """The settled answers that no longer hold, oldest first. One that has been settled again is left out."""
    rows = changes.load(tx, after, keys)
    if not rows:
        return []
    settled, names = changes.settled(tx, sorted({row.case for row in rows})), settings.label_names(tx)
    aliases = settings.label_aliases(tx)

    def answer(decision: str, other: str) -> Answer:
        labels = sorted({aliases.get(key, key) for key in sql.unpack(decision)})
        return Answer(tuple(names[key] for key in labels), other=other)

    found: dict[tuple[int, str], Change] = {}
    for row in rows:
        was = answer(row.decision, row.other)
        now = answer(*settled[row.case]) if row.case in settled else None
        if was != now:
            found[row.case, str(was)] = Change(row.case, row.name, was, now, row.reason, row.at)
    return list(found.values())


def summary(found: list[Change], named: bool = True) -> str:
    """It gives no answer away."""

    def some(chosen: list[Change]) -> tuple[int, str]:
        names = list(dict.fromkeys(change.name for change in chosen))
        return len(names), f" ({listing(names)})" if named else ""

    changed, changed_names = some([change for change in found if change.now])
    reopened, reopened_names = some([change for change in found if not change.now])
    parts = []
    if changed:
        parts.append(f"{count(changed, 'settled answer')} changed{changed_names}")
    if reopened:
        parts.append(f"{count(reopened, 'settled case')} reopened{reopened_names}")
    return f"{' and '.join(parts)}." if parts else ""
