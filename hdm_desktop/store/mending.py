"""What a restored or salvaged store needs before anything can be derived from it again."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from hdm_desktop.domain.records import ModelKind
from hdm_desktop.domain.words import fold_label
from hdm_desktop.store import derived, erasing, schema, settings, sql, transfer
from hdm_desktop.store.database import Tx
from hdm_desktop.store.salvage import DERIVED, ERASURES

Erasures = dict[str, list[transfer.Row]]


def clear_derived(tx: Tx) -> None:
    for name in DERIVED:
        tx.execute(schema.metadata.tables[name].delete())
    derived.drop_fit(tx, "team")


def read_every_row(tx: Tx) -> None:
    """SQLite checks its structure, and not whether a text is still UTF-8 or JSON. Loading it raises if not."""
    for table in schema.metadata.tables.values():
        texts = [column for column in table.c if isinstance(column.type, sa.String | sa.JSON)]
        if texts:
            deque(tx.execute(sa.select(*texts)), maxlen=0)


def erasures(tx: Tx) -> Erasures:
    return {name: transfer.rows(tx, schema.metadata.tables[name]) for name in ERASURES}


def repeat_erasures(tx: Tx, later: Erasures) -> None:
    """Erase from an earlier state of a project what has been erased from it since."""
    ids = {row["id"] for row in later["erased"]}
    if keys := [key for key, id_ in tx.execute(sa.select(*schema.cases.c["key", "id"])) if id_ in ids]:
        erasing.erase_cases(tx, keys)
        derived.drop_fit(tx, "calibration")  # it may hold their embeddings
    for name, rows in later.items():
        sql.put(tx, schema.metadata.tables[name], rows, replace=False)


def count_reads(tx: Tx) -> int:
    return tx.scalar(sa.select(sa.func.count()).select_from(schema.reads)) or 0


def has_simulated_readers(tx: Tx) -> bool:
    return bool(tx.scalar(sa.select(sa.exists().where(schema.readers.c.simulated))))


def last_task(tx: Tx) -> dict[str, Any] | None:
    """The task as the trail has it."""
    task = None
    for action, detail in _task_changes(tx):
        if action == "set task":
            task = detail
        elif task:
            for names in ("labels", "critical"):
                task[names] = [detail["new"] if name == detail["old"] else name for name in task[names]]
    return task


def mend_labels(tx: Tx, names: Sequence[str]) -> bool:
    """See that the task's labels exist. Returns False if their keys, which reads name, had to be assumed."""
    labels = schema.labels
    if not _has_labels(tx):
        for action, detail in _task_changes(tx):
            if action == "set task":
                settings.add_labels(tx, detail["labels"])
            else:
                renamed = labels.update().filter_by(folded=fold_label(detail["old"]))
                tx.execute(renamed.values(name=detail["new"], folded=fold_label(detail["new"])))
    known = _has_labels(tx)
    settings.add_labels(tx, names)
    for name in names:  # an index remembers only the folded name
        tx.execute(labels.update().filter_by(folded=fold_label(name)).values(name=name))
    return known


def mend_active_models(tx: Tx, choose: bool) -> None:
    """Forget a scorer or guide that is lost. With `choose`, the latest stands in where the choice itself is."""
    models = schema.models
    facts = settings.load(tx)
    for role, suits in (
        ("scorer", models.c.kind != ModelKind.VLM),
        ("guide", models.c.kind == ModelKind.VLM),
    ):
        keys = list(tx.scalars(sa.select(models.c.key).where(suits).order_by(models.c.key)))
        if role in facts and facts[role] not in keys:
            tx.execute(schema.settings.delete().filter_by(name=role))
        elif choose and keys and role not in facts:
            settings.save(tx, **{role: keys[-1]})


def _has_labels(tx: Tx) -> bool:
    return tx.scalar(sa.select(schema.labels.c.key).limit(1)) is not None


def _task_changes(tx: Tx) -> list[tuple[str, dict[str, Any]]]:
    events = schema.events
    statement = sa.select(*events.c["action", "detail"]).where(
        events.c.action.in_(("set task", "rename label"))
    )
    return [(action, detail) for action, detail in tx.execute(statement.order_by(events.c.key))]
