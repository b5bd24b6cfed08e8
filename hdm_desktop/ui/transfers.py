"""Importing from the window."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from hdm_desktop.domain.progress import Progress
from hdm_desktop.ui.import_dialog import ImportDialog
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import changes, importing_images, importing_tables
from hdm_desktop.workflow.import_plan import Imported
from hdm_desktop.workflow.project import Project

TABLES = "Tables (*.csv *.tsv *.txt *.xlsx *.jsonl);;All files (*)"


def import_images(
    session: Session, paths: list[Path], then: Callable[[list[int]], object] = lambda _: None
) -> None:
    bring_images(
        session,
        "Importing images",
        lambda p, progress: importing_images.import_images(p, paths, progress=progress),
        then,
    )


def bring_images(
    session: Session,
    what: str,
    work: Callable[[Project, Progress], importing_images.ImportedImages],
    then: Callable[[list[int]], object],
) -> None:
    def done(result: importing_images.ImportedImages) -> None:
        _report(session, result)
        then(result.cases)

    session.perform(what, work, done)


def ask_import_images(parent: QWidget, session: Session) -> None:
    if folder := QFileDialog.getExistingDirectory(parent, "A folder of images"):
        import_images(session, [Path(folder)])


def ask_import_files(parent: QWidget, session: Session) -> None:
    if names := QFileDialog.getOpenFileNames(parent, "Images or ZIP archives")[0]:
        import_images(session, list(map(Path, names)))


def ask_import_table(parent: QWidget, session: Session, what: str) -> None:
    if name := QFileDialog.getOpenFileName(parent, f"A table of {what}", "", TABLES)[0]:
        import_table(parent, session, what, Path(name))


def import_table(parent: QWidget, session: Session, what: str, path: Path) -> None:
    """Show the table first, and import it as the user confirms it."""
    dialog = ImportDialog(parent, session, what, path)

    def start() -> None:
        layout = dialog.chosen_layout()

        def work(project: Project, _: Progress) -> Imported:
            result, changed = changes.watching(
                project, lambda: importing_tables.import_table(project, what, [path], layout)
            )
            result.notes += changed
            return result

        session.perform(f"Importing {what}", work, lambda result: _report(session, result))

    dialog.accepted.connect(start)
    dialog.open()


def _report(session: Session, result: Imported) -> None:
    session.said.emit(str(result), result.notes)
    session.keep_up()
