"""Describing a task, for a new project or an open one."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDoubleSpinBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from hdm_desktop.domain.errors import HdmError, explain
from hdm_desktop.domain.task import Kind, Routing, SetMethod, Task
from hdm_desktop.ui import widgets as w
from hdm_desktop.workflow import opening

KINDS = {Kind.MULTI: "Any number of labels on a case", Kind.SINGLE: "Exactly one label on a case"}
METHODS = {
    SetMethod.DEFAULT: "Default, with a guarantee for each critical label",
    SetMethod.SPLIT: "Split conformal (one label)",
    SetMethod.APS: "Adaptive sets, APS (one label)",
    SetMethod.CONFGUIDE: "ConfGuide as published (any number of labels)",
}
ROUTINGS = {
    Routing.DEFAULT: "One reader at a time, until sure",
    Routing.GREEDY: "Greedy selection: everyone reads every case",
    Routing.IFD: "Identity-free deferral",
}
CRITICAL = "!"


class TaskDialog(QDialog):
    """With no `task` it asks for a folder and a preset too. When accepted, `task` holds the result."""

    def __init__(self, parent: QWidget, task: Task | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Task" if task else "New project")
        self._new, self._presets = task is None, list(opening.task_presets().values())
        self.folder, self.preset = QLineEdit(placeholderText="A new or empty folder"), QComboBox()
        self.name, self.subject, self.labels = QLineEdit(), QLineEdit(), QPlainTextEdit(tabChangesFocus=True)
        self.kind, self.sets = QComboBox(), QComboBox()
        self.kind.setEnabled(self._new)
        self.alpha = QDoubleSpinBox(minimum=0.001, maximum=0.95, decimals=3, singleStep=0.05)
        self.audit = QDoubleSpinBox(minimum=0, maximum=1, decimals=3, singleStep=0.01)
        self.routing, self.budget = QComboBox(), QDoubleSpinBox(minimum=-0.05, maximum=100, singleStep=0.05)
        self.routing.addItems(list(ROUTINGS.values()))
        self.budget.setSpecialValueText("Not set")
        w.explain(
            self.budget,
            "Further reads for each case in the project; under identity-free deferral, the share deferred.",
        )
        self.kind.addItems(list(KINDS.values()))
        self.sets.addItems(list(METHODS.values()))
        self.problem, self.form = w.text("", "warning"), QFormLayout()
        if self._new:
            self.preset.addItems([*(preset.name for preset in self._presets), "My own labels"])
            self.form.addRow(
                "Folder", w.row(self.folder, w.button("Browse\N{HORIZONTAL ELLIPSIS}", self._browse))
            )
            self.form.addRow(
                "Start from",
                w.row((self.preset, 1), w.button("Task file\N{HORIZONTAL ELLIPSIS}", self._load)),
            )
        hint = f"One on each line. End a line with {CRITICAL} if the label is critical."
        if not self._new:
            hint += (
                " Reads of a label that you remove are kept. One that you add was not asked in older reads."
            )
        self.form.addRow("Name", self.name)
        self.form.addRow("Each image is a", self.subject)
        self.form.addRow("Answer", self.kind)
        self.form.addRow("Labels", w.column(self.labels, w.text(hint, "small"), spacing=4))
        self.form.addRow("Tolerated miss rate", self.alpha)
        self.form.addRow("Share audited", self.audit)
        self.form.addRow("Sets", self.sets)
        self.form.addRow("Routing", self.routing)
        self.form.addRow("Deferral budget", self.budget)
        self.ok = w.button("Create" if self._new else "Save", self.accept, "primary")
        self.setLayout(w.column(self.form, self.problem, w.ends(self, self.ok), margin=20))
        self.resize(620, 680)
        self.preset.activated.connect(self._start_from)
        self.show_task(task or self._presets[0])

    def show_task(self, task: Task) -> None:
        self.task = task
        self.name.setText(task.name)
        self.subject.setText(task.subject)
        self.kind.setCurrentText(KINDS[task.kind])
        self.sets.setCurrentText(METHODS[task.sets])
        self.labels.setPlainText(
            "\n".join(label + f" {CRITICAL}" * (label in task.critical) for label in task.labels)
        )
        self.alpha.setValue(task.alpha)
        self.audit.setValue(task.audit)
        self.routing.setCurrentText(ROUTINGS[task.routing])
        self.budget.setValue(-1 if task.budget is None else task.budget)

    def accept(self) -> None:
        lines = [line.strip() for line in self.labels.toPlainText().splitlines() if line.strip()]
        labels = [line.removesuffix(CRITICAL).strip() for line in lines]
        try:
            if self._new and not self.folder.text().strip():
                raise HdmError("Choose a folder for the project.")
            self.task = replace(
                self.task,
                name=self.name.text().strip() or "Untitled",
                subject=self.subject.text().strip() or Task.subject,
                kind=list(KINDS)[self.kind.currentIndex()],
                labels=tuple(labels),
                critical=tuple(label for label, line in zip(labels, lines, strict=True) if label != line),
                alpha=self.alpha.value(),
                audit=self.audit.value(),
                routing=list(ROUTINGS)[self.routing.currentIndex()],
                budget=self.budget.value() if self.budget.value() >= 0 else None,
                sets=list(METHODS)[self.sets.currentIndex()],
            )
        except HdmError as error:
            self.problem.setText(str(error))
        else:
            super().accept()

    def _start_from(self, at: int) -> None:
        own = at == len(self._presets)
        self.show_task(Task("", Kind.MULTI, ("-",)) if own else self._presets[at])
        if own:
            self.labels.clear()

    def _browse(self) -> None:
        self.folder.setText(
            QFileDialog.getExistingDirectory(self, "The project's folder") or self.folder.text()
        )

    def _load(self) -> None:
        if file := QFileDialog.getOpenFileName(self, "A task file", "", "Task (*.toml)")[0]:
            try:
                self.show_task(opening.find_task(file))
            except (HdmError, OSError) as error:
                self.problem.setText(explain(error))
            else:
                self.preset.setPlaceholderText(Path(file).name)
                self.preset.setCurrentIndex(-1)
