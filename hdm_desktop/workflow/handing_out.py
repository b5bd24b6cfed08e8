"""Work packages: a reader's cases in a project of their own, to read offline."""

import tempfile
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from hdm_desktop import disk
from hdm_desktop.decide import workload
from hdm_desktop.domain.errors import HdmError, ImageError
from hdm_desktop.domain.progress import Progress, quietly
from hdm_desktop.domain.records import ImageFile, Reader
from hdm_desktop.domain.words import count
from hdm_desktop.domain.worklist import Query
from hdm_desktop.exchange import prompt_file
from hdm_desktop.exchange.task_file import write_task
from hdm_desktop.imaging import files
from hdm_desktop.store import cases, derived, exchanging, pairs, settings
from hdm_desktop.store.database import Tx
from hdm_desktop.store.local import LocalDatabase
from hdm_desktop.workflow import modelling, opening, patients, queues, team, upkeep
from hdm_desktop.workflow.assessing import assess
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import COPIES, STORE_FILE, TASK_FILE, Project
from hdm_desktop.workflow.state import State
from hdm_desktop.workflow.threads import in_threads

CASES = 200
LIKELY_SECOND = 1.5  # expected further reads
_CANDIDATES = 5000
_CARRIED = ("id", "kind", "seed", "synthetic", "scorer", "guide", "blind_first")


@dataclass
class Package:
    reader: str
    own: int
    ahead: int
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"Packed {count(self.own + self.ahead, 'case')} for {self.reader}, {self.ahead:,} sent ahead."


def hand_out(
    project: Project,
    name: str,
    out: Path,
    most: int = CASES,
    identified: bool = False,
    progress: Progress = quietly,
) -> Package:
    """The reader's queue, and likely second reads sent ahead. Unless `identified`, no patient is named in it."""
    project.need_lead()
    if project.package_of:
        raise HdmError("A work package cannot be handed on. Return it to the lead.")
    if out.exists():
        raise HdmError(f"{out} exists already. A package needs a folder of its own.")
    with project.reading() as tx:
        reader = team.find(tx, name)
        out_already = {case for case, _ in pairs.load(tx, "handouts", reader=reader.key)}
    queue = queues.list_cases(project.acting_as(reader.name), Query(most=most + len(out_already))).entries
    own = [entry.key for entry in queue if entry.key not in out_already][:most]
    with project.reading() as tx:
        ahead = _second_reads(State(project, tx), reader, {*own, *out_already})[: most - len(own)]
        images = cases.load_images(tx, own + ahead)
    result = Package(reader.name, len(own), len(ahead))
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".packing-", dir=out.parent) as scratch:
        folder = Path(scratch, "package", COPIES)
        disk.make_folder(folder.parent)
        disk.make_folder(folder)
        studies = {} if identified else {row.case: _new_uid() for row in images}
        copies = in_threads(
            lambda row: _copy(row.file, folder, studies.get(row.case)), images, "Packing images", progress
        )
        result.notes = [
            f"Left out {row.file.path}: {c}."
            for row, c in zip(images, copies, strict=True)
            if isinstance(c, str)
        ]
        failed = {row.case for row, copy in zip(images, copies, strict=True) if isinstance(copy, str)}
        own, ahead = ([key for key in keys if key not in failed] for keys in (own, ahead))
        if not own + ahead:
            raise HdmError(" ".join([f"There is nothing to hand out to {reader.name}.", *result.notes[:3]]))
        result.own, result.ahead = len(own), len(ahead)
        digests = {
            row.file.sha256: c.sha256 for row, c in zip(images, copies, strict=True) if not isinstance(c, str)
        }
        for row in images:
            if row.case in failed and row.file.sha256 in digests:
                (folder / digests[row.file.sha256]).unlink()
        with project.writing() as tx, upkeep.changing(project, tx, own + ahead):
            _write(project, tx, folder.parent, reader, own + ahead, digests, identified)
            pairs.add(tx, "handouts", [(key, reader.key) for key in own + ahead])
            settings.record(
                tx,
                project.actor,
                "hand out",
                reader=reader.name,
                cases=len(own + ahead),
                identified=identified,
            )
            folder.parent.rename(out)
    return result


