"""Settling cases that reading has not: the image, the reads side by side, and the final answer."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QCheckBox, QGridLayout, QListWidget, QSplitter

from hdm_desktop.domain.records import Answer, Origin, Outcome
from hdm_desktop.domain.task import NO_FINDING
from hdm_desktop.domain.words import count, listing, percent
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.jobs import Lane
from hdm_desktop.ui.page import Page
from hdm_desktop.ui.reading.form import AnswerForm
from hdm_desktop.ui.reading.gate import Gate
from hdm_desktop.ui.reading.question import Question
from hdm_desktop.ui.reading.viewer import Viewer
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import adjudicating

MOST_EARLIER = 3
IF_FAILED = "Otherwise settle the case as unreadable."
IF_ABSENT = "Import a file that bears the case's name, or settle it from the reads by choosing its labels."


class AdjudicationPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._disputes: list[tuple[int, str]] = []
        self._review: tuple[str, list[tuple[int, str]]] | None = None
        self.confirmed = QCheckBox("This answer is confirmed by CT or pathology")
        self.dispute: adjudicating.Dispute | None = None
        self.list, self._count = w.named(QListWidget(), "Cases to adjudicate"), w.text("", "small")
        self.viewer = Viewer(session, boxes=False)
        self.form = AnswerForm(session.project.task, sides=False)  # a reference has none
        self.no_finding = QCheckBox(NO_FINDING)
        self.gate = Gate(self.viewer)
        self._question = Question(self)
        self._saving = False
        self._settled = False  # the case on screen is out of date
        self.reads, self.note = QGridLayout(), w.text("", "muted")
        self.reads.setColumnStretch(1, 1)
        self.reads.setHorizontalSpacing(14)
        self.settle = w.button("", lambda: self._confirm(self._answer()), "primary")
        self.unreadable = w.button(
            "Unreadable", lambda: self._confirm(Answer(outcome=Outcome.UNREADABLE)), "flat"
        )
        for button in (self.settle, self.unreadable):
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for row in self.form.rows.values():
            row.expander.hide()
        self.form.note.hide()
        self.copy_reference = w.button("Tick what the reference has", self._copy_reference)
        self._answers = w.scrolling(
            w.column(
                w.text("The reads", "heading"),
                self.reads,
                self.note,
                w.row(self.copy_reference, w.STRETCH),
                self.form,
                w.STRETCH,
                margin=12,
            )
        )
        buttons = w.row(self.unreadable, (self.settle, 1))
        foot = w.column(self.gate, self.no_finding, self.confirmed, buttons, margin=12, spacing=6)
        self._side = w.frame(w.column((self._answers, 1), foot, spacing=0), "side")
        splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        for part in (
            w.frame(w.column(w.row(self._count, margin=10), self.list, spacing=0), "side"),
            self.viewer,
            self._side,
        ):
            splitter.addWidget(part)
        splitter.setStretchFactor(1, 1)
        splitter.setSizes([220, 700, 440])
        self.setLayout(w.row(splitter))
        self._side.hide()
        # Only a deliberate choice opens a case, since seeing the reads ends the chance to read it unaided.
        self.list.itemSelectionChanged.connect(self._open)
        self.form.shown.connect(self._update)
        self.viewer.changed.connect(self._update)
        self.confirmed.toggled.connect(self._update)
        self.no_finding.toggled.connect(self._update)
        session.actor_changed.connect(self.list.clearSelection)

    def review(self, title: str, cases: list[tuple[int, str]]) -> None:
        """Show these cases in place of the open disputes, until the page is left."""
        self._review = title, cases
        self.list.clearSelection()
        self.refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():  # minimising the window does not leave the page
            self._review = None
            self.list.clearSelection()

    def refresh(self) -> None:
        self.session.jobs.cancel("disputes")
        if self._review:
            self._show_list(self._review[1])
            if self._chosen() is None:
                self.list.setCurrentRow(0)
        else:
            self.session.fetch("disputes", adjudicating.disputes, self._show_list)

    def _show_list(self, cases: list[tuple[int, str]]) -> None:
        self._count.setText(self._review[0] if self._review else f"{count(len(cases), 'case')} to adjudicate")
        if cases != self._disputes:
            keys, open_ = [key for key, _ in cases], self.dispute.key if self.dispute else 0
            with QSignalBlocker(self.list):
                self._disputes = cases
                self.list.clear()
                self.list.addItems([name for _, name in cases])
                self.list.setCurrentRow(keys.index(open_) if open_ in keys else 0 if open_ else -1)
        if not self.dispute or self._settled or self._chosen() != self.dispute.key:
            self._open()

    def _chosen(self) -> int | None:
        return self._disputes[self.list.currentRow()][0] if self.list.selectedItems() else None

    def _open(self) -> None:
        self.session.jobs.cancel("dispute case")
        self._question.withdraw()
        self.dispute = None
        self._settled = False
        self._side.hide()
        self.gate.clear()
        if (key := self._chosen()) is None:
            self.viewer.clear(
                "Choose a case on the left."
                if self._disputes
                else "Nothing to adjudicate.\nCases come here when reading leaves them in doubt."
            )
        else:
            self.viewer.clear()
            self.session.fetch(
                "dispute case", lambda project: adjudicating.open_dispute(project, key), self._show, Lane.VIEW
            )

    def _show(self, dispute: adjudicating.Dispute) -> None:
        self.dispute, reads = dispute, dispute.reads
        voting = [read.answer for read in reads if read.votes]
        ticked = [label for label in self.form.rows if any(label in read.answer.labels for read in reads)]
        while old := self.reads.takeAt(0):
            if widget := old.widget():
                widget.deleteLater()
        for row, read in enumerate(reads):
            note = f"\nNote: {read.answer.note}" * bool(read.answer.note)
            cells = (
                w.text(read.who, "muted"),
                w.text(f"{read.answer}{note}"),
                w.text(read.remark, "small"),
            )
            for column, cell in enumerate(cells):
                self.reads.addWidget(cell, row, column, Qt.AlignmentFlag.AlignTop)
        for label, form_row in self.form.rows.items():
            votes = sum(label in answer.labels for answer in voting)
            form_row.figure.setText(f"{votes} of {len(voting)}" * bool(votes))
        w.say(self.note, _notes(dispute))
        self.copy_reference.setVisible(bool(dispute.reference) and not self._review)
        self._answers.verticalScrollBar().setValue(0)
        self.confirmed.setChecked(False)
        self.no_finding.setChecked(False)
        self.form.set_answer(self._start)
        self.form.arrange("In an answer above" * bool(ticked), ticked, "")
        self.viewer.show_case(dispute.name, dispute.images)
        self.viewer.show_boxes(
            [replace(b, label=f"{r.who}: {b.label}") for r in reads for b in r.answer.boxes]
        )
        self._side.show()
        self._update()

    def _copy_reference(self) -> None:
        if self.dispute and self.dispute.reference:
            self.form.set_answer(self.dispute.reference)
            self._update()

    @property
    def _reviewed(self) -> Answer | None:
        """The reference that the form starts from. An open dispute starts from nothing."""
        return self.dispute.reference if self.dispute and self._review else None

    @property
    def _start(self) -> Answer:
        """A reader's other finding has no tick, and would be lost unless it were typed again."""
        return self._reviewed or Answer(other=self.dispute.other_finding if self.dispute else "")

    @property
    def _touched(self) -> bool:
        changed = _differ(self._answer(), self._start)
        return changed or self.no_finding.isChecked()

    def _answer(self) -> Answer:
        answer = self.form.answer()
        return replace(answer, other=answer.other.strip())

    def _update(self) -> None:
        dispute = self.dispute
        answer = self._answer()
        empty = not (answer.labels or answer.other or self.session.project.task.single)
        tables_only = dispute is not None and not dispute.images
        unchanged = self._reviewed is not None and not (self._touched or self.confirmed.isChecked())
        # With no image to call normal, an empty form may only be one that nobody has filled in.
        must_choose = tables_only and empty and self._reviewed is None
        if not must_choose:
            self.no_finding.setChecked(False)
        self.no_finding.setVisible(must_choose)
        unchosen = must_choose and not self.no_finding.isChecked()
        can_act = dispute is not None and self.viewer.painted and not (self._saving or self._settled)
        can_answer = can_act and (self.viewer.ready or tables_only) and self.form.complete
        self.unreadable.setEnabled(can_act)
        self.settle.setEnabled(can_answer and not (unchanged or unchosen))
        if unchanged:
            self.settle.setText("Change or confirm the reference")
        else:
            self.settle.setText(f'Settle as "{NO_FINDING}"' if empty else "Settle with this answer")
        self.gate.show_trouble(IF_FAILED, IF_ABSENT)

    def _confirm(self, answer: Answer) -> None:
        """Ask before a reference is replaced, or ticks are lost."""
        dispute = self.dispute
        confirmed = self.confirmed.isChecked()
        if dispute is None or self._question.is_open or not self.gate.admits(self._touched or confirmed):
            return
        settle = partial(
            self._settle, dispute.key, answer, Origin.CONFIRMED if confirmed else Origin.ADJUDICATED
        )
        reference = dispute.reference
        if reference and dispute.confirmed and not confirmed and set(answer.labels) != set(reference.labels):
            words = f"The reference ({reference}) is confirmed by CT or pathology."
            self.session.said.emit("", [f"{words} Only another confirmed answer can replace it."])
        elif reference and _differ(answer, reference):
            words = f"Replace the reference of {dispute.name}?\n\nIt is: {reference}\nIt would be: {answer}"
            self._question.ask("Replace the reference?", words, "Keep the reference", "Replace it", settle)
        elif answer.outcome is Outcome.UNREADABLE:
            self._question.ask_to_discard(self._answer(), answer.outcome, "settle", settle)
        else:
            settle()

    def _settle(self, key: int, answer: Answer, origin: Origin) -> None:
        if answer.outcome is Outcome.ANSWERED and self.viewer.failure:
            return  # an image may have failed while a question was open
        project = self.session.project

        def done(_: object) -> None:
            self._saving = False
            self._settled = self.dispute is not None and self.dispute.key == key
            self._update()
            self.session.changed.emit()
            self.session.keep_up()

        def failed(error: Exception) -> None:
            self._saving = False
            self._update()
            self.session.jobs.failed.emit(error)

        self._saving = True
        self.list.setFocus()  # or disabling a button would hand the keyboard to another
        self._update()
        self.session.jobs.run(
            Lane.SAVE, lambda _: adjudicating.set_reference(project, key, answer, origin), done, failed
        )


def _notes(dispute: adjudicating.Dispute) -> str:
    notes = [dispute.reason]
    if dispute.audit:
        notes.append("An audit case: it is settled without the model.")
    if dispute.best_guess and not dispute.reference:
        notes.append(f"Best guess: {dispute.best_guess} ({percent(dispute.best_guess.probability)}).")
    if dispute.kept is not None:
        kept = listing(dispute.kept, most=8) or "none of these readers"
        notes.append(f"Going by their records, greedy selection would follow {kept}.")
    if dispute.reference:
        notes.append(f"The reference is: {dispute.reference}.")
    for change in dispute.earlier[-MOST_EARLIER:]:
        reason = f" Why it changed: {change.reason}" if change.reason != dispute.reason else ""
        notes.append(f"Once settled as: {change.was}.{reason}")
    return "\n".join(notes)


def _differ(one: Answer, other: Answer) -> bool:
    """In what a reference keeps."""
    return (set(one.labels), one.other, one.outcome) != (set(other.labels), other.other, other.outcome)
