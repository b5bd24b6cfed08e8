"""Searching a PACS and importing from it; setting one up; sending a read back."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import (
    QAbstractItemView,
    QCheckBox,
    QComboBox,
    QDialog,
    QGridLayout,
    QLineEdit,
    QSpinBox,
    QTableWidget,
    QWidget,
)

from hdm_desktop.domain.errors import explain
from hdm_desktop.domain.pacs import FORMS, Node, Search, Study
from hdm_desktop.ui import preferences, transfers
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.form_dialog import FormDialog, secret
from hdm_desktop.ui.jobs import Lane
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import pacs

DAY = "YYYY-MM-DD"
FIELDS = {"Patient id": "", "Name": "Smith, J", "Accession": "", "Modality": "CR", "From": DAY, "To": DAY}
HEADER = ("Date", "Patient id", "Name", "Accession", "Modality", "Description")


class PacsDialog(QDialog):
    """`then` is given the keys of the cases that were imported."""

    def __init__(self, parent: QWidget, session: Session, then: Callable[[list[int]], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Search a PACS")
        self._session, self._then, self._studies = session, then, list[Study]()
        self.node, self.status = w.named(QComboBox(), "PACS"), w.text("", "muted")
        self.fields = {name: w.named(QLineEdit(placeholderText=hint), name) for name, hint in FIELDS.items()}
        self.table = w.plain_table(QTableWidget(), "Studies")
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.search, self.take = w.button("Search", self._search), w.button("Import", self._import, "primary")
        self._remove, grid = w.button("Remove", self._remove_node, "flat"), QGridLayout()
        for at, (name, field) in enumerate(self.fields.items()):
            grid.addWidget(w.text(name, "small", wrap=False), 0, at)
            grid.addWidget(field, 1, at)
        grid.addWidget(self.search, 1, len(FIELDS))
        self.add = w.button(
            "Add a PACS\N{HORIZONTAL ELLIPSIS}", partial(add_node, self, session, self._list_nodes), "flat"
        )
        ends = w.row((self.status, 1), w.button("Close", self.reject), self.take)
        self.setLayout(
            w.column(
                w.row((self.node, 1), self.add, self._remove),
                grid,
                (self.table, 1),
                ends,
                margin=16,
                spacing=12,
            )
        )
        self.search.setDefault(True)
        self.resize(940, 560)
        self.table.itemSelectionChanged.connect(
            lambda: self.take.setEnabled(bool(self.table.selectedItems()))
        )
        self.table.doubleClicked.connect(self._import)
        self.node.currentIndexChanged.connect(self._clear)
        self.finished.connect(lambda: session.jobs.cancel("pacs search"))
        self.finished.connect(self.deleteLater)
        self._list_nodes()
        self.fields["Patient id"].setFocus()

    def _list_nodes(self) -> None:
        self.node.clear()
        self.node.addItems([node.name for node in pacs.nodes()])
        self.node.setCurrentIndex(self.node.count() - 1)
        for button in (self.search, self._remove):
            button.setEnabled(bool(self.node.count()))
        self._clear()

    def _remove_node(self) -> None:
        pacs.remove(self.node.currentText())
        self._list_nodes()

    def _clear(self) -> None:
        self._session.jobs.cancel("pacs search")
        self._show(pacs.Found([], more=False))
        self.status.setText(
            "" if self.node.count() else "Add a PACS first. Your IT department knows its address."
        )

    def _search(self) -> None:
        name, wanted = self.node.currentText(), Search(*(field.text() for field in self.fields.values()))
        self._clear()
        self.status.setText("Searching\N{HORIZONTAL ELLIPSIS}")
        self._session.jobs.run(
            Lane.PACS,
            lambda _: pacs.search(name, wanted),
            self._show,
            lambda error: self.status.setText(explain(error)),
            "pacs search",
        )

    def _show(self, found: pacs.Found) -> None:
        self._studies, hidden = found.studies, ["hidden"] * 4 * preferences.private()
        rows = [
            [
                *(
                    hidden
                    or [
                        "-".join(filter(None, (s.date[:4], s.date[4:6], s.date[6:]))),
                        s.patient_id,
                        s.patient_name,
                        s.accession,
                    ]
                ),
                s.modalities,
                s.description,
            ]
            for s in found.studies
        ]
        w.fill_table(self.table, HEADER, rows)
        self.take.setEnabled(False)
        self.status.setText(str(found))

    def _import(self) -> None:
        name, chosen = (
            self.node.currentText(),
            [self._studies[i.row()].uid for i in self.table.selectionModel().selectedRows()],
        )
        transfers.bring_images(
            self._session,
            "Retrieving",
            lambda p, progress: pacs.retrieve(p, name, chosen, progress),
            self._then,
        )
        self.accept()


def add_node(parent: QWidget, session: Session, then: Callable[[], object]) -> None:
    name, url, user, password = QLineEdit(), QLineEdit(), QLineEdit(), secret()
    authority, certificate = (
        QLineEdit(placeholderText=f"A PEM file, {hint}")
        for hint in ("if the system lacks it", "if the PACS asks")
    )
    title, port, plain = (
        QLineEdit(Node.our_title),
        QSpinBox(maximum=2**16 - 1),
        QCheckBox("Allow http:// or dicom://, with no TLS"),
    )
    port.setSpecialValueText("None: use C-GET")
    fields = {
        "Name": name,
        "Address": url,
        "User": user,
        "Password": password,
        "Authority to trust": authority,
    }
    more: dict[str, QWidget] = {
        "Our certificate": certificate,
        "Our AE title": title,
        "Port for C-MOVE": port,
        "": plain,
    }

    def prepare() -> Callable[[], str]:
        texts = [field.text().strip() for field in (name, url, user, authority, certificate, title)]
        rest, word = (port.value(), plain.isChecked()), password.text()
        return lambda: pacs.add(Node(texts[0], texts[1], texts[2], texts[3], texts[4], texts[5], *rest), word)

    dialog = FormDialog(
        parent,
        session.jobs,
        ("Add a PACS", f"The address is like {FORMS}.", "Test and save"),
        fields | more,
        prepare,
    )
    dialog.accepted.connect(
        lambda: session.said.emit(dialog.message or "The PACS answers, and is saved.", [])
    )
    dialog.accepted.connect(then)
    dialog.open()


def send_read(parent: QWidget, session: Session, case: str) -> None:
    """Only ever when asked, and after this question."""
    if not (known := pacs.nodes()):
        add_node(parent, session, partial(send_read, parent, session, case))
        return
    project, node = session.project, QComboBox()
    node.addItems([each.name for each in known])
    about = f"Your signed read of {case} goes into its study as a DICOM SR, with your name and note."
    dialog = FormDialog(
        parent,
        session.jobs,
        ("Send to a PACS", about, "Send"),
        {"PACS": node},
        lambda: partial(pacs.send, project, node.currentText(), [case]),
    )
    dialog.accepted.connect(lambda: session.said.emit(dialog.message, []))
    dialog.open()