def reclaim(project: Project, name: str) -> int:
    """Route to others what a reader has not returned. Reads that come back late are still merged."""
    with project.writing() as tx, upkeep.staffing(project, tx):
        reader = team.find(tx, name)
        outstanding = pairs.outstanding(tx).get(reader.key, 0)
        pairs.add(tx, "passes", pairs.load(tx, "handouts", reader=reader.key))
        pairs.clear(tx, "handouts", reader=reader.key)
        settings.record(tx, project.actor, "reclaim", reader=reader.name, cases=outstanding)
    return outstanding


def _second_reads(state: State, reader: Reader, taken: set[int]) -> list[int]:
    """Cases in a colleague's hands that will likely need another read, for which this reader is the best."""
    open_ = [
        r for r in derived.load_routes(state.tx) if r.reader not in (None, reader.key) and r.case not in taken
    ][:_CANDIDATES]
    if not open_:
        return []
    ledger = Ledger(state, [route.case for route in open_])
    assessment, rows = assess(ledger), np.arange(len(open_))
    reads, _ = workload.forecast(
        state.policy, ledger.opinions.model, ledger.opinions.flagged, ledger.votes, assessment.worth
    )
    reads[ledger.audit] = 2 - assessment.reads[ledger.audit]
    others, handed = assessment.worth.copy(), ledger.paired("handouts") & assessment.allowed
    others[rows, state.reader_rows([route.reader or 0 for route in open_])] = -np.inf
    mine = others[:, state.reader_rows([reader.key])[0]]
    wanted = (
        (reads >= LIKELY_SECOND) & np.isfinite(mine) & (mine >= others.max(axis=1)) & (handed.sum(axis=1) < 2)
    )
    return [int(ledger.keys[row]) for row in sorted(rows[wanted], key=lambda row: -reads[row])]


def _new_uid() -> str:
    from hdm_desktop.imaging.anonymous import new_uid  # pydicom is slow to import

    return new_uid()


def _copy(file: ImageFile, folder: Path, study_uid: str | None) -> ImageFile | str:
    """The copy, or why there is none. With a `study_uid` it is de-identified."""
    from hdm_desktop.imaging.anonymous import write_anonymous

    draft = folder / f"{file.sha256}.new"
    try:
        if study_uid is None:
            draft.write_bytes(files.with_bytes(file, bytes))
        else:
            write_anonymous(file, draft, study_uid)
        copy = files.describe(draft)
    except ImageError as error:
        draft.unlink(missing_ok=True)
        return str(error)
    disk.make_private(draft)
    draft.replace(folder / copy.sha256)
    return copy


def _write(
    project: Project,
    tx: Tx,
    folder: Path,
    reader: Reader,
    keys: list[int],
    digests: dict[str, str],
    identified: bool,
) -> None:
    facts, ledger = settings.load(tx), Ledger(State(project, tx), keys)
    opaque = {
        case.key: (case.opaque_name, patients.opaque(facts["salt"], person))
        for case, person in zip(ledger.cases, patients.persons(tx, ledger.cases), strict=True)
    }

    def name(case: dict[str, Any]) -> dict[str, Any]:
        case = case | {"conflict": False}
        case_name, patient = opaque[case["key"]]
        return case if identified else case | {"name": case_name, "folded": case_name, "patient": patient}

    def place(image: dict[str, Any]) -> dict[str, Any]:
        digest = digests[image["sha256"]]
        blank = {} if identified else dict.fromkeys(("uid", "study", "patient", "date", "identity"), "")
        return image | blank | {"sha256": digest, "path": f"./{COPIES}/{digest}"}

    blind = ledger.keys[ledger.audit].tolist() + [
        case for case, _ in pairs.load(tx, "starters", keys, reader.key)
    ]
    with closing(LocalDatabase(folder / STORE_FILE)) as database, database.writing() as target:
        exchanging.hand_out(tx, target, reader.key, keys, blind, name, place)
        originals = {copy: original for original, copy in digests.items()}
        settings.save(
            target, package=reader.name, originals=originals, **{k: facts[k] for k in _CARRIED if k in facts}
        )
    write_task(folder / TASK_FILE, project.task)
    (folder / prompt_file.NAME).write_text(modelling.prompt_text(project), "utf-8")
    opening.open_project(folder, anywhere=True).close()
