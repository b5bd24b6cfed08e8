"""Reads and references, which are only ever added to, and who has been shown advice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from hdm_desktop.domain.records import Origin, Outcome
from hdm_desktop.store import sql
from hdm_desktop.store.database import Tx
from hdm_desktop.store.schema import exposures, reads, references, rests_on


class ReadRow(NamedTuple):
    key: int
    case: int
    reader: int
    asked: str
    present: str
    outcome: str
    aided: bool
    acknowledged: bool
    supersedes: int | None


class ReferenceRow(NamedTuple):
    key: int
    case: int
    asked: str
    present: str
    origin: str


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


def load_reads(tx: Tx, keys: sql.Keys = None) -> list[ReadRow]:
    """Every read of these cases, superseded ones too, in the order in which they were added."""
    statement = (
        sa.select(*reads.c[ReadRow._fields]).where(sql.among(reads.c.case, keys)).order_by(reads.c.key)
    )
    return list(map(ReadRow._make, tx.execute(statement).all()))


def read_details(tx: Tx, keys: Sequence[int]) -> dict[int, Mapping[str, Any]]:
    """All columns of some reads, by the read's key."""
    return {
        row.key: row._asdict() for row in tx.execute(sa.select(reads).where(sql.among(reads.c.key, keys)))
    }


def add_reads(tx: Tx, new: Sequence[NewRead], actor: str) -> int:
    """Add the reads whose ids are new, each superseding that reader's read of the case. Returns how many."""
    touched = sql.among(reads.c.case, sorted({read.case for read in new}))
    old = tx.execute(sa.select(*reads.c["id", "case", "reader", "key"]).where(touched).order_by(reads.c.key))
    ids, latest = set(), {}
    for id_, case, reader, key in old:
        ids.add(id_)
        latest[case, reader] = key
    stamp = {"actor": actor, "at": sql.now()}
    rows = [vars(r) | stamp | {"supersedes": latest.get((r.case, r.reader))} for r in new if r.id not in ids]
    sql.add(tx, reads, rows)
    return len(rows)


def _current_references(keys: sql.Keys) -> sa.ColumnElement[bool]:
    later = references.alias()
    return sql.among(references.c.case, keys) & ~sa.exists().where(later.c.supersedes == references.c.key)


def load_references(tx: Tx, keys: sql.Keys = None) -> list[ReferenceRow]:
    """The references that nothing supersedes."""
    statement = sa.select(*references.c[ReferenceRow._fields]).where(_current_references(keys))
    return list(map(ReferenceRow._make, tx.execute(statement).all()))


def dependent_readers(tx: Tx, keys: sql.Keys = None) -> list[tuple[int, int]]:
    """(case, reader) wherever the case's reference rests on that reader's read."""
    statement = (
        sa.select(reads.c.case, reads.c.reader)
        .select_from(references.join(rests_on, rests_on.c.reference == references.c.key))
        .join(reads, reads.c.key == rests_on.c.read)
        .where(_current_references(keys))
    )
    return [(case, reader) for case, reader in tx.execute(statement)]


def add_references(tx: Tx, new: Sequence[NewReference], actor: str) -> list[NewReference]:
    """Add the references whose ids are new, each superseding the case's own. Returns those added."""
    keys = [reference.case for reference in new]
    by_id = sa.select(references.c.id, references.c.key).where(sql.among(references.c.case, keys))
    ids, current = set(tx.scalars(by_id)), {row.case: row.key for row in load_references(tx, keys)}
    added, stamp = [r for r in new if r.id not in ids], {"actor": actor, "at": sql.now()}
    sql.add(tx, references, [vars(r) | stamp | {"supersedes": current.get(r.case)} for r in added])
    key = dict(tx.execute(by_id).all())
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


def count_reads(tx: Tx) -> dict[int, tuple[int, int]]:
    """For each reader, the cases that they have read, and how many of those with advice."""
    aided = sa.func.count(sa.distinct(sa.case((reads.c.aided, reads.c.case))))
    statement = sa.select(reads.c.reader, sa.func.count(sa.distinct(reads.c.case)), aided).group_by(
        reads.c.reader
    )
    return {reader: (cases, with_advice) for reader, cases, with_advice in tx.execute(statement)}


def cases_read_by(tx: Tx, reader: int) -> list[int]:
    return list(tx.scalars(sa.select(reads.c.case).filter_by(reader=reader).distinct()))
