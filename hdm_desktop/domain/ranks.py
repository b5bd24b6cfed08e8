"""Which answers stand. An answer names those that it supersedes, and a lower rank never replaces a higher one."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from hdm_desktop.domain.records import Origin

SIGNED = "signed"  # the origin of a read that its reader signed; any other read is imported
RESTATED = (Origin.AUDIT, Origin.SOLO)  # references that only restate an audit case's reads
RANKS: dict[str, int] = {
    Origin.SOLO: 0,
    Origin.AUDIT: 0,
    Origin.IMPORTED: 1,
    Origin.ADJUDICATED: 2,
    SIGNED: 2,
    Origin.CONFIRMED: 3,
}


class Ranked(Protocol):
    """A stored read or reference. `supersedes` holds ids, separated by spaces."""

    @property
    def id(self) -> str: ...
    @property
    def origin(self) -> str: ...
    @property
    def supersedes(self) -> str: ...


Row = TypeVar("Row", bound=Ranked)


def current(rows: Sequence[Row]) -> list[Row]:
    """Those that no later row of at least their rank supersedes, directly or through others."""
    replaced_at = _replacing_ranks(rows, [row for row in rows if row.supersedes])
    return [row for row in rows if replaced_at.get(row.id, -1) < RANKS[row.origin]]


def last_imported(rows: Sequence[Row]) -> list[Row]:
    """The imported rows that no later import supersedes, whether or not a higher rank has since."""
    imported = [row for row in rows if row.origin == Origin.IMPORTED]
    replaced = _replacing_ranks(rows, imported)
    return [row for row in imported if row.id not in replaced]


def superseded_by(origin: str, rows: Sequence[Row]) -> str:
    """What a new answer of this origin supersedes among the earlier `rows`, as it is stored."""
    if not rows:
        return ""
    replaced = [row for row in current(rows) if RANKS[row.origin] <= RANKS[origin]]
    if origin == Origin.IMPORTED:
        replaced += last_imported(rows)
    return " ".join(sorted({row.id for row in replaced}))


def _replacing_ranks(rows: Sequence[Row], replacing: Sequence[Row]) -> dict[str, int]:
    """For each id that one of the `replacing` rows supersedes in the end, the highest rank that does."""
    if not replacing:
        return {}
    parents = {row.id: row.supersedes.split() for row in rows}
    highest: dict[str, int] = {}
    for row in sorted(replacing, key=lambda row: -RANKS[row.origin]):
        waiting = list(parents[row.id])
        while waiting:
            id_ = waiting.pop()
            if id_ not in highest:
                highest[id_] = RANKS[row.origin]
                waiting += parents.get(id_, ())
    return highest
