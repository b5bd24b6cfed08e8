"""The one way in which rows ever leave the store."""

import hmac
from collections import defaultdict
from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from hdm_desktop.domain import patients
from hdm_desktop.domain.names import without_zeros
from hdm_desktop.domain.words import fold
from hdm_desktop.store import cases as case_rows
from hdm_desktop.store import settings, sql
from hdm_desktop.store.database import Tx
from hdm_desktop.store.schema import cases, erased, metadata, references, rests_on

_ANYONE = "*"  # in place of an identity


def erase_cases(tx: Tx, keys: Sequence[int], identities: Sequence[str] = ()) -> None:
    """Their ids stay behind for the triggers, and keyed digests by which a merge knows the patient again."""
    chosen, salt = sql.among(cases.c.key, keys), settings.load(tx)["salt"]
    rows, images = case_rows.load(tx, keys), _image_marks(tx, keys)
    marks = {
        mark for case in rows for mark in (*images[case.key], *_case_marks(case, [_ANYONE, *identities]))
    }
    ids = [*(case.id for case in rows), *(_digest(salt, mark) for mark in marks)]
    sql.put(tx, erased, [{"id": id_} for id_ in ids], replace=False)
    tx.execute(
        rests_on.delete().where(
            rests_on.c.reference.in_(sa.select(references.c.key).where(sql.among(references.c.case, keys)))
        )
    )
    for table in reversed(metadata.sorted_tables):
        if "case" in table.c:
            tx.execute(table.delete().where(sql.among(table.c.case, keys)))
    tx.execute(cases.delete().where(chosen))


def was_erased(tx: Tx, case_id: str) -> bool:
    return tx.scalar(sa.select(erased.c.id).filter_by(id=case_id)) is not None


def erased_among(source: Tx, target: Tx) -> set[int]:
    """The cases of `source` that were erased in `target`, or whose images or patient were, and are not back."""
    gone = set(target.scalars(sa.select(erased.c.id)))
    if not gone:
        return set()
    salt, images = settings.load(target)["salt"], _image_marks(source, None)
    here = {mark for marks in _image_marks(target, None).values() for mark in marks}
    here_ids = set(target.scalars(sa.select(cases.c.id)))
    found = set()
    for case in case_rows.load(source):
        # An id alone could be the erased patient, whichever of the two sides lacks the particulars.
        marks = [*images[case.key], *_case_marks(case, [case.identity or _ANYONE, ""])]
        back = case.id in here_ids or not here.isdisjoint(images[case.key])
        if case.id in gone or (not back and any(_digest(salt, mark) in gone for mark in marks)):
            found.add(case.key)
    return found


def _image_marks(tx: Tx, keys: sql.Keys) -> dict[int, list[str]]:
    marks = defaultdict(list)
    for row in case_rows.load_images(tx, keys):
        marks[row.case].append(f"image {row.file.sha256}")
        if row.file.uid:
            marks[row.case].append(f"uid {row.file.uid} {row.file.patient}")
    return marks


def _case_marks(case: case_rows.CaseRow, identities: Iterable[str]) -> list[str]:
    if patients.is_placeholder(case.patient):
        return [] if case.has_image else [f"case {fold(case.name)}"]
    return [f"patient {without_zeros(fold(case.patient))} {identity}" for identity in identities]


def _digest(salt: str, mark: str) -> str:
    return hmac.new(salt.encode(), f"erased {mark}".encode(), "sha256").hexdigest()[:32]
