"""The one way in which rows ever leave the store."""

from collections.abc import Sequence

import sqlalchemy as sa

from hdm_desktop.store import sql
from hdm_desktop.store.database import Tx
from hdm_desktop.store.schema import cases, erased, metadata, references, rests_on


def erase_cases(tx: Tx, keys: Sequence[int]) -> None:
    """Their ids stay behind: the triggers look for them, and a merge does not bring such a case back."""
    chosen = sql.among(cases.c.key, keys)
    tx.execute(erased.insert().from_select(["id"], sa.select(cases.c.id).where(chosen)))
    tx.execute(
        rests_on.delete().where(
            rests_on.c.reference.in_(sa.select(references.c.key).where(sql.among(references.c.case, keys)))
        )
    )
    for table in reversed(metadata.sorted_tables):
        if "case" in table.c:
            tx.execute(table.delete().where(sql.among(table.c.case, keys)))
    tx.execute(cases.delete().where(chosen))
