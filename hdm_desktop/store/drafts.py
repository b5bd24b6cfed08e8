"""Answers that are not signed yet."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from hdm_desktop.store import sql
from hdm_desktop.store.database import Tx
from hdm_desktop.store.schema import drafts


def load(tx: Tx, case: int, reader: int) -> Mapping[str, Any] | None:
    found: Mapping[str, Any] | None = tx.scalar(
        sa.select(drafts.c.answer).filter_by(case=case, reader=reader)
    )
    return found


def save(tx: Tx, case: int, reader: int, answer: Mapping[str, Any] | None) -> None:
    if answer:
        sql.put(tx, drafts, [{"case": case, "reader": reader, "answer": answer}])
    else:
        tx.execute(drafts.delete().filter_by(case=case, reader=reader))
