"""Who is at work on which case. A lease runs out by the server's clock, so a crash frees its cases."""

from collections.abc import Sequence
from typing import Literal

import sqlalchemy as sa

from hdm_desktop.store import sql
from hdm_desktop.store.database import Tx
from hdm_desktop.store.schema import leases

Work = Literal["read", "score"]
_NOW = sa.cast(sa.extract("epoch", sa.func.now()), sa.Float)


def take(tx: Tx, work: Work, holder: str, keys: Sequence[int], seconds: float) -> list[int]:
    """Take or renew those of these cases that nobody else holds, and return them."""
    if not keys:
        return []
    free = (leases.c.holder == holder) | (leases.c.until < _NOW)
    lease = {"holder": holder, "until": _NOW + seconds}
    # In order, so that two takers cannot wait for each other.
    statement = sql.insert(tx.dialect.name, leases).values(
        [lease | {"case": k, "work": work} for k in sorted(keys)]
    )
    return list(
        tx.scalars(
            statement.on_conflict_do_update(
                index_elements=leases.primary_key, set_=lease, where=free
            ).returning(leases.c.case)
        )
    )


def release(tx: Tx, work: Work, holder: str, keys: sql.Keys = None, keeping: Sequence[int] = ()) -> None:
    chosen = sql.among(leases.c.case, keys) & ~sql.among(leases.c.case, keeping)
    tx.execute(leases.delete().filter_by(work=work, holder=holder).where(chosen))


def of_others(work: Work, holder: str) -> sa.Select[int]:
    return sa.select(leases.c.case).where(
        leases.c.work == work, leases.c.holder != holder, leases.c.until >= _NOW
    )


def holders(tx: Tx, work: Work, but: str) -> dict[int, str]:
    return dict(tx.execute(of_others(work, but).add_columns(leases.c.holder)).all())
