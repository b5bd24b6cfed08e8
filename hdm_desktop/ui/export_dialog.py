"""What to export, in which format, and how much it may say of patients."""

from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QFileDialog, QFormLayout, QWidget

from hdm_desktop.domain.exports import Scope
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import exporting

KINDS = {
    "decisions": "Decisions, with probabilities and provenance",
    "reads": "Signed reads",
    "references": "References",
    "report": "Quality report",
    "trail": "Audit trail",
    "changes": "Answers that changed after they were settled",
    "names": "Key to opaque case names",
}
PRIVACY = {
    "Case names, but no patient ids or notes": (False, False),
    "Opaque case names, and no free text": (False, True),
    "Patient ids and notes too": (True, False),
}


class ExportDialog(QDialog):
    """With a `case`, it exports the actor's own read of that case."""

    def __init__(self, parent: QWidget, session: Session, case: str = "") -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Export your read of {case}" if case else "Export")
        self._session, self._case = session, case
        self.kind, self.format, self.privacy = QComboBox(), QComboBox(), QComboBox()
        self.everything, self._form = QCheckBox("Best guesses on unsettled cases too"), QFormLayout()
        for kind in ["reads"] if case else KINDS:
            self.kind.addItem(KINDS[kind], kind)
        self.privacy.addItems(list(PRIVACY))
        for title, control in (("What", self.kind), ("Format", self.format), ("It may hold", self.privacy)):
            self._form.addRow(title, control)
        self._form.addRow("", self.everything)
        self._form.setRowVisible(self.kind, not case)
        self.setLayout(
            w.column(
                self._form,
                w.STRETCH,
                w.ends(self, w.button("Export\N{HORIZONTAL ELLIPSIS}", self._ask, "primary")),
                margin=20,
            )
        )
        self.setMinimumWidth(480)
        self.kind.currentIndexChanged.connect(self._list_formats)
        self.finished.connect(self.deleteLater)
        self._list_formats()
        self.format.setCurrentIndex(max(0, self.format.findData("pdf")) if case else 0)

    def export_to(self, out: Path) -> None:
        session, kind, name = self._session, self.kind.currentData(), self.format.currentData()
        own = ((self._case,), session.project.actor) if self._case else ((), "")
        scope = Scope(self.everything.isChecked(), *PRIVACY[self.privacy.currentText()], *own)
        session.perform(
            "Exporting",
            lambda project, _: exporting.export(project, kind, out, name, scope),
            lambda result: session.said.emit(str(result), []),
        )
        self.accept()

    def _list_formats(self) -> None:
        kind = self.kind.currentData()
        self.format.clear()
        for exporter in exporting.formats(kind):
            self.format.addItem(exporter.about, exporter.name)
        self._form.setRowVisible(self.everything, kind == "decisions")
        self._form.setRowVisible(self.privacy, kind not in ("report", "names"))

    def _ask(self) -> None:
        kind = self.kind.currentData()
        exporter = exporting.formats(kind)[self.format.currentIndex()]
        many = exporter.name == "sr" and not self._case
        title, suggested = (
            ("A name for the reports' folder", "reports") if many else ("Export", kind + exporter.ending)
        )
        if name := QFileDialog.getSaveFileName(self, title, suggested)[0]:
            self.export_to(Path(name))
