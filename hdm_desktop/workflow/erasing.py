"""Erasing a patient: whom a name means, what would go, and removing it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hdm_desktop import disk
from hdm_desktop.domain import patients as identities
from hdm_desktop.domain.errors import HdmError, ImageError, explain
from hdm_desktop.domain.words import count, listing
from hdm_desktop.imaging import files
from hdm_desktop.store import answers, backups, cases, derived, erasing, settings, sources
from hdm_desktop.store.cases import CaseRow
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow import calibrating, copies, patients, purging, upkeep
from hdm_desktop.workflow.project import COPIES, Project

By = Literal["patient", "case"] | None


@dataclass(frozen=True)
class Erasure:
    """One person. `copies` are the hashes of the image files that the program made."""

    whom: str
    keys: list[int]
    names: list[str]
    identities: list[str]
    reads: int
    references: int
    copies: list[str]
    originals: int
    backups: int
    namesakes: int  # cases of other people with the same id

    def __str__(self) -> str:
        what = [f"{count(len(self.keys), 'case')} ({listing(self.names, most=8)})", count(self.reads, "read")]
        what += [count(self.references, "reference"), count(len(self.copies), "copied image")]
        lines = [
            f"Whom: {self.whom}.",
            f"What: {listing(what)}. One new backup takes the place of {count(self.backups, 'backup')}.",
            f"Not touched: {count(self.originals, 'original file')}, exports and work packages.",
        ]
        if self.namesakes:
            lines.append(
                f"Also staying: {count(self.namesakes, 'case')} of other people who have the same id."
            )
        return "\n".join(lines)


def candidates(project: Project, typed: str, by: By = None) -> list[Erasure]:
    """Everyone whom a patient's id or a case's name could mean."""
    project.need_lead()
    typed = typed.strip()
    with project.reading() as tx:
        groups = patients.with_id(tx, typed) if typed and by != "case" else []
        if by != "patient" and (key := cases.find(tx, typed)):
            group = patients.same_patient(tx, cases.load(tx, [key])[0])
            groups += [] if group in groups else [group]
        strays = _stray_copies(project, tx) if groups else {}
        return [_describe(project, tx, group, strays) for group in groups]


def plan(project: Project, typed: str, by: By = None) -> Erasure:
    found = candidates(project, typed, by)
    if not found:
        raise HdmError("This project has no such patient or case.")
    if len(found) > 1:
        options = "".join(f"\n  {each.whom}, with the case {each.names[0]}" for each in found[:20])
        raise HdmError(
            f'"{typed}" could mean {len(found):,} people. Name one of their cases, with --by case:{options}'
        )
    return found[0]


def erase(project: Project, erasure: Erasure) -> None:
    """Remove these cases for good from the store, its backups and the images that were copied in."""
    with project.writing() as tx:
        rows = cases.load(tx, erasure.keys)
        if sorted(case.name for case in rows) != erasure.names:
            raise HdmError("The project has changed since this patient was looked up. Nothing was erased.")
        if answers.load_references(tx, erasure.keys):
            derived.drop_fit(tx, "calibration")  # it may hold their embeddings
        purging.promise_to_purge(project, rows[0].id, erasure.copies)
        erasing.erase_cases(tx, erasure.keys, erasure.identities)
        settings.record(tx, project.actor, "erase a patient", cases=len(rows))
        upkeep.rebuild(project, tx)
    try:
        purging.finish(project)
    except (HdmError, OSError) as error:
        raise HdmError(f"{purging.UNFINISHED} {explain(error)}") from error
    calibrating.keep_current(project)


def _describe(project: Project, tx: Tx, group: list[CaseRow], strays: dict[str, tuple[str, str]]) -> Erasure:
    keys, patient = sorted(case.key for case in group), group[0].patient
    images = [row.file for row in cases.load_images(tx, keys)]
    particulars = [patients.particulars(image) for image in images]
    known = sorted({i.identity or identities.identity(*p) for i, p in zip(images, particulars, strict=True)})
    imported_from = {Path(row.path).resolve() for row in sources.load(tx, keys) if not row.awaited}
    places = (copies.place(project, image.sha256) for image in images)
    copied = [place.name for place in places if place.is_file() and place.resolve() not in imported_from]
    shared_id = not identities.is_placeholder(patient)
    copied += [
        digest
        for digest, (owner, identity) in strays.items()
        if shared_id and owner == patient and identities.agree([*known, identity])
    ]
    return Erasure(
        whom=_whom(patient, particulars),
        keys=keys,
        names=sorted(case.name for case in group),
        identities=known or [""],
        reads=len(answers.load_reads(tx, keys)),
        references=sum(map(len, answers.reference_lineages(tx, keys).values())),
        copies=copied,
        originals=sum(Path(image.path).name not in copied for image in images),
        backups=len(backups.listed(project.private_store)),
        namesakes=len(cases.of_patient(tx, patient, None)) - len(keys) if shared_id else 0,
    )


def _whom(patient: str, particulars: list[tuple[str, ...]]) -> str:
    issuer, name, born = (
        next(filter(None, part), "") for part in zip(("", "", ""), *particulars, strict=True)
    )
    words = [
        f"patient {patient}" if patient else "a patient with no id",
        " ".join(name.replace("^", " ").split()),
    ]
    if born:
        words.append(f"born {born[:4]}-{born[4:6]}-{born[6:]}")
    if issuer:
        words.append(f"id issued by {issuer}")
    return ", ".join(filter(None, words))


def _stray_copies(project: Project, tx: Tx) -> dict[str, tuple[str, str]]:
    """The patient and identity of each copy that no row names, as an import that was killed leaves them."""
    stored, found = {row.file.sha256 for row in cases.load_images(tx)}, {}
    for path in disk.named(project.folder / COPIES, "[0-9a-f]{64}"):
        if path.name not in stored:
            try:
                file = files.describe(path)
            except ImageError:
                continue
            if file.sha256 == path.name:
                found[path.name] = file.patient, file.identity or ""
    return found
