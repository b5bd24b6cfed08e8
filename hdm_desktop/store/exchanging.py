"""What goes out in a work package, and what comes in with a merge."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from hdm_desktop.domain import ranks
from hdm_desktop.domain.records import ModelKind
from hdm_desktop.store import erasing, schema, sql
from hdm_desktop.store.database import Tx
from hdm_desktop.store.transfer import Change, Row, Transfer, rows


@dataclass(frozen=True)
class Taken:
    """`erased` counts the cases that stayed out because their patient was erased here."""

    cases: int
    reads: int
    references: int
    new_labels: list[str]
    touched: list[int]
    erased: int = 0
    refused: int = 0  # answers in a work package that are not its reader's reads of cases that are here


def take_back(source: Tx, target: Tx, hashes: dict[str, str]) -> Taken:
    """What a work package's reader signed on its cases, and nothing else that it may have come to hold."""
    transfer = Transfer(source, target, hashes=hashes)
    new_labels = transfer.labels()
    # The first reader is the one for whom it was made, whatever they are called by now.
    owner = source.scalar(sa.select(sa.func.min(schema.readers.c.key))) or 0
    transfer.readers([owner])
    handed_out = set(target.scalars(sa.select(schema.cases.c.id)))
    transfer.cases([row["key"] for row in rows(source, schema.cases) if row["id"] in handed_out], dict)
    reads = transfer.answers(schema.reads)
    entered = rows(source, schema.references, schema.references.c.origin.not_in(ranks.RESTATED))
    refused = len(entered) + len(rows(source, schema.reads)) - len(transfer.keys["read"])
    return _finish(transfer, Taken(0, reads, 0, new_labels, [], refused=refused))


def take_in(source: Tx, target: Tx, place: Callable[[Row], Row | None]) -> Taken:
    """Everything that people did in `source`. Its models, scores and routes stay there."""
    transfer = Transfer(source, target)
    new_labels = transfer.labels()
    transfer.readers()
    erased = erasing.erased_among(source, target)
    wanted = [key for key in source.scalars(sa.select(schema.cases.c.key)) if key not in erased]
    cases = transfer.cases(wanted, lambda row: row | {"audit_rank": None, "for_everyone": False})
    transfer.images(place)
    transfer.plain(schema.sources)
    reads = transfer.answers(schema.reads)
    # References that only restate audit cases' reads are made again here, from all the reads.
    references = transfer.answers(schema.references, dict, schema.references.c.origin.not_in(ranks.RESTATED))
    transfer.plain(schema.rests_on)
    return _finish(transfer, Taken(cases, reads, references, new_labels, [], len(erased)))


def _finish(transfer: Transfer, taken: Taken) -> Taken:
    target = transfer.target
    for table in (schema.exposures, schema.passes, schema.objections, schema.events):
        transfer.plain(table)
    readers = sa.select(schema.reads.c.reader).distinct()
    target.execute(
        schema.readers.update()
        .where(schema.readers.c.key.in_(readers), ~schema.readers.c.retired)
        .values(active=True)
    )
    return replace(taken, touched=sorted(set(transfer.keys["case"].values())))


def hand_out(
    source: Tx,
    target: Tx,
    reader: int,
    keys: Sequence[int],
    blind: Sequence[int],
    name: Change,
    place: Callable[[Row], Row | None],
) -> None:
    """One reader's cases with the models' output, except on the `blind` ones, and nobody's answers."""
    sql.add(target, schema.labels, rows(source, schema.labels))  # with their keys, which models and fits name
    # A table's file name may well name a patient or a site.
    models = rows(source, schema.models)
    sql.add(
        target,
        schema.models,
        [m | {"source": "table"} if m["kind"] == ModelKind.TABLE else m for m in models],
    )
    sql.add(target, schema.fits, rows(source, schema.fits, schema.fits.c.name == "calibration"))
    transfer = Transfer(source, target)
    transfer.readers([reader])
    transfer.cases(keys, name)
    transfer.images(place)
    for table in (schema.exposures, schema.starters):
        transfer.plain(table)
    for table in (schema.scores, schema.guidance):
        transfer.plain(table, ~sql.among(table.c.case, blind))
