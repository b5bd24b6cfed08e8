"""Settling cases that reading has not: the image, the reads side by side, and the final answer."""

from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QCheckBox, QGridLayout, QListWidget, QSplitter

from hdm_desktop.domain.records import Answer, Origin, Outcome
from hdm_desktop.domain.words import count, listing
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.jobs import Lane
from hdm_desktop.ui.page import Page
from hdm_desktop.ui.reading.form import AnswerForm
from hdm_desktop.ui.reading.viewer import Viewer
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import adjudicating


class AdjudicationPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._disputes: list[tuple[int, str]] = []
        self._review: tuple[str, list[tuple[int, str]]] | None = None
        self.confirmed = QCheckBox("This answer is confirmed by CT or pathology")
        self.dispute: adjudicating.Dispute | None = None
        self.list, self._count = w.named(QListWidget(), "Cases to adjudicate"), w.text("", "small")
        self.viewer, self.form = Viewer(session, boxes=False), AnswerForm(session.project.task)
        self.reads, self.note = QGridLayout(), w.text("", "muted")
        self.reads.setColumnStretch(1, 1)
        self.reads.setHorizontalSpacing(14)
        self.settle = w.button("Settle with this answer", lambda: self._settle(self.form.answer()), "primary")
        unreadable = w.button("Unreadable", lambda: self._settle(Answer(outcome=Outcome.UNREADABLE)), "flat")
        for row in self.form.rows.values():
            row.expander.hide()
        self.form.other.hide()
        self.form.note.hide()
        answer = w.scrolling(
            w.column(
                w.text("The reads", "heading"),
                self.reads,
                self.note,
                self.form,
                self.confirmed,
                w.STRETCH,
                margin=12,
            )
        )
        self._side = w.frame(
            w.column(answer, w.row(unreadable, (self.settle, 1), margin=12), spacing=0), "side"
        )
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
        self.viewer.arrived.connect(self._update)
        session.actor_changed.connect(self.list.clearSelection)

    def review(self, title: str, cases: list[tuple[int, str]]) -> None:
        """Show these cases in place of the open disputes, until the page is left."""
        self._review = title, cases
        self.refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self._review = None
        self.list.clearSelection()

    def refresh(self) -> None:
        self.session.jobs.cancel("disputes")
        if self._review:
            self._show_list(self._review[1])
            if self._chosen() is None:
                self.list.setCurrentRow(0)
            else:
                self._open()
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
        if not self.dispute or self._chosen() != self.dispute.key:
            self._open()

    def _chosen(self) -> int | None:
        return self._disputes[self.list.currentRow()][0] if self.list.selectedItems() else None

    def _open(self) -> None:
        self.session.jobs.cancel("dispute case")
        self.dispute = None
        self._side.hide()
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
        ticked = [label for label in self.form.rows if any(label in read.answer.labels for read in reads)]
        while old := self.reads.takeAt(0):
            if widget := old.widget():
                widget.deleteLater()
        for row, read in enumerate(reads):
            note = f"\nNote: {read.answer.note}" * bool(read.answer.note)
            cells = (
                w.text(read.reader, "muted"),
                w.text(f"{read.answer}{note}"),
                w.text("aided" if read.aided else "unaided", "small"),
            )
            for column, cell in enumerate(cells):
                self.reads.addWidget(cell, row, column, Qt.AlignmentFlag.AlignTop)
        for label, form_row in self.form.rows.items():
            votes = sum(label in read.answer.labels for read in reads)
            form_row.figure.setText(f"{votes} of {len(reads)}" * bool(votes))
        notes = ["An audit case: it is settled without the model."] * dispute.audit
        if dispute.kept is not None:
            notes.append(
                f"Greedy selection would keep {listing(dispute.kept, most=8) or 'none of these readers'}."
            )
        if dispute.reference:
            notes.append(f"The reference is: {dispute.reference}. Settling again supersedes it.")
        w.say(self.note, "\n".join(notes))
        self.confirmed.setChecked(False)
        self.form.set_answer(Answer())
        self.form.arrange("Ticked by a reader" * bool(ticked), ticked, "")
        self.viewer.show_case(dispute.name, dispute.images)
        self.viewer.show_boxes(
            [replace(b, label=f"{r.reader}: {b.label}") for r in reads for b in r.answer.boxes]
        )
        self._side.show()
        self._update()

    def _update(self) -> None:
        self.settle.setEnabled(self.viewer.ready and self.form.complete)

    def _settle(self, answer: Answer) -> None:
        assert self.dispute is not None
        key, origin = self.dispute.key, Origin.CONFIRMED if self.confirmed.isChecked() else Origin.ADJUDICATED
        self.settle.setEnabled(False)
        self.session.save(
            lambda project: adjudicating.set_reference(project, key, answer, origin), recalibrate=True
        )
