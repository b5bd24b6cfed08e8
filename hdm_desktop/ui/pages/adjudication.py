"""Settling cases that reading has not: the image, the reads side by side, and the final answer."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QListWidget, QSplitter, QTableWidget

from hdm_desktop.domain.records import Answer, Outcome
from hdm_desktop.domain.words import count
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
        self.dispute: adjudicating.Dispute | None = None
        self.list, self._count = w.named(QListWidget(), "Cases to adjudicate"), w.text("", "small")
        self.viewer, self.form = Viewer(session), AnswerForm(session.project.task, keys="")
        self.reads, self.note = w.plain_table(QTableWidget(), "The reads side by side"), w.text("", "muted")
        self.settle = w.button("Settle with this answer", lambda: self._settle(self.form.answer()), "primary")
        unreadable = w.button("Unreadable", lambda: self._settle(Answer(outcome=Outcome.UNREADABLE)), "flat")
        for row in self.form.rows.values():
            row.expander.hide()
        self.form.other.hide()
        answer = w.scrolling(
            w.column(w.text("The reads", "heading"), self.reads, self.note, self.form, w.STRETCH, margin=12)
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
        splitter.setSizes([220, 640, 500])
        self.setLayout(w.row(splitter))
        self._side.hide()
        # Only a deliberate choice opens a case, since seeing the reads ends the chance to read it unaided.
        self.list.itemSelectionChanged.connect(self._open)
        self.form.edited.connect(self._update)
        self.viewer.arrived.connect(self._update)
        session.actor_changed.connect(self.list.clearSelection)

    def refresh(self) -> None:
        self.session.fetch("disputes", adjudicating.backlog, self._show_list)

    def _show_list(self, backlog: adjudicating.Backlog) -> None:
        self._count.setText(f"{count(len(backlog.disputes), 'case')} to adjudicate")
        if backlog.disputes != self._disputes:
            keys, open_ = [key for key, _ in backlog.disputes], self.dispute and self.dispute.key
            with QSignalBlocker(self.list):
                self._disputes = backlog.disputes
                self.list.clear()
                self.list.addItems([name for _, name in backlog.disputes])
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
        rows = [[label, *(_mark(read.answer, label) for read in reads)] for label in ticked]
        rows.append(["Read", *("aided" if read.aided else "unaided" for read in reads)])
        if any(read.answer.other or read.answer.outcome is not Outcome.ANSWERED for read in reads):
            rows.append(
                [
                    "Note",
                    *(
                        f"{r.answer.outcome} {r.answer.other}".removeprefix(Outcome.ANSWERED).strip()
                        for r in reads
                    ),
                ]
            )
        w.fill_table(self.reads, ["", *(read.reader for read in reads)], rows)
        self.reads.setFixedHeight(28 * len(rows) + 42)
        w.say(self.note, "An audit case: it is settled without the model." * dispute.audit)
        self.form.set_answer(Answer())
        self.form.arrange("Ticked by a reader" * bool(ticked), ticked, "")
        self.viewer.show_case(dispute.name, dispute.images)
        self._side.show()
        self._update()

    def _update(self) -> None:
        self.settle.setEnabled(self.viewer.ready and self.form.complete)

    def _settle(self, answer: Answer) -> None:
        assert self.dispute is not None
        key = self.dispute.key
        self.settle.setEnabled(False)
        self.session.save(lambda project: adjudicating.set_reference(project, key, answer), recalibrate=True)


def _mark(answer: Answer, label: str) -> str:
    if answer.outcome is not Outcome.ANSWERED:
        return ""
    return f"\N{CHECK MARK} {answer.sides.get(label, 'yes')}" if label in answer.labels else "no"
