"""Which cases are one patient's."""

import hmac
from collections.abc import Sequence
from pathlib import Path

from hdm_desktop.domain import patients
from hdm_desktop.domain.records import ImageFile
from hdm_desktop.domain.words import fold
from hdm_desktop.store import cases
from hdm_desktop.store.cases import CaseRow
from hdm_desktop.store.database import Tx


def persons(tx: Tx, rows: Sequence[CaseRow]) -> list[str]:
    """A name for each case's patient: the id, and more where several people share it. Empty with no id."""
    if not any(case.patient for case in rows):
        return [""] * len(rows)
    shared = {id_ for id_, identities in cases.identities(tx).items() if not patients.agree(identities)}

    def person(case: CaseRow) -> str:
        if patients.is_placeholder(case.patient):
            return ""
        return f"{case.patient}/{case.identity or ''}" if case.patient in shared else case.patient

    return list(map(person, rows))


def units(tx: Tx, rows: Sequence[CaseRow]) -> list[str]:
    """Who each case belongs to in a split. A case with no patient stands alone."""
    return [
        fold(f"patient {person}" if person else f"case {case.name}")
        for case, person in zip(rows, persons(tx, rows), strict=True)
    ]


def opaque(salt: str, person: str) -> str:
    """The same for the same person, and not to be worked back without the project's own store."""
    return person and "patient-" + hmac.new(salt.encode(), fold(person).encode(), "sha256").hexdigest()[:12]


def with_id(tx: Tx, patient: str, most: int | None = None) -> list[list[CaseRow]]:
    """The cases that bear this id, newest first, in one list for each person."""
    rows = cases.load(tx, cases.of_patient(tx, patient, most))[::-1]
    if patients.is_placeholder(patient) or len(rows) < 2:
        return [[case] for case in rows]
    unread = cases.load_images(tx, [case.key for case in rows if case.identity is None])
    found = {row.case: patients.identity(*particulars(row.file)) for row in unread if row.scored}
    identities = [found.get(case.key, case.identity) for case in rows]
    if patients.agree(identities):
        return [rows]
    groups: dict[object, list[CaseRow]] = {}
    for case, identity in zip(rows, identities, strict=True):
        groups.setdefault(identity or case.key, []).append(case)  # an id alone could be any of them
    return list(groups.values())


def same_patient(tx: Tx, case: CaseRow, most: int | None = None) -> list[CaseRow]:
    """This case and its patient's others, among the `most` newest with that id."""
    if patients.is_placeholder(case.patient):
        return [case]
    groups = with_id(tx, case.patient, most)
    if most and not any(case in group for group in groups):
        groups = with_id(tx, case.patient)
    return next(group for group in groups if case in group)[:most]


def particulars(file: ImageFile) -> tuple[str, ...]:
    """The issuer, name and birth date in an image's header, which the store does not keep."""
    if not (file.uid or file.patient):
        return "", "", ""
    from hdm_desktop.imaging import dicom  # pydicom is slow to import

    return dicom.read_particulars(Path(file.path), file.patient)
