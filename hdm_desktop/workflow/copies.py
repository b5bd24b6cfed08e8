"""Images that are copied into the project, each under its hash."""

from pathlib import Path

from hdm_desktop import disk
from hdm_desktop.workflow.project import COPIES, Project


def place(project: Project, sha256: str) -> Path:
    return project.folder / COPIES / Path(sha256).name


def copy_in(project: Project, file: Path, sha256: str) -> Path:
    """The copy is on disk when this returns, so that a row may point to it."""
    target = place(project, sha256)
    if not (target.exists() and target.stat().st_size == file.stat().st_size):
        disk.make_folder(target.parent, project.shared)
        disk.copy(file, target, project.shared)
    return target
