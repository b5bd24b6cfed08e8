"""Models, and what they have produced: scores and guidance."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from hdm_desktop.domain.records import Guidance, Model, ModelKind
from hdm_desktop.store import sql
from hdm_desktop.store.database import Tx
from hdm_desktop.store.schema import guidance, models, objections, scores

_STORED = np.dtype("<f4")


def ensure_model(tx: Tx, model: Model, labels: Sequence[int] | None = None) -> int:
    row = asdict(model) | {"classes": "\n".join(model.classes)}
    insert = models.insert().values(**row, labels=labels).returning(models.c.key)
    return int(tx.scalar(sa.select(models.c.key).filter_by(**row)) or tx.execute(insert).scalar_one())


def model_columns(tx: Tx, key: int) -> list[int] | None:
    """The labels of a model that gives a score for each; None for an encoder."""
    found: list[int] | None = tx.scalar(sa.select(models.c.labels).filter_by(key=key))
    return found


def gives_logits(tx: Tx, key: int) -> bool:
    return bool(tx.scalar(sa.select(models.c.logits).filter_by(key=key)))


def mark_logits(tx: Tx, key: int) -> None:
    tx.execute(models.update().filter_by(key=key).values(logits=True))


def load_model(tx: Tx, key: int) -> Model:
    row = tx.execute(sa.select(models).filter_by(key=key)).one()
    classes = tuple(row.classes.splitlines())
    return Model(ModelKind(row.kind), row.source, row.revision, row.preprocessing, row.bits, classes)


def load_models(tx: Tx) -> dict[int, Model]:
    """Every model that the project has used, by key."""
    return {key: load_model(tx, key) for key in tx.scalars(sa.select(models.c.key)).all()}


def set_revision(tx: Tx, key: int, revision: str) -> None:
    tx.execute(models.update().filter_by(key=key).values(revision=revision))


def load_scores(tx: Tx, model: int, keys: sql.Keys) -> tuple[list[int], NDArray[np.float32]]:
    """The cases that have this model's output, in order, and their (N, D) outputs."""
    statement = sa.select(scores.c.case, scores.c.vector).filter_by(model=model).order_by(scores.c.case)
    rows = tx.execute(statement.where(sql.among(scores.c.case, keys))).all()
    flat = np.frombuffer(b"".join(vector for _, vector in rows), _STORED)
    return [case for case, _ in rows], flat.reshape(len(rows), -1 if rows else 0)


def scored_cases(tx: Tx, model: int, keys: sql.Keys = None) -> set[int]:
    return set(
        tx.scalars(sa.select(scores.c.case).filter_by(model=model).where(sql.among(scores.c.case, keys)))
    )


def count_scored(tx: Tx, model: int) -> int:
    return tx.scalar(sa.select(sa.func.count()).select_from(scores).filter_by(model=model)) or 0


def save_scores(tx: Tx, model: int, vectors: Mapping[int, NDArray[Any]]) -> None:
    rows = [{"model": model, "case": c, "vector": v.astype(_STORED).tobytes()} for c, v in vectors.items()]
    sql.put(tx, scores, rows)


def forget_image_outputs(tx: Tx, keys: list[int]) -> None:
    """Drop what models made of these cases' images, when another image becomes the scored one."""
    from_images = sa.select(models.c.key).where(models.c.kind != ModelKind.TABLE)
    for table in (scores, guidance):
        tx.execute(table.delete().where(sql.among(table.c.case, keys), table.c.model.in_(from_images)))


def load_guidance(tx: Tx, case: int, label: int, model: int, prompt: str) -> tuple[str, str, int] | None:
    statement = sa.select(*guidance.c["in_favour", "against", "tokens"])
    row = tx.execute(statement.filter_by(case=case, label=label, model=model, prompt=prompt)).first()
    return row and (row.in_favour, row.against, row.tokens)


def save_guidance(tx: Tx, case: int, label: int, model: int, prompt: str, text: Guidance) -> None:
    sql.put(tx, guidance, [asdict(text) | {"case": case, "label": label, "model": model, "prompt": prompt}])


def load_objections(tx: Tx, case: int, reader: int) -> set[tuple[int, str, str]]:
    """The label, side and text of the arguments that this reader has flagged as wrong."""
    statement = sa.select(*objections.c["label", "side", "argument"]).filter_by(case=case, reader=reader)
    return {(label, side, argument) for label, side, argument in tx.execute(statement)}


def set_objection(tx: Tx, stands: bool, **which: Any) -> None:
    tx.execute(objections.delete().filter_by(**which))
    sql.add(tx, objections, [which | {"at": sql.now()}] * stands)


def count_objections(tx: Tx) -> int:
    return tx.scalar(sa.select(sa.func.count()).select_from(objections)) or 0
