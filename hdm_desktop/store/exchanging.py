"""What goes out in a work package, and what comes in with a merge."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from hdm_desktop.domain.records import Origin
from hdm_desktop.store import schema, sql
from hdm_desktop.store.database import Tx
from hdm_desktop.store.transfer import Change, Row, Transfer, rows


@dataclass(frozen=True)
class Taken:
    cases: int
    reads: int
    references: int
    new_labels: list[str]
    touched: list[int]


def take_in(source: Tx, target: Tx, hashes: dict[str, str], place: Callable[[Row], Row | None]) -> Taken:
    """Everything that people did in `source`. Its models, scores and routes stay there."""
    transfer = Transfer(source, target, hashes=hashes)
    new_labels = transfer.labels()
    transfer.readers()
    cases = transfer.cases(None, lambda row: row | {"audit_rank": None, "for_everyone": False})
    transfer.images(place)
    reads = transfer.answers(schema.reads)
    # References that only restate audit cases' reads are made again here, from all the reads.
    references = transfer.answers(
        schema.references, dict, schema.references.c.origin.not_in((Origin.SOLO, Origin.AUDIT))
    )
    for table in (schema.rests_on, schema.exposures, schema.passes, schema.objections, schema.events):
        transfer.plain(table)
    readers = sa.select(schema.reads.c.reader).distinct()
    target.execute(
        schema.readers.update()
        .where(schema.readers.c.key.in_(readers), ~schema.readers.c.retired)
        .values(active=True)
    )
    return Taken(cases, reads, references, new_labels, sorted(set(transfer.keys["case"].values())))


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
    sql.add(target, schema.models, rows(source, schema.models))
    sql.add(target, schema.fits, rows(source, schema.fits, schema.fits.c.name == "calibration"))
    transfer = Transfer(source, target)
    transfer.readers([reader])
    transfer.cases(keys, name)
    transfer.images(place)
    for table in (schema.exposures, schema.starters):
        transfer.plain(table)
    for table in (schema.scores, schema.guidance):
        transfer.plain(table, ~sql.among(table.c.case, blind))
