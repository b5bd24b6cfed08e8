"""A table before it is imported: its first rows, and what each column is taken for."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QDialog, QLineEdit, QTableWidget, QWidget

from hdm_desktop.domain.layout import IGNORE, ROLES, Layout, Meaning, Preview
from hdm_desktop.domain.words import count
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import importing_tables

MEANINGS = {"stop and ask": None, "no": Meaning.NO, "yes": Meaning.YES, "not asked": Meaning.NOT_ASKED}


class ImportDialog(QDialog):
    def __init__(self, parent: QWidget, session: Session, what: str, path: Path) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Import {what} from {path.name}")
        self._session, self._what, self._path = session, what, path
        self._touched: set[str] = set()
        self.choices: dict[str, QComboBox] = {}
        self.table, self.summary, self.problem = (
            w.plain_table(QTableWidget(), "The table"),
            w.text(),
            w.text("", "warning"),
        )
        self.blank, self.uncertain = (
            w.named(QComboBox(), "An empty cell means"),
            w.named(QComboBox(), "-1 means"),
        )
        self.reader = w.named(QLineEdit(placeholderText="If the table names none"), "Reader")
        self.ok, options = w.button("Import", self.accept, "primary"), w.row()
        for box in (self.blank, self.uncertain):
            box.addItems(list(MEANINGS))
            box.activated.connect(self._check)
        for control in [self.blank, self.uncertain] * (what in ("reads", "references")) + [self.reader] * (
            what == "reads"
        ):
            options.addLayout(w.row(w.text(control.accessibleName(), "muted", False), (control, 1)))
        ends = w.ends(self, self.ok)
        self.setLayout(
            w.column(self.summary, (self.table, 1), options, self.problem, ends, margin=16, spacing=12)
        )
        self.resize(900, 480)
        self.reader.textEdited.connect(self._check)
        self.finished.connect(lambda: session.jobs.cancel("preview"))
        self.finished.connect(self.deleteLater)
        self._check()

    def chosen_layout(self) -> Layout:
        columns = {
            heading: box.currentText() for heading, box in self.choices.items() if heading in self._touched
        }
        return Layout(
            columns,
            MEANINGS[self.blank.currentText()],
            MEANINGS[self.uncertain.currentText()],
            self.reader.text().strip(),
        )

    def _touch(self, heading: str, _: int) -> None:
        self._touched.add(heading)
        self._check()

    def _check(self) -> None:
        layout = self.chosen_layout()
        self.ok.setEnabled(False)
        self._session.fetch(
            "preview", lambda p: importing_tables.preview(p, self._what, self._path, layout), self._show
        )

    def _show(self, preview: Preview) -> None:
        self.summary.setText(
            f"{count(preview.total, 'row')}. The list under each heading says what the column is taken for."
        )
        w.say(self.problem, preview.problem)
        self.ok.setEnabled(not preview.problem)
        if not self.choices:
            w.fill_table(self.table, preview.headings, [[], *preview.rows])
            self.table.setRowHeight(0, 36)
            for at, heading in enumerate(preview.headings):
                self.choices[heading] = box = w.named(QComboBox(), f"What {heading} is", "tight")
                box.addItems([IGNORE, *ROLES, *self._session.project.task.labels])
                box.activated.connect(partial(self._touch, heading))
                self.table.setCellWidget(0, at, box)
                self.table.setColumnWidth(at, max(self.table.columnWidth(at), 130))
        for heading, role in zip(preview.headings, preview.taken_as, strict=True):
            self.choices[heading].setCurrentText(role)
