"""What the stored profiles and routes have yet to take in: a signed read, a case, or the whole project.

A read is committed before anything is derived from it, because only then does a server show its signer
the colleagues' reads that the derivation needs.
"""

import sqlalchemy as sa

from hdm_desktop.store import sql
from hdm_desktop.store.database import Tx
from hdm_desktop.store.schema import pending, reads

_OF_A_READ = pending.c.read_id.is_not(None)
CASES_JUST_READ = sa.select(pending.c.case).where(_OF_A_READ)


def add(tx: Tx, case: int | None, signer: int | None = None, read_id: str | None = None) -> None:
    """With no case, the whole project is to be rebuilt."""
    sql.add(tx, pending, [{"case": case, "signer": signer, "read_id": read_id}])


def load(tx: Tx, signer: int | None = None) -> set[int | None]:
    """The cases; by default everyone's."""
    return set(
        tx.scalars(sa.select(pending.c.case).filter_by(**{} if signer is None else {"signer": signer}))
    )


def clear(tx: Tx, keys: sql.Keys) -> None:
    tx.execute(pending.delete().where(sql.among(pending.c.case, keys)))


def left_out(tx: Tx) -> Tx:
    """From now on this transaction loads only the reads that the profiles count."""
    return tx.execution_options(counted_only=True)


def wanted_reads(tx: Tx) -> sa.ColumnElement[bool]:
    counted_only = tx.get_execution_options().get("counted_only")
    return reads.c.id.not_in(sa.select(pending.c.read_id).where(_OF_A_READ)) if counted_only else sa.true()
