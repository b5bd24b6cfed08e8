"""Importing and exporting from the window."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from hdm_desktop.domain.words import count
from hdm_desktop.ui.import_dialog import ImportDialog
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import exporting, importing_images, importing_tables

TABLES = "Tables (*.csv *.tsv *.txt *.xlsx *.jsonl);;All files (*)"
SCOPES = {
    "Table (*.csv *.tsv)": exporting.Scope(),
    "De-identified, with opaque case names (*.csv *.tsv)": exporting.Scope(opaque=True),
    "With patient ids and notes (*.csv *.tsv)": exporting.Scope(patients=True),
    "With best guesses on unsettled cases (*.csv *.tsv)": exporting.Scope(everything=True),
}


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
    if name := QFileDialog.getOpenFileName(parent, f"A table of {what}", "", TABLES)[0]:
        import_table(parent, session, what, Path(name))


def import_table(parent: QWidget, session: Session, what: str, path: Path) -> None:
    """Show the table first, and import it as the user confirms it."""
    dialog = ImportDialog(parent, session, what, path)

    def start() -> None:
        load, layout = importing_tables.IMPORTS[what], dialog.chosen_layout()
        session.perform(
            f"Importing {what}", lambda p, _: load(p, [path], layout), lambda result: _report(session, result)
        )

    dialog.accepted.connect(start)
    dialog.open()


def ask_export(parent: QWidget, session: Session, what: str) -> None:
    """The file dialog's list of types says how much the table may tell."""
    offered = {name: scope for name, scope in SCOPES.items() if what == "decisions" or not scope.everything}
    name, kind = QFileDialog.getSaveFileName(parent, f"Export {what}", f"{what}.csv", ";;".join(offered))
    if name:
        session.perform(
            f"Exporting {what}",
            lambda project, _: exporting.export(project, what, Path(name), scope=offered[kind]),
            lambda rows: session.said.emit(f"Wrote {count(rows, 'row')} to {name}.", []),
        )


def _report(session: Session, result: importing_tables.Imported) -> None:
    session.said.emit(str(result), result.notes)
    session.keep_up()
