"""Importing and exporting from the window."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from hdm_desktop.domain.words import count
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import exporting, importing_images, importing_tables

TABLES = "Tables (*.csv *.tsv *.txt);;All files (*)"


def import_images(
    session: Session, paths: list[Path], then: Callable[[list[int]], object] = lambda _: None
) -> None:
    def done(result: importing_images.ImportedImages) -> None:
        _report(session, result)
        then(result.cases)

    session.perform(
        "Importing images",
        lambda p, progress: importing_images.import_images(p, paths, progress=progress),
        done,
    )


def ask_import_images(parent: QWidget, session: Session) -> None:
    if folder := QFileDialog.getExistingDirectory(parent, "A folder of images"):
        import_images(session, [Path(folder)])


def ask_import_files(parent: QWidget, session: Session) -> None:
    if names := QFileDialog.getOpenFileNames(parent, "Images or ZIP archives")[0]:
        import_images(session, list(map(Path, names)))


def ask_import_table(parent: QWidget, session: Session, what: str) -> None:
    if paths := [
        Path(name) for name in QFileDialog.getOpenFileNames(parent, f"Tables of {what}", "", TABLES)[0]
    ]:
        load = importing_tables.IMPORTS[what]
        session.perform(
            f"Importing {what}", lambda p, _: load(p, paths), lambda result: _report(session, result)
        )


def ask_export(parent: QWidget, session: Session, what: str) -> None:
    if name := QFileDialog.getSaveFileName(parent, f"Export {what}", f"{what}.csv", TABLES)[0]:
        session.perform(
            f"Exporting {what}",
            lambda project, _: exporting.export(project, what, Path(name)),
            lambda rows: session.said.emit(f"Wrote {count(rows, 'row')} to {name}.", []),
        )


def _report(session: Session, result: importing_tables.Imported) -> None:
    session.said.emit(str(result), result.notes)
    session.keep_up()
