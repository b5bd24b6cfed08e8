"""Making backups, of either kind of store."""

from contextlib import closing
from pathlib import Path

from hdm_desktop.domain.progress import quietly
from hdm_desktop.store import backups, copying, settings
from hdm_desktop.store.local import LocalDatabase
from hdm_desktop.workflow.project import Project


def make(project: Project, why: str, to: Path | None = None, quick: bool = False) -> Path:
    """A server's store is copied into the same kind of file as any other."""

    def write(file: Path) -> None:
        with closing(LocalDatabase(file)) as copy, copy.writing() as target, project.reading() as source:
            copying.copy_all(source, target, quietly)

    project.need_lead()
    return backups.make(project.private_store, why, to, write if project.shared else None, quick)


def before(project: Project, why: str) -> Path | None:
    """A quick backup ahead of a change. `why` is one lower-case word, such as "import" or "merge"."""
    return make(project, f"before-{why}", quick=True) if worth_keeping(project) else None


def worth_keeping(project: Project) -> bool:
    with project.reading() as tx:
        return settings.holds_cases(tx)
