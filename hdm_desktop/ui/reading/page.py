"""Reading: which case is open, and what happens when it is signed."""

from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QMessageBox, QSplitter

from hdm_desktop.domain.advice import Action, Advice
from hdm_desktop.domain.records import Answer, Box, Outcome
from hdm_desktop.domain.words import listing
from hdm_desktop.domain.worklist import Listing
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.jobs import Job, Lane
from hdm_desktop.ui.page import Page
from hdm_desktop.ui.reading.ahead import Ahead, look_ahead
from hdm_desktop.ui.reading.arguing import Arguing
from hdm_desktop.ui.reading.drafts import Drafts
from hdm_desktop.ui.reading.offer import Offer
from hdm_desktop.ui.reading.panel import Panel, headline
from hdm_desktop.ui.reading.viewer import Viewer
from hdm_desktop.ui.reading.worklist import Worklist
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import modelling, promise, queues, reading, scoring, signing, team

UPKEEP_EVERY, AHEAD = 15, 2
LIST_MS = 120
NO_CASES = "This project has no cases yet.\nDrop a folder here, or import one from the File menu."
QUEUE_DONE = "Nothing is waiting for you.\nChoose All cases to look at any other."


class ReadingPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.worklist, self.viewer, self.panel = (
            Worklist(session),
            Viewer(session),
            Panel(session.project.task),
        )
        self.key: int | None = None
        self.view: reading.CaseView | None = None
        self._promise: promise.Promise | None = None
        self._ahead: Ahead | None = None
        self._last_signed: int | None = None
        self.last_signed_name = ""
        self.drafts = Drafts(session, self.panel.form)
        self._list_due = QTimer(self, singleShot=True, interval=LIST_MS)
        self._list_due.timeout.connect(self.worklist.refresh)
        self._actor, self._saving, self._signed = session.project.actor, False, 0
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
        self.panel.signed.connect(self._confirm)
        self.offer.taken.connect(session.choose_model)
        self.panel.passed.connect(self.pass_on)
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
        return not self._signed and self.panel.form.answer() == Answer()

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

    def _claim(self, chosen: bool = True) -> None:
        """A case that merely came up gives way if a colleague was quicker. One that was `chosen` stays."""
        key = self.key

        def heard(claim: queues.Claim) -> None:
            if key and not (claim.granted or chosen):
                self._open_next()
                self.worklist.drop(key)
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

    def enter(self) -> None:
        """Sign, unless the key was meant for the search box."""
        if not self.worklist.search.hasFocus():
            self.panel.sign_answer()
        elif self.worklist.entries:
            self.open_case(self.worklist.entries[0].key)

    def pass_on(self) -> None:
        if (key := self.key) is not None:
            self._open_next()
            self.worklist.drop(key)
            self.session.save(lambda project: team.pass_on(project, key))

    def _change_reader(self) -> None:
        self._last_signed, self.last_signed_name = None, ""
        self.worklist.start_over()
        self.open_case(None)

    def amend(self) -> None:
        if self._last_signed:
            self.open_case(self._last_signed)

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
        if (key := self.key) is not None and not self._saving:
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
        self.panel.set_ready(self.viewer.ready and not self._saving)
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
        self.panel.set_ready(not self._saving)
        for entry in self.worklist.coming(1):
            query = partial(look_ahead, key=entry.key, name=entry.name)
            self.session.fetch("ahead", query, partial(setattr, self, "_ahead"), Lane.AHEAD)

    def _confirm(self, answer: Answer) -> None:
        """A person with no second reader acknowledges a likely critical finding that they have left out."""
        view = self.view
        assert view is not None
        in_doubt = view.alone and view.advice and view.advice.route.action is Action.ADJUDICATE
        if answer == view.own and not in_doubt:
            self._open_next()
            self.refresh()
        elif overlooked := signing.to_acknowledge(self.session.project, view, answer):
            box = w.message_box(
                self,
                "Take a second look",
                f"The model holds {listing(overlooked)} likely, and you have not ticked it.",
            )
            box.setDefaultButton(box.addButton("Look again", QMessageBox.ButtonRole.RejectRole))
            anyway = box.addButton("Sign without it", QMessageBox.ButtonRole.AcceptRole)
            anyway.clicked.connect(lambda: self._sign(view, answer, acknowledged=True))
            box.open()
        else:
            self._sign(view, answer, acknowledged=False)

    def _sign(self, view: reading.CaseView, answer: Answer, acknowledged: bool) -> None:
        """The screen moves on only once the read is on disk."""
        project, self._saving = self.session.project, True
        self.panel.set_ready(False)
        self.drafts.drop(project.actor, view.key)
        self.session.jobs.cancel("case view")

        def work(_: Job) -> Advice | None:
            signing.store(project, view.key, answer, view.advice, acknowledged)
            return signing.count(project, view.key) if view.blind else None

        def stored(advice: Advice | None) -> None:
            self._saving = False
            self.session.unsaved.pop((project.actor, view.key), None)
            self.panel.end_guide()
            if project.actor == self._actor:
                self._last_signed, self.last_signed_name = view.key, view.name
            # After a blind answer the case stays, to show its advice, if there is any.
            stays = advice and advice.scores and answer.outcome is Outcome.ANSWERED
            if (project.actor, view.key) == (self._actor, self.key) and not stays:
                self._open_next()
                self.worklist.drop(view.key)
            else:
                self._fetch_case()
            # Behind the next case in the lane, so that the reader does not wait for it.
            self.session.jobs.run(Lane.SAVE, lambda _: advice or signing.count(project, view.key), counted)

        def counted(advice: Advice | None) -> None:
            if project.actor == self._actor:
                outlook = f" {headline(advice, view.alone)}. {advice.route.reason}" if advice else ""
                self.session.remarked.emit(f"Signed {view.name}.{outlook}")
            self._list_due.start()
            self._signed += 1
            if view.audit or self._signed % UPKEEP_EVERY == 1:
                self.session.keep_up()

        def failed(error: Exception) -> None:
            self._saving = False
            self.panel.set_ready(self.viewer.ready)
            self.session.jobs.failed.emit(error)
            if self.key == view.key:
                self.drafts.keep()
            self._fetch_case()

        self.session.jobs.run(Lane.SAVE, work, stored, failed)
