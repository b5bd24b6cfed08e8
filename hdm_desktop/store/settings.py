"""The project's own facts, its labels, and the record of who did what."""

import uuid
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from hdm_desktop.domain.words import fold_label
from hdm_desktop.store import schema, sql
from hdm_desktop.store.database import Tx


def load(tx: Tx) -> dict[str, Any]:
    return dict(tx.execute(sa.select(schema.settings)).all())


def save(tx: Tx, **values: Any) -> None:
    sql.put(tx, schema.settings, [{"name": name, "value": value} for name, value in values.items()])


def add_labels(tx: Tx, names: Sequence[str]) -> None:
    rows = [{"id": uuid.uuid4().hex, "name": name, "folded": fold_label(name)} for name in names]
    sql.put(tx, schema.labels, rows, replace=False)


def label_keys(tx: Tx, names: Sequence[str]) -> tuple[int, ...]:
    keys = dict(tx.execute(sa.select(schema.labels.c.folded, schema.labels.c.key)).all())
    return tuple(keys[fold_label(name)] for name in names)


def record(tx: Tx, actor: str, action: str, **detail: Any) -> None:
    """Add to the audit trail. `detail` must not identify a patient."""
    sql.add(tx, schema.events, [{"at": sql.now(), "actor": actor, "action": action, "detail": detail}])
