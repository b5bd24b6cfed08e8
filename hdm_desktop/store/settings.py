"""The project's own facts, its labels, and the record of who did what."""

import uuid
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from hdm_desktop.domain.errors import HdmError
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


def rename_label(tx: Tx, key: int, name: str) -> None:
    labels = schema.labels
    if tx.scalar(sa.select(labels.c.key).where(labels.c.folded == fold_label(name), labels.c.key != key)):
        raise HdmError(f'This project has, or once had, another label called "{name}".')
    tx.execute(labels.update().filter_by(key=key).values(name=name, folded=fold_label(name)))


def was_renamed(tx: Tx, old: str, new: str) -> bool:
    renamings = tx.scalars(sa.select(schema.events.c.detail).filter_by(action="rename label"))
    return (fold_label(old), fold_label(new)) in {
        (fold_label(d["old"]), fold_label(d["new"])) for d in renamings
    }


def label_names(tx: Tx) -> dict[int, str]:
    """By key, retired labels included."""
    own = schema.labels.c.same_as.is_(None)
    return dict(tx.execute(sa.select(schema.labels.c.key, schema.labels.c.name).where(own)).all())


def label_aliases(tx: Tx) -> dict[int, int]:
    """For each label that turned out to be another, that other's key."""
    labels = schema.labels
    return dict(
        tx.execute(sa.select(labels.c.key, labels.c.same_as).where(labels.c.same_as.is_not(None))).all()
    )


def make_alias(tx: Tx, key: int, same_as: int) -> None:
    """It gives up its name, which the other label may then take."""
    labels = schema.labels
    tx.execute(labels.update().filter_by(same_as=key).values(same_as=same_as))
    tx.execute(
        labels.update().filter_by(key=key).values(same_as=same_as, name=labels.c.id, folded=labels.c.id)
    )


def holds_cases(tx: Tx) -> bool:
    return tx.scalar(sa.select(schema.cases.c.key).limit(1)) is not None


def record(tx: Tx, actor: str, action: str, **detail: Any) -> None:
    """Add to the audit trail. `detail` must not identify a patient."""
    sql.add(
        tx,
        schema.events,
        [{"id": uuid.uuid4().hex, "at": sql.now(), "actor": actor, "action": action, "detail": detail}],
    )
