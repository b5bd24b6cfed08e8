"""Readers."""

import uuid
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

import sqlalchemy as sa

from hdm_desktop.domain.records import Reader
from hdm_desktop.domain.words import fold
from hdm_desktop.store import sql
from hdm_desktop.store.database import Tx
from hdm_desktop.store.schema import readers


def everyone(tx: Tx) -> list[Reader]:
    """In order of key, which is the order of readers in every array."""
    columns = [readers.c[field.name] for field in fields(Reader)]
    return [Reader(*row) for row in tx.execute(sa.select(*columns).order_by(readers.c.key))]


def ensure(tx: Tx, names: Iterable[str], simulated: bool = False) -> dict[str, Reader]:
    """The readers of these names, added (but not to the team) where new."""
    known = {fold(reader.name): reader for reader in everyone(tx)}
    names = list(dict.fromkeys(names))
    new = {fold(name): name for name in reversed(names) if fold(name) not in known}
    if new:
        base = {"active": False, "simulated": simulated, "retired": False, "available": True, "cost": 1.0}
        rows = [
            base | {"id": uuid.uuid4().hex, "name": new[folded], "folded": folded} for folded in sorted(new)
        ]
        sql.add(tx, readers, rows)
        known = {fold(reader.name): reader for reader in everyone(tx)}
    return {name: known[fold(name)] for name in names}


def newcomer(name: str, key: int) -> Reader:
    """A member of the team who is not stored."""
    return Reader(key, "", name, active=True, simulated=False)


def change(tx: Tx, key: int, /, **values: Any) -> None:
    if "name" in values:
        values["folded"] = fold(values["name"])
    tx.execute(readers.update().where(readers.c.key == key).values(values))
