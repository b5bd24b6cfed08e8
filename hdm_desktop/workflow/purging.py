"""What follows an erasure: removing the patient from copies, backups and the store's free pages.

A note of the work is on disk before the erasure commits, and goes only when all is done. Every step can be
repeated, so what a crash or a full disk leaves undone is done when a lead next opens the project.
"""

import json
import shutil
import uuid
from collections.abc import Sequence

from hdm_desktop import disk
from hdm_desktop.store import backups, erasing
from hdm_desktop.workflow import backing_up, copies
from hdm_desktop.workflow.project import COPIES, STORE_FILE, Project

FINISHED = "Finished an erasure that had been cut off."
UNFINISHED = (
    "The patient is erased from the store, and not yet from its backups. That is finished when the project is "
    "next opened."
)
_NOTE = r"\.erasing-[0-9a-f]{32}"
# What a killed import, retrieval, export or package leaves. A half-written copy cannot tell whose it is.
_SCRATCH = r"\.(?:unpacking|retrieving|exporting|packing)-[a-z0-9_]{8}"
_HALF_COPIED = r"[0-9a-f]{64}(?:\.[0-9]+)?\.new"


def promise_to_purge(project: Project, case_id: str, hashes: Sequence[str]) -> None:
    """Call within the erasure's transaction. `hashes` name the copies to delete."""
    disk.make_folder(folder := project.private_store.parent)
    with disk.drafting(folder / f".erasing-{uuid.uuid4().hex}") as draft:
        draft.write_text(json.dumps({"case": case_id, "copies": list(hashes)}), "ascii")


def finish(project: Project) -> bool:
    """Returns whether there was an erasure to finish."""
    if not disk.named(project.private_store.parent, _NOTE):
        return False
    with project.writing() as tx:  # an erasure that is under way holds this lock until it commits
        notes = {
            path: json.loads(path.read_bytes()) for path in disk.named(project.private_store.parent, _NOTE)
        }
        committed = [note for note in notes.values() if erasing.was_erased(tx, note["case"])]
    if committed:
        _purge(project, [digest for note in committed for digest in note["copies"]])
    for path in notes:
        path.unlink(missing_ok=True)
    return bool(committed)


def _purge(project: Project, hashes: list[str]) -> None:
    for file in (
        *(copies.place(project, digest) for digest in hashes),
        *disk.named(project.folder / COPIES, _HALF_COPIED),
    ):
        file.unlink(missing_ok=True)
    disk.sync_folder(project.folder / COPIES)
    for scratch in disk.named(project.folder, _SCRATCH):
        if scratch.is_dir():
            shutil.rmtree(scratch)
    if not project.shared:
        backups.scrub(project.folder / STORE_FILE)
    backups.keep_only(backing_up.make(project, "erased"))
