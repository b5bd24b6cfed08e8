"""Checking a store, and that its images are where they were."""

from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from hdm_desktop.domain.damage import Damaged
from hdm_desktop.domain.errors import ImageError
from hdm_desktop.domain.progress import Progress, quietly
from hdm_desktop.domain.records import ImageFile
from hdm_desktop.domain.words import count
from hdm_desktop.imaging import files
from hdm_desktop.store import cases, derived, mending, pending, sqlite_files
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import STORE_FILE, Project
from hdm_desktop.workflow.state import State
from hdm_desktop.workflow.threads import in_threads

GARBLED = (ValueError, LookupError, TypeError, EOFError, BadZipFile)
"""What loading a stored value raises when it is not what was saved."""


@dataclass
class Checked:
    """`faults` are in the store. Images that are gone cost no read, and so are only `notes`."""

    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    damage: Damaged | None = None  # of a local store, which restoring mends

    def __str__(self) -> str:
        if self.damage:
            return str(self.damage)
        if self.faults:
            return (
                f"The store is damaged: {self.faults[0]}. No read is lost, and a lead's program "
                "rebuilds the rest when it next opens the project."
            )
        if self.notes:
            missing = count(len(self.notes), "image")
            return f"The store is sound. {missing} cannot be found; import their new folder."
        return "The store is sound."


def check(project: Project, images: bool = False, progress: Progress = quietly) -> Checked:
    """SQLite's own checks, then the stored profiles and routes against the reads. `images` reads every file too."""
    faults = [] if project.shared else sqlite_files.damage(project.folder / STORE_FILE) or garbled(project)
    faults = faults or derived_faults(project)
    if not faults:
        return Checked(notes=_image_troubles(project, images, progress))
    if not project.shared:
        return Checked(faults, damage=Damaged(project.folder, f"The store is damaged: {faults[0]}."))
    with project.adding() as tx:
        pending.add(tx, None)
    return Checked(faults)


def garbled(project: Project) -> list[str]:
    try:
        with project.reading() as tx:
            mending.read_every_row(tx)
    except (Damaged, *GARBLED):
        return ["a stored text is garbled"]
    return []


def derived_faults(project: Project) -> list[str]:
    faults = []
    with project.reading() as tx:
        state = State(project, pending.left_out(tx))
        try:
            if derived.fit_version(tx, "team") is None:
                return ["the team's fit is missing"]
            ledger = Ledger(state)
            if (
                not np.allclose(state.counts, ledger.counts(), atol=1e-3)
                or (state.reads != ledger.reads_by_reader()).any()
            ):
                faults.append("the stored profiles differ from the reads")
            if [route.case for route in derived.load_routes(tx)] != ledger.keys.tolist():
                faults.append("a case has no stored route")
        except GARBLED:
            faults.append("the stored profiles or fits cannot be read")
    return faults


def _image_troubles(project: Project, read: bool, progress: Progress) -> list[str]:
    with project.reading() as tx:
        stored = [row.file for row in cases.load_images(tx)]
    found = in_threads(_changed, stored, "Checking images", progress) if read else map(_missing, stored)
    return list(filter(None, found))


def _missing(file: ImageFile) -> str:
    return "" if Path(file.path).exists() else f"{file.path} is missing."


def _changed(file: ImageFile) -> str:
    try:
        return "" if files.describe(Path(file.path)).sha256 == file.sha256 else f"{file.path} has changed."
    except ImageError as error:
        return f"{file.path}: {error}."
