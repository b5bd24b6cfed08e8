"""A table before it is imported: its first rows, what each column is taken for, and what it would do."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QTableWidget,
    QWidget,
)

from hdm_desktop.domain.layout import IGNORE, ROLES, Layout, Match, Meaning, Preview, Scale
from hdm_desktop.domain.words import count
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import importing_tables

MEANINGS = {"stop and ask": None, "no": Meaning.NO, "yes": Meaning.YES, "not asked": Meaning.NOT_ASKED}
MATCHES = {
    "all that a row gives": None,
    "whole path, even if none fits": Match.PATH,
    "file name, without folders or ending": Match.STEM,
    "case name": Match.NAME,
}
SCALES = {
    "as they look": None,
    "from 0 to 1": Scale.PROBABILITY,
    "percent": Scale.PERCENT,
    "logits": Scale.LOGITS,
}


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
        self.match = w.named(QComboBox(), "Match images by")
        self.scale = w.named(QComboBox(), "Scores are")
        self.replace_patients = QCheckBox("The table's patient ids replace those here")
        self.replace_patients.clicked.connect(self._check)
        self.plan = w.text()
        choices = (
            (self.blank, MEANINGS),
            (self.uncertain, MEANINGS),
            (self.match, MATCHES),
            (self.scale, SCALES),
        )
        for box, texts in choices:
            box.addItems(list(texts))
            box.activated.connect(self._check)
        controls: dict[str, list[QWidget]] = {
            "reads": [self.blank, self.uncertain, self.reader],
            "references": [self.blank, self.uncertain],
            "scores": [self.scale],
        }
        for control in controls.get(what, ()):
            options.addLayout(_captioned(control))
        matching = w.row(_captioned(self.match), self.replace_patients, spacing=16)
        self._outcome = w.card("What this import will do", self.plan)
        parts = (
            self.summary,
            (self.table, 1),
            options,
            matching,
            self._outcome,
            self.problem,
            w.ends(self, self.ok),
        )
        self.setLayout(w.column(*parts, margin=16, spacing=12))
        # The Enter that chose the file must not also pass over the plan.
        for button in self.findChildren(QPushButton):
            button.setAutoDefault(False)
            button.setDefault(False)
        self._outcome.hide()
        self.resize(900, 640)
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
            MATCHES[self.match.currentText()],
            self.replace_patients.isChecked(),
            SCALES[self.scale.currentText()],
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
        self.plan.setText(preview.plan)
        self._outcome.setVisible(bool(preview.plan))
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


def _captioned(control: QWidget) -> QHBoxLayout:
    return w.row(w.text(control.accessibleName(), "muted", False), (control, 1))
