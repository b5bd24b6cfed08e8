"""Which database role is which reader, and who leads."""

from typing import NamedTuple

import sqlalchemy as sa

from hdm_desktop.store import sql
from hdm_desktop.store.database import Tx
from hdm_desktop.store.schema import accounts, pulse


class Account(NamedTuple):
    role: str
    reader: int
    lead: bool


def everyone(tx: Tx) -> list[Account]:
    return list(map(Account._make, tx.execute(sa.select(accounts))))


def signed_in(tx: Tx) -> str:
    return str(tx.scalar(sa.select(sa.func.session_user())))


def role_exists(tx: Tx, role: str) -> bool:
    return bool(tx.scalar(sa.text("SELECT true FROM pg_roles WHERE rolname = :role"), {"role": role}))


def give(tx: Tx, reader: int, role: str, lead: bool) -> None:
    """The reader's one account; none if `role` is empty."""
    tx.execute(accounts.delete().where(accounts.c.reader == reader, accounts.c.role != role))
    sql.put(tx, accounts, [Account(role, reader, lead)._asdict()] * bool(role))


def last_beat(tx: Tx) -> str:
    """It changes whenever anything that windows show may have."""
    return tx.scalar(sa.select(pulse.c.beat)) or ""
