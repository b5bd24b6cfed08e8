"""Reads and references, which are only ever added to, and who has been shown advice.

A row names the ids of the rows that it supersedes, so the current ones are those that none names. Two
copies of a project can each supersede the same row; merged, that is a conflict, and both rows stay current.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa

from hdm_desktop.domain.records import Origin, Outcome
from hdm_desktop.store import pending, sql
from hdm_desktop.store.database import Tx
from hdm_desktop.store.schema import exposures, reads, references, rests_on

Row = TypeVar("Row", bound=Any)
_ID_BITS = 32


class ReadRow(NamedTuple):
    """Of one reader's reads of a case, the one with the highest `rank` is the latest."""

    key: int
    case: int
    reader: int
    asked: str
    present: str
    aided: bool
    acknowledged: bool
    rank: int


class ReferenceRow(NamedTuple):
    key: int
    case: int
    asked: str
    present: str
    origin: str
    id: str
    supersedes: str


@dataclass(frozen=True)
class NewRead:
    id: str
    case: int
    reader: int
    asked: str
    present: str
    aided: bool
    origin: str
    outcome: Outcome = Outcome.ANSWERED
    acknowledged: bool = False
    other: str = ""
    note: str = ""
    boxes: Sequence[Mapping[str, Any]] | None = None
    sides: Mapping[str, str] | None = None
    advice: Mapping[str, Any] | None = None
    advice_shown_at: str | None = None


@dataclass(frozen=True)
class NewReference:
    id: str
    case: int
    asked: str
    present: str
    origin: Origin
    rests_on: Sequence[int] = ()


def current(rows: Sequence[Row]) -> list[Row]:
    """Those of one case's rows that no other supersedes."""
    superseded = {id_ for row in rows for id_ in row.supersedes.split()}
    return [row for row in rows if row.id not in superseded]


def load_reads(tx: Tx, keys: sql.Keys = None) -> list[ReadRow]:
    """Every read of these cases, superseded ones too, in the order in which they were added."""
    statement = (
        sa.select(*reads.c[ReadRow._fields])
        .where(sql.among(reads.c.case, keys), pending.wanted_reads(tx))
        .order_by(reads.c.key)
    )
    return list(map(ReadRow._make, tx.execute(statement).all()))


def read_details(tx: Tx, keys: Sequence[int]) -> dict[int, Any]:
    """Who answered what and when, by the read's key."""
    columns = reads.c[
        "key", "id", "reader", "at", "aided", "present", "outcome", "other", "note", "sides", "boxes"
    ]
    return {row.key: row for row in tx.execute(sa.select(*columns).where(sql.among(reads.c.key, keys))).all()}


def lineages(tx: Tx, keys: sql.Keys) -> dict[tuple[int, int], list[Any]]:
    """For each case and reader, all of their reads."""
    columns = reads.c["key", "id", "case", "reader", "supersedes", "rank", "asked", "present"]
    found = defaultdict(list)
    for row in tx.execute(sa.select(*columns).where(sql.among(reads.c.case, keys))).all():
        found[row.case, row.reader].append(row)
    return found


def add_reads(tx: Tx, new: Sequence[NewRead], actor: str) -> int:
    """Add the reads whose ids are new, each superseding that reader's read of the case. Returns how many."""
    earlier, stamp, rows = (
        lineages(tx, sorted({read.case for read in new})),
        {"actor": actor, "at": sql.now()},
        [],
    )
    for read in new:
        before = earlier.get((read.case, read.reader), ())
        if all(row.id != read.id for row in before):
            # The generation, then the id: an order that every copy of the project agrees on.
            generation = 1 + max((row.rank >> _ID_BITS for row in before), default=-1)
            rank = generation << _ID_BITS | int(read.id[: _ID_BITS // 4], 16)
            rows.append(vars(read) | stamp | {"supersedes": _ids(current(before)), "rank": rank})
    sql.add(tx, reads, rows)
    return len(rows)


def load_references(tx: Tx, keys: sql.Keys = None) -> list[ReferenceRow]:
    """The current references. A case has more than one only after a merge."""
    return current(_all_references(tx, keys))


def dependent_readers(tx: Tx, keys: sql.Keys = None) -> list[tuple[int, int, int]]:
    """(reference, case, reader) wherever a reference rests on that reader's read."""
    statement = sa.select(rests_on.c.reference, reads.c.case, reads.c.reader).join(
        reads, reads.c.key == rests_on.c.read
    )
    chosen = sa.select(references.c.key).where(sql.among(references.c.case, keys))
    return [
        (ref, case, reader)
        for ref, case, reader in tx.execute(statement.where(rests_on.c.reference.in_(chosen)))
    ]


def add_references(tx: Tx, new: Sequence[NewReference], actor: str) -> list[NewReference]:
    """Add the references whose ids are new, each superseding the case's own. Returns those added."""
    keys = [reference.case for reference in new]
    earlier, standing = _all_references(tx, keys), defaultdict(list)
    for row in current(earlier):
        standing[row.case].append(row)
    ids, stamp = {row.id for row in earlier}, {"actor": actor, "at": sql.now()}
    added = [reference for reference in new if reference.id not in ids]
    sql.add(tx, references, [vars(r) | stamp | {"supersedes": _ids(standing[r.case])} for r in added])
    key = {row.id: row.key for row in _all_references(tx, [r.case for r in added if r.rests_on])}
    sql.add(tx, rests_on, [{"reference": key[r.id], "read": read} for r in added for read in r.rests_on])
    return added


def last_reference(tx: Tx) -> int:
    return tx.scalar(sa.select(sa.func.max(references.c.key))) or 0


def shown_at(tx: Tx, case: int, reader: int) -> str | None:
    """When this reader was first shown advice on this case."""
    found: str | None = tx.scalar(sa.select(exposures.c.at).filter_by(case=case, reader=reader))
    return found


def note_shown(tx: Tx, cases: Sequence[int], reader: int) -> None:
    at = sql.now()
    sql.put(tx, exposures, [{"case": case, "reader": reader, "at": at} for case in cases], replace=False)


def signed_since(tx: Tx, readers: Sequence[int], since: str) -> dict[int, int]:
    """How many cases each of these readers has signed from that time on."""
    statement = sa.select(reads.c.reader, sa.func.count(sa.distinct(reads.c.case))).group_by(reads.c.reader)
    recent = statement.where(
        sql.among(reads.c.reader, readers), reads.c.origin == "signed", reads.c.at >= since
    )
    return dict(tx.execute(recent).all())


def advised_cases(tx: Tx) -> set[int]:
    """Cases on which anyone has been shown advice."""
    aided = sa.select(reads.c.case).where(reads.c.aided)
    return set(tx.scalars(sa.union(sa.select(exposures.c.case), aided)))


def cases_read_by(tx: Tx, reader: int) -> list[int]:
    return list(tx.scalars(sa.select(reads.c.case).filter_by(reader=reader).distinct()))


def _all_references(tx: Tx, keys: sql.Keys) -> list[ReferenceRow]:
    statement = sa.select(*references.c[ReferenceRow._fields]).where(sql.among(references.c.case, keys))
    return list(map(ReferenceRow._make, tx.execute(statement).all()))


def _ids(rows: Iterable[Any]) -> str:
    return " ".join(sorted(row.id for row in rows))
