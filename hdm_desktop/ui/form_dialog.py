"""A form whose answer is checked by slow work, and which stays open until that has succeeded."""

from collections.abc import Callable, Mapping

from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit, QWidget

from hdm_desktop.domain.errors import explain
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.jobs import Jobs, Lane


def secret() -> QLineEdit:
    return QLineEdit(echoMode=QLineEdit.EchoMode.Password)


class FormDialog(QDialog):
    """`prepare` reads the fields and returns the work. That returns a `message` for when the dialog has closed."""

    def __init__(
        self,
        parent: QWidget,
        jobs: Jobs,
        words: tuple[str, str, str],
        fields: Mapping[str, QWidget],
        prepare: Callable[[], Callable[[], str]],
    ) -> None:
        super().__init__(parent)
        title, about, verb = words
        self.setWindowTitle(title)
        self._jobs, self._prepare, self.fields, self.message = jobs, prepare, fields, ""
        self.problem, form = w.text("", "warning"), QFormLayout()
        for name, control in fields.items():
            form.addRow(name, control)
        self.setLayout(
            w.column(
                w.text(about, "muted"),
                form,
                self.problem,
                w.STRETCH,
                w.ends(self, w.button(verb, self.submit, "primary")),
                margin=20,
                spacing=12,
            )
        )
        self.setMinimumWidth(560)
        self.finished.connect(self.deleteLater)

    def submit(self) -> None:
        work, self._typing_in = self._prepare(), self.focusWidget() or self
        self.problem.setText("Working\N{HORIZONTAL ELLIPSIS}")
        self.setEnabled(False)
        self._jobs.run(Lane.LONG, lambda _: work(), self._done, self._failed)

    def reject(self) -> None:
        if self.isEnabled():
            super().reject()

    def _done(self, message: str) -> None:
        self.message = message
        self.accept()

    def _failed(self, error: Exception) -> None:
        self.setEnabled(True)
        self._typing_in.setFocus()
        self.problem.setText(explain(error))
        self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))
