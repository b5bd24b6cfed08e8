"""Progress, and the team's terms."""

from pathlib import Path

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDoubleSpinBox,
    QFileDialog,
    QFormLayout,
    QInputDialog,
    QLineEdit,
    QProgressBar,
    QSpinBox,
    QTableWidget,
    QWidget,
)

from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.task import Routing
from hdm_desktop.domain.words import count
from hdm_desktop.ui import transfers
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.page import Page
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import changes, handing_out, importing_tables, overview, sharing, team

ACTIONS = {
    Action.SETTLED: "settled",
    Action.CONFIRM: "to confirm",
    Action.DEFER: "deferred",
    Action.ADJUDICATE: "to adjudicate",
}


class ReaderDialog(QDialog):
    def __init__(self, parent: QWidget, member: overview.Member, shared: bool) -> None:
        super().__init__(parent)
        reader = member.reader
        self.role, self.lead = (
            QLineEdit(member.role, placeholderText="None"),
            QCheckBox("Leads: sees and runs everything"),
        )
        self.lead.setChecked(member.lead)
        self.setWindowTitle("Reader")
        self.name, self.state = QLineEdit(reader.name), QComboBox()
        self.state.addItems(["Available", "Away for now", "Retired (reads are kept)"])
        self.state.setCurrentIndex(2 if reader.retired else 0 if reader.available else 1)
        self.cost = QDoubleSpinBox(minimum=0.01, maximum=1e6, value=reader.cost)
        self.capacity = QSpinBox(maximum=100_000, value=reader.capacity or 0)
        self.capacity.setSpecialValueText("No limit")
        self.rating = QSpinBox(maximum=100, value=round(100 * (reader.rating or 0)), suffix="%")
        self.rating.setSpecialValueText("Not given")
        form = QFormLayout()
        rows = {
            "Name": self.name,
            "State": self.state,
            "Cost of a read": self.cost,
            "Reads a day": self.capacity,
        }
        login = {"Database role": self.role, "": self.lead} if shared else {}
        for title, control in (rows | {"Self-rated accuracy": self.rating} | login).items():
            form.addRow(title, control)
        self.ok = w.button("Save", self.accept, "primary")
        self.setLayout(w.column(form, w.ends(self, self.ok), margin=20))
        self.finished.connect(self.deleteLater)

    def changes(self) -> dict[str, object]:
        return {
            "name": self.name.text(),
            "available": self.state.currentIndex() != 1,
            "retired": self.state.currentIndex() == 2,
            "cost": self.cost.value(),
            "capacity": self.capacity.value() or None,
            "rating": self.rating.value() / 100 or None,
        }


class TeamPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._members: list[overview.Member] = []
        self.summary, self._budget, self._limits = (
            w.text("", "lead"),
            w.text("", "muted"),
            w.text("", "muted"),
        )
        self.warnings, self.changed = w.text("", "warning"), w.text()
        self._changes: list[changes.Change] = []
        self.review = w.button("Look at them", self._review)
        about_changes = w.text("File > Export lists each with its old answer and the reason.", "small")
        self._changed_card = w.card(
            "Changed after they were settled", w.row((self.changed, 1), self.review), about_changes
        )
        self._changed_card.hide()
        self._bar = w.named(QProgressBar(textVisible=False), "Cases settled")
        self._counts = {action: w.text("", "title", wrap=False) for action in ACTIONS}
        tiles = [
            (w.frame(w.column(self._counts[a], w.text(n, "muted"), margin=14, spacing=0), "card"), 1)
            for a, n in ACTIONS.items()
        ]
        self.table = w.plain_table(QTableWidget(), "The team")
        self.newcomer = w.named(QLineEdit(placeholderText="A new reader's name"), "A new reader's name")
        self.newcomer.setMinimumWidth(220)
        self.add, self.edit = (
            w.button("Add", self._add),
            w.button("Change terms\N{HORIZONTAL ELLIPSIS}", self._edit),
        )
        self._for_one = [
            w.button("Hand out a package\N{HORIZONTAL ELLIPSIS}", self._hand_out),
            w.button("Reclaim", self._reclaim),
            self.edit,
        ]
        about = (
            "A new reader is routed to at once, and starts with a short blind set of cases that have a reference. "
            "Their cases get a second read until references or colleagues have borne their answers out."
        )
        readers = w.card(
            "Readers",
            self.table,
            w.row(self.newcomer, self.add, w.STRETCH, *self._for_one),
            w.text(about, "small"),
        )
        load = w.button(
            "Import a table\N{HORIZONTAL ELLIPSIS}",
            lambda: transfers.ask_import_table(self, session, "eligible"),
        )
        self._lift = w.button(
            "Lift the limit", lambda: session.save(lambda p: importing_tables.import_eligible(p, []))
        )
        eligibility = w.card("Who may be asked", w.row((self._limits, 1), self._lift, load))
        self.lay_out(
            "Team",
            self.summary,
            self._bar,
            w.row(*tiles, spacing=16),
            self._budget,
            self.warnings,
            self._changed_card,
            readers,
            eligibility,
            width=1000,
        )
        self.newcomer.returnPressed.connect(self._add)
        self.table.doubleClicked.connect(self._edit)
        self.table.itemSelectionChanged.connect(self._enable)
        self._enable()

    def refresh(self) -> None:
        self.session.fetch("overview", overview.overview, self._show)

    def _show(self, found: overview.Overview) -> None:
        task, total, self._members = self.session.project.task, sum(found.actions.values()), found.members
        self.summary.setText(str(found))
        w.say(self.warnings, "\n".join(found.warnings))
        self._changes = found.changes
        self.changed.setText(changes.summary(found.changes))
        self._changed_card.setVisible(bool(found.changes))
        self._bar.setRange(0, max(total, 1))
        self._bar.setValue(found.actions[Action.SETTLED])
        for action, label in self._counts.items():
            label.setText(f"{found.actions[action]:,}")
        capped = task.budget is not None and task.routing is Routing.DEFAULT
        w.say(
            self._budget,
            f"{found.further_reads:,} of a budget of {(task.budget or 0) * total:,.0f} further reads spent."
            * capped,
        )
        shared = self.session.project.shared
        w.fill_table(
            self.table, overview.header(shared), [m.cells(shared) for m in found.members], most_rows=9
        )
        self._lift.setVisible(found.limited)
        self._limits.setText(
            "Only the readers that the imported table lists for a case."
            if found.limited
            else "Anyone, for any case. A table of case and reader limits that by site, credential or rota."
        )

    def _review(self) -> None:
        cases = list({change.key: change.name for change in self._changes}.items())
        self.session.review_wanted.emit(f"Changed after settling: {count(len(cases), 'case')}", cases)

    def _enable(self) -> None:
        for button in self._for_one:
            button.setEnabled(bool(self.table.selectedItems()))

    def _hand_out(self) -> None:
        session, name = self.session, self._members[self.table.currentRow()].reader.name
        most, chosen = QInputDialog.getInt(
            self, "Work package", "At most this many cases", handing_out.CASES, 1, 100_000
        )
        kinds = ["De-identified package (*)", "Package with case names and image headers (*)"]
        out, kind = (
            QFileDialog.getSaveFileName(self, "A name for the package's folder", "package", ";;".join(kinds))
            if chosen
            else ("", "")
        )
        if out:
            session.perform(
                "Packing",
                lambda p, progress: handing_out.hand_out(
                    p, name, Path(out), most, kind == kinds[1], progress
                ),
                lambda made: session.said.emit(str(made), made.notes),
            )

    def _reclaim(self) -> None:
        name = self._members[self.table.currentRow()].reader.name
        self.session.save(lambda project: handing_out.reclaim(project, name))

    def _add(self) -> None:
        name = self.newcomer.text()
        self.newcomer.clear()
        self.session.save(lambda project: team.add_readers(project, [name]))

    def _edit(self) -> None:
        member, shared = self._members[self.table.currentRow()], self.session.project.shared
        reader, dialog = member.reader, ReaderDialog(self, member, shared)

        def save() -> None:
            changes, role, lead = dialog.changes(), dialog.role.text(), dialog.lead.isChecked()
            if shared:
                self.session.save(lambda project: sharing.set_login(project, reader.name, role, lead))
            self.session.save(lambda project: team.change_reader(project, reader.name, **changes))

        dialog.accepted.connect(save)
        dialog.open()
