"""Cases and their images."""

import os
import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from typing import NamedTuple

import sqlalchemy as sa

from hdm_desktop.domain.draws import draw
from hdm_desktop.domain.records import ImageFile
from hdm_desktop.domain.words import fold
from hdm_desktop.store import sql
from hdm_desktop.store.database import Tx
from hdm_desktop.store.schema import cases, images, references

_SCORED_IMAGE = (images.c.case == cases.c.key) & images.c.scored
# A header's particulars say nothing of an id that a table has put in place of the header's own.
_IDENTITY = sa.case((images.c.patient == cases.c.patient, images.c.identity), else_="")
HAS_IMAGE = sa.exists().where(images.c.case == cases.c.key)


class CaseRow(NamedTuple):
    """A case, with the header of the image that is scored (None where it has no image)."""

    key: int
    id: str
    name: str
    patient: str
    draw: float
    audit_rank: int | None
    pinned: int | None
    conflict: bool
    body_part: str | None
    view: str | None
    identity: str | None

    @property
    def has_image(self) -> bool:
        return self.view is not None

    @property
    def opaque_name(self) -> str:
        """A name that says nothing, since the id is random."""
        return f"case-{self.id[:12]}"


class ImageRow(NamedTuple):
    key: int
    case: int
    scored: bool
    file: ImageFile


def load(tx: Tx, keys: sql.Keys = None) -> list[CaseRow]:
    """In order of key."""
    own = [cases.c[name] for name in CaseRow._fields[:-3]]
    statement = (
        sa.select(*own, images.c.body_part, images.c.view, _IDENTITY)
        .outerjoin(images, _SCORED_IMAGE)
        .where(sql.among(cases.c.key, keys))
        .order_by(cases.c.key)
    )
    return list(map(CaseRow._make, tx.execute(statement).all()))


def all_keys(tx: Tx) -> list[int]:
    return list(tx.scalars(sa.select(cases.c.key).order_by(cases.c.key)))


def last_key(tx: Tx) -> int:
    return tx.scalar(sa.select(sa.func.max(cases.c.key))) or 0


def audit_keys(tx: Tx) -> list[int]:
    """In the order drawn."""
    return list(
        tx.scalars(sa.select(cases.c.key).where(cases.c.audit_rank.is_not(None)).order_by(cases.c.audit_rank))
    )


def of_patient(tx: Tx, patient: str, most: int | None) -> list[int]:
    return list(
        tx.scalars(sa.select(cases.c.key).filter_by(patient=patient).order_by(cases.c.key.desc()).limit(most))
    )


def identities(tx: Tx) -> dict[str, list[str]]:
    """The identities that headers give, for each patient id that has several."""
    known = images.c.identity != ""
    several = sa.select(images.c.patient).where(known).group_by(images.c.patient)
    several = several.having(sa.func.count(sa.distinct(images.c.identity)) > 1)
    pairs = sa.select(images.c.patient, images.c.identity).where(known, images.c.patient.in_(several))
    found = defaultdict(list)
    for patient, identity in tx.execute(pairs.distinct()):
        found[patient].append(identity)
    return found


def by_image(tx: Tx) -> dict[str, int]:
    """Keys by the hashes of their images."""
    return dict(tx.execute(sa.select(images.c.sha256, images.c.case)).all())


def has_namesakes(tx: Tx) -> bool:
    """Whether any case's name is numbered because another had it."""
    return tx.scalar(sa.select(cases.c.key).where(cases.c.folded.contains("~")).limit(1)) is not None


def any_image(tx: Tx) -> bool:
    return tx.scalar(sa.select(images.c.key).limit(1)) is not None


def without_image(tx: Tx) -> set[int]:
    return set(tx.scalars(sa.select(cases.c.key).where(~HAS_IMAGE)))


def find(tx: Tx, name: str) -> int | None:
    found: int | None = tx.scalar(sa.select(cases.c.key).where(cases.c.folded == fold(name)))
    return found


