"""Reading: which case is open, and which comes next."""

from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSplitter, QWidget

from hdm_desktop.domain.records import Answer, Box
from hdm_desktop.domain.worklist import Listing
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.jobs import Lane
from hdm_desktop.ui.page import Page
from hdm_desktop.ui.reading.ahead import Ahead, look_ahead
from hdm_desktop.ui.reading.arguing import Arguing
from hdm_desktop.ui.reading.drafts import Drafts
from hdm_desktop.ui.reading.enter_key import EnterKey
from hdm_desktop.ui.reading.held_keys import HeldKeys
from hdm_desktop.ui.reading.offer import Offer
from hdm_desktop.ui.reading.panel import Panel
from hdm_desktop.ui.reading.signer import Signer
from hdm_desktop.ui.reading.viewer import Viewer
from hdm_desktop.ui.reading.worklist import Worklist
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import modelling, promise, queues, reading, scoring

AHEAD = 2
LIST_MS = 120
NO_CASES = "This project has no cases yet.\nDrop a folder here, or import one from the File menu."
QUEUE_DONE = "Nothing is waiting for you.\nChoose All cases to look at any other."


class ReadingPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.worklist = Worklist(session)
        self.viewer = Viewer(session)
        self.panel = Panel(session.project.task, self.viewer)
        self.key: int | None = None
        self.view: reading.CaseView | None = None
        self._promise: promise.Promise | None = None
        self._ahead: Ahead | None = None
        self.drafts = Drafts(session, self.panel.form)
        self._list_due = QTimer(self, singleShot=True, interval=LIST_MS)
        self._list_due.timeout.connect(self.worklist.refresh)
        self._actor = session.project.actor
        self.signer = Signer(session, self.panel, self.viewer, self.drafts)
        self.signer.done_with.connect(self._move_on)
        self.signer.recalled.connect(self.open_case)
        self.signer.case_changed.connect(self._fetch_case)
        self.signer.list_changed.connect(self._list_due.start)
        self._held_keys = HeldKeys(self)
        self._enter_key = EnterKey(self)
        self._enter_key.field_left.connect(self._leave_field)
        splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        for part, stretch in ((self.worklist, 0), (self.viewer, 1), (self.panel, 0)):
            splitter.addWidget(part)
            splitter.setStretchFactor(splitter.count() - 1, stretch)
        splitter.setSizes([264, 700, 400])
        self.offer = Offer()
        self.setLayout(w.column(self.offer, (splitter, 1), spacing=0))
        self.worklist.chosen.connect(self.open_case)
        self.worklist.listed.connect(self._show_list)
        self.viewer.arrived.connect(self._image_arrived)
        self.offer.taken.connect(session.choose_model)
        session.progressed.connect(self._progressed)
        session.actor_changed.connect(self._change_reader)
        form = self.panel.form
        form.shown.connect(lambda: self.viewer.show_boxes(form.answer().boxes))
        self.viewer.box_drawn.connect(self._add_box)
        session.closing.connect(self._give_up_claim)
        self._renewal = QTimer(self, interval=1000 * queues.LEASE_SECONDS // 3)
        self._renewal.timeout.connect(self._claim)
        self._renewal.start()
        session.keys_changed.connect(self._show_keys)
        self._show_keys()
        self._arguing = Arguing(session, self.panel.form, self.viewer)

    @property
    def untouched(self) -> bool:
        """Whether nothing has been ticked or signed here yet."""
        return not self.signer.signed and self.panel.form.answer() == Answer()

    def showEvent(self, event: QShowEvent) -> None:
        self.window().installEventFilter(self._enter_key)
        self.window().windowHandle().installEventFilter(self._held_keys)
        self.viewer.canvas.setFocus()
        super().showEvent(event)

    def refresh(self) -> None:
        self.worklist.refresh()
        self.session.fetch("promise", promise.promise, self._show_promise)
        self.session.fetch("suggestion", modelling.suggestion, self.offer.show_model)
        self._fetch_case()

    def open_case(self, key: int | None, chosen: bool = True) -> None:
        """Everything of the last case leaves the screen before anything of this one is asked for."""
        if key == self.key and key is not None:
            return
        self.drafts.leave()
        self.signer.leave()
        self.session.jobs.cancel("case")
        self.session.progressed.emit("", 0, 0)
        self.key, self.view, self._actor = key, None, self.session.project.actor
        self._arguing.leave()
        self.panel.clear()
        self.viewer.clear()
        self.worklist.mark(key)
        self.viewer.canvas.setFocus()
        if self._ahead and self._ahead.key == key:
            self.viewer.show_case(self._ahead.name, self._ahead.images, levels=self._ahead.levels)
            # Now, before fetching the advice competes for the processor; the last case's advice goes first.
            self.panel.repaint()
            self.viewer.repaint()
        self._claim(chosen)
        self._fetch_case()

    def _open_next(self) -> None:
        self.open_case(self.worklist.next_unsigned(), chosen=False)

    def _move_on(self, key: int) -> None:
        self._open_next()
        self.worklist.drop(key)

    def _claim(self, chosen: bool = True) -> None:
        """A case that merely came up gives way if a colleague was quicker. One that was `chosen` stays."""
        key = self.key

        def heard(claim: queues.Claim) -> None:
            if key and not (claim.granted or chosen):
                self._move_on(key)
                self._list_due.start()
            elif claim.holder:
                self.session.said.emit(f"{claim.holder} has this case open too.", [])

        if self.session.project.shared:
            self.session.fetch("case claim", lambda project: queues.claim(project, key), heard, Lane.SAVE)

    def _give_up_claim(self) -> None:
        project = self.session.project
        self.session.jobs.run(Lane.SAVE, lambda _: queues.claim(project, None), failed=lambda _: None)

    def open_first_of(self, keys: list[int]) -> None:
        """Go to the first of these cases in the queue, or to the first of them if none is queued."""
        wanted = set(keys)

        def go(queue: Listing) -> None:
            self.open_case(next((entry.key for entry in queue.entries if entry.key in wanted), keys[0]))

        self.session.fetch("first", queues.list_cases, go)

    def _leave_field(self, field: QWidget) -> None:
        if field is self.worklist.search and self.worklist.entries:
            self.open_case(self.worklist.entries[0].key)
        self.viewer.canvas.setFocus()

    def _change_reader(self) -> None:
        self.signer.last = None
        self.worklist.start_over()
        self.open_case(None)

    def amend(self) -> None:
        if self.signer.last:
            self.open_case(self.signer.last.key)

    def _show_keys(self) -> None:
        for at, row in enumerate(self.panel.form.rows.values()):
            row.key.setText("".join(self.session.keys.get(f"label_{at}", [])[:1]))
        for name, button in self.viewer.buttons.items():
            w.explain(
                button,
                " ".join(
                    [button.accessibleName(), *(f"({key})" for key in self.session.keys.get(name, [])[:1])]
                ),
            )

    def _add_box(self, box: Box) -> None:
        if self.panel.form.current_label is None:
            self.session.said.emit("Tick the finding first, then draw its box.", [])
        self.panel.form.add_box(box)

    def step(self, by: int) -> None:
        if key := self.worklist.neighbour(by):
            self.open_case(key)

    def _fetch_case(self) -> None:
        if (key := self.key) is not None and not self.signer.saving:
            # In the lane that saves, so that it finds a draft that was kept a moment ago.
            self.session.fetch(
                "case view", lambda project: reading.open_case(project, key), self._show_case, Lane.SAVE
            )

    def _show_list(self) -> None:
        if self.key is None and self.worklist.next_unsigned():
            self._open_next()
        elif self.key is None and (self.worklist.total or not self.session.project.synthetic):
            self.viewer.clear(QUEUE_DONE if self.worklist.total else NO_CASES)

    def _progressed(self, what: str) -> None:
        if what and not self.worklist.total:
            self.viewer.clear(f"{what}\N{HORIZONTAL ELLIPSIS}")

    def _show_promise(self, made: promise.Promise) -> None:
        self._promise = made
        if self.view:
            self.panel.show_case(self.view, made)

    def _show_case(self, view: reading.CaseView) -> None:
        if view.unscored and view.images and not (self.view and self.view.unscored):
            self._score_first(view.key)
        self.drafts.follow(self._actor, view)
        self.view = view
        self.viewer.show_case(view.name, view.images, view.priors)
        self.panel.show_case(view, self._promise)
        self.signer.show_case(view)
        self._arguing.show_case(view, [entry.key for entry in self.worklist.coming(AHEAD)])

    def _score_first(self, key: int) -> None:
        """The open case jumps the scoring queue. A failure is reported by the run over all cases."""
        project, worker = self.session.project, self.session.worker
        self.session.jobs.run(
            Lane.URGENT,
            lambda _: scoring.score(project, worker, only=[key]),
            lambda _: self._fetch_case(),
            lambda _: None,
            "case score",
        )

    def _image_arrived(self) -> None:
        for entry in self.worklist.coming(1):
            query = partial(look_ahead, key=entry.key, name=entry.name)
            self.session.fetch("ahead", query, partial(setattr, self, "_ahead"), Lane.AHEAD)
