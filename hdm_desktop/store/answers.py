"""Reads and references, which are only ever added to, and who has been shown advice.

A row names the ids of the rows that it supersedes, and `domain.ranks` says which are current. Two copies of a
project can each supersede the same row; merged, that is a conflict, and both rows stay current.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from hdm_desktop.domain import ranks
from hdm_desktop.domain.records import Origin, Outcome
from hdm_desktop.store import pending, sql
from hdm_desktop.store.database import Tx
from hdm_desktop.store.schema import exposures, reads, references, rests_on

_ID_BITS = 32


class ReadRow(NamedTuple):
    """Of one reader's reads of a case, a signed one stands over any imported, and then the highest `rank`."""

    key: int
    case: int
    reader: int
    asked: str
    present: str
    aided: bool
    acknowledged: bool
    rank: int
    origin: str
    outcome: str
    other: str
    seconds: float | None


class ReferenceRow(NamedTuple):
    key: int
    case: int
    asked: str
    present: str
    origin: str
    id: str
    supersedes: str
    other: str | None

    @property
    def withdraws(self) -> bool:
        """An imported row in which nothing was asked takes the last import back, and is no reference."""
        return self.origin == Origin.IMPORTED and not self.asked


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
    seconds: float | None = None


@dataclass(frozen=True)
class NewReference:
    id: str
    case: int
    asked: str
    present: str
    origin: Origin
    rests_on: Sequence[int] = ()
    other: str | None = None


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
    lineage = reads.c["key", "id", "case", "reader", "supersedes", "rank", "origin"]
    columns = [*lineage, *reads.c["asked", "present", "aided", "outcome", "other", "note", "sides"]]
    found = defaultdict(list)
    for row in tx.execute(sa.select(*columns).where(sql.among(reads.c.case, keys))).all():
        found[row.case, row.reader].append(row)
    return found


def add_reads(tx: Tx, new: Sequence[NewRead], actor: str) -> int:
    """Add the reads whose ids are new, each superseding what its rank may. Returns how many."""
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
            supersedes = ranks.superseded_by(read.origin, before)
            rows.append(vars(read) | stamp | {"supersedes": supersedes, "rank": rank})
    sql.add(tx, reads, rows)
    return len(rows)


def load_references(tx: Tx, keys: sql.Keys = None) -> list[ReferenceRow]:
    """The current references. A case may have several, of different ranks or from a merge."""
    return [row for row in ranks.current(_all_references(tx, keys)) if not row.withdraws]


def reference_lineages(tx: Tx, keys: sql.Keys) -> dict[int, list[ReferenceRow]]:
    """For each case, all of its references."""
    found = defaultdict(list)
    for row in _all_references(tx, keys):
        found[row.case].append(row)
    return found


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


def add_references(tx: Tx, new: Sequence[NewReference], actor: str) -> None:
    """At most one for a case. Each supersedes what its rank may."""
    earlier = reference_lineages(tx, [reference.case for reference in new])
    stamp = {"actor": actor, "at": sql.now()}
    rows = [vars(r) | stamp | {"supersedes": ranks.superseded_by(r.origin, earlier[r.case])} for r in new]
    sql.add(tx, references, rows)
    key = {row.id: row.key for row in _all_references(tx, [r.case for r in new if r.rests_on])}
    sql.add(tx, rests_on, [{"reference": key[r.id], "read": read} for r in new for read in r.rests_on])


def last_reference(tx: Tx, origin: Origin | None = None) -> int:
    chosen = sa.true() if origin is None else references.c.origin == origin
    return tx.scalar(sa.select(sa.func.max(references.c.key)).where(chosen)) or 0


def last_read(tx: Tx) -> int:
    return tx.scalar(sa.select(sa.func.max(reads.c.key))) or 0


def answered_cases(tx: Tx) -> list[int]:
    """Those with a read or a reference, in order."""
    return sorted(tx.scalars(sa.union(sa.select(reads.c.case), sa.select(references.c.case))))


def cases_with_imported_reference(tx: Tx, keys: sql.Keys) -> set[int]:
    """Whether or not it still stands."""
    imported = sa.select(references.c.case).filter_by(origin=Origin.IMPORTED)
    return set(tx.scalars(imported.where(sql.among(references.c.case, keys))))


def latest_signed(tx: Tx, reader: int, most: int) -> list[ReadRow]:
    """This reader's last signed reads, newest first."""
    own = sa.select(*reads.c[ReadRow._fields]).filter_by(reader=reader, origin=ranks.SIGNED)
    return list(map(ReadRow._make, tx.execute(own.order_by(reads.c.key.desc()).limit(most)).all()))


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
        sql.among(reads.c.reader, readers), reads.c.origin == ranks.SIGNED, reads.c.at >= since
    )
    return dict(tx.execute(recent).all())


def advised_cases(tx: Tx) -> set[int]:
    """Cases on which anyone has been shown advice."""
    aided = sa.select(reads.c.case).where(reads.c.aided)
    return set(tx.scalars(sa.union(sa.select(exposures.c.case), aided)))


def unreadable_cases(tx: Tx) -> set[int]:
    """Cases that a reader or an adjudicator has called unreadable."""
    by_readers = sa.select(reads.c.case).filter_by(outcome=Outcome.UNREADABLE)
    by_adjudicators = (
        sa.select(references.c.case).filter_by(asked="").where(references.c.origin != Origin.IMPORTED)
    )
    return set(tx.scalars(sa.union(by_readers, by_adjudicators)))


def label_sets_asked(tx: Tx) -> set[str]:
    """Each stored choice of labels on which some read or reference gives an answer."""
    return set(tx.scalars(sa.union(sa.select(reads.c.asked), sa.select(references.c.asked))))


def cases_read_by(tx: Tx, reader: int) -> list[int]:
    return list(tx.scalars(sa.select(reads.c.case).filter_by(reader=reader).distinct()))


def _all_references(tx: Tx, keys: sql.Keys) -> list[ReferenceRow]:
    statement = sa.select(*references.c[ReferenceRow._fields]).where(sql.among(references.c.case, keys))
    return list(map(ReferenceRow._make, tx.execute(statement).all()))