def by_name(tx: Tx) -> dict[str, int]:
    """Keys by folded name."""
    return dict(tx.execute(sa.select(cases.c.folded, cases.c.key)).all())


def ensure(tx: Tx, names: Iterable[str], seed: int) -> dict[str, int]:
    """The keys of the cases of these names, which are added where new."""
    known, folded = by_name(tx), {name: fold(name) for name in names}
    new = {form: name for name, form in reversed(folded.items()) if form not in known}
    rows = [
        {
            "id": uuid.uuid4().hex,
            "name": name,
            "folded": form,
            "patient": "",
            "for_everyone": False,
            "conflict": False,
        }
        | {"draw": draw(seed, "audit", name)}
        for form, name in sorted(new.items())
    ]
    sql.add(tx, cases, rows)
    known = by_name(tx) if rows else known
    return {name: known[form] for name, form in folded.items()}


def set_patients(tx: Tx, patients: Mapping[int, str]) -> None:
    sql.update(tx, cases, "patient", patients)


def set_audit_ranks(tx: Tx, ranks: Mapping[int, int | None]) -> None:
    sql.update(tx, cases, "audit_rank", ranks)


def set_conflicts(tx: Tx, conflicts: Mapping[int, bool]) -> None:
    sql.update(tx, cases, "conflict", conflicts)


def in_conflict(tx: Tx, keys: sql.Keys) -> list[int]:
    return list(tx.scalars(sa.select(cases.c.key).where(cases.c.conflict, sql.among(cases.c.key, keys))))


def audit_waiting(tx: Tx) -> bool:
    """Whether any audit case has yet to get a reference."""
    settled = sa.exists().where(references.c.case == cases.c.key)
    return (
        tx.scalar(sa.select(cases.c.key).where(cases.c.audit_rank.is_not(None), ~settled).limit(1))
        is not None
    )


def pin(tx: Tx, readers: Mapping[int, int | None]) -> None:
    sql.update(tx, cases, "pinned", readers)


def give_to_everyone(tx: Tx, keys: Sequence[int]) -> None:
    """Make these, and no others, the cases that stay in every queue until that reader has read them."""
    chosen = sql.among(cases.c.key, keys)
    tx.execute(cases.update().where(cases.c.for_everyone != chosen).values(for_everyone=chosen))


def load_images(tx: Tx, keys: sql.Keys = None) -> list[ImageRow]:
    """The scored image of each case comes before its companions."""
    header = [images.c[field.name] for field in fields(ImageFile)]
    statement = (
        sa.select(images.c.key, images.c.case, images.c.scored, *header)
        .where(sql.among(images.c.case, keys))
        .order_by(images.c.case, images.c.scored.desc(), images.c.key)
    )
    folder = _folder(tx)
    return [
        ImageRow(
            key, case, scored, ImageFile(folder + path.removeprefix(".") if path[0] == "." else path, *header)
        )
        for key, case, scored, path, *header in tx.execute(statement).all()
    ]


def add_images(tx: Tx, files: Sequence[tuple[int, ImageFile]]) -> None:
    rows = [
        vars(file) | {"case": case, "scored": False, "path": _portable(tx, file.path)} for case, file in files
    ]
    sql.add(tx, images, rows)


def mark_scored(tx: Tx, scored: Mapping[int, bool]) -> None:
    sql.update(tx, images, "scored", scored)


def relink(tx: Tx, paths: Mapping[int, str]) -> None:
    sql.update(tx, images, "path", {key: _portable(tx, path) for key, path in paths.items()})


def _folder(tx: Tx) -> str:
    return str(tx.get_execution_options()["project_folder"])


def _portable(tx: Tx, path: str) -> str:
    """An image inside the project's folder is stored relative to it, so that the folder can move."""
    inside = path.removeprefix(_folder(tx) + os.sep)
    return path if inside == path else "./" + inside.replace(os.sep, "/")
