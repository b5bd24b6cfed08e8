"""Reading: which case is open, and what happens when it is signed."""

from contextlib import suppress
from functools import partial

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QMessageBox, QSplitter

from hdm_desktop.domain.advice import Action, Advice
from hdm_desktop.domain.errors import ImageError
from hdm_desktop.domain.records import Answer
from hdm_desktop.domain.words import listing
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.jobs import Job, Lane
from hdm_desktop.ui.page import Page
from hdm_desktop.ui.reading.arguing import Arguing
from hdm_desktop.ui.reading.form import KEYS
from hdm_desktop.ui.reading.panel import Panel, headline
from hdm_desktop.ui.reading.viewer import Viewer
from hdm_desktop.ui.reading.worklist import Worklist
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import promise, reading, rendering, scoring, team
from hdm_desktop.workflow.project import Project

UPKEEP_EVERY, AHEAD = 15, 2
NO_CASES = "This project has no cases yet.\nChoose File > Import images, or drop a folder here."
QUEUE_DONE = "Nothing is waiting for you.\nChoose All cases to look at any other."


class ReadingPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.worklist, self.viewer, self.panel = Worklist(), Viewer(session), Panel(session.project.task)
        self.key: int | None = None
        self.view: reading.CaseView | None = None
        self._promise: promise.Promise | None = None
        self._drafts: dict[tuple[str, int], Answer] = {}
        self._actor, self._saving, self._signed = session.project.actor, False, 0
        splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        for part, stretch in ((self.worklist, 0), (self.viewer, 1), (self.panel, 0)):
            splitter.addWidget(part)
            splitter.setStretchFactor(splitter.count() - 1, stretch)
        splitter.setSizes([264, 700, 400])
        self.setLayout(w.row(splitter))
        self.worklist.chosen.connect(self.open_case)
        self.viewer.arrived.connect(self._image_arrived)
        self.panel.signed.connect(self._confirm)
        self.panel.passed.connect(self.pass_on)
        session.progressed.connect(self._progressed)
        session.actor_changed.connect(lambda: self.open_case(None))
        for key, row in zip(KEYS, self.panel.form.rows.values(), strict=False):
            QShortcut(QKeySequence(key), self, row.tick.click).setAutoRepeat(False)
        self._arguing = Arguing(session, self.panel.form, self.viewer)

    def refresh(self) -> None:
        self.session.fetch("worklist", reading.list_cases, self._show_list)
        self.session.fetch("promise", promise.promise, self._show_promise)
        self._fetch_case()

    def open_case(self, key: int | None) -> None:
        """Everything of the last case leaves the screen before anything of this one is asked for."""
        if key == self.key and key is not None:
            return
        if self.view:
            self._drafts[self._actor, self.view.key] = self.panel.form.answer()
        self.session.jobs.cancel("case")
        self.session.progressed.emit("", 0, 0)
        self.key, self.view, self._actor = key, None, self.session.project.actor
        self._arguing.leave()
        self.panel.clear()
        self.viewer.clear()
        self.worklist.mark(key)
        self.viewer.canvas.setFocus()
        self._fetch_case()

    def open_first_of(self, keys: list[int]) -> None:
        """Go to the first of these cases in the queue, or to the first of them if none is queued."""
        wanted = set(keys)
        self.session.fetch(
            "first",
            reading.list_cases,
            lambda found: self.open_case(next(e.key for e in found if e.key in wanted)),
        )

    def enter(self) -> None:
        """Sign, unless the key was meant for the search box."""
        if not self.worklist.search.hasFocus():
            self.panel.sign_answer()
        elif self.worklist.entries:
            self.open_case(self.worklist.entries[0].key)

    def pass_on(self) -> None:
        if (key := self.key) is not None:
            self.open_case(self.worklist.next_unsigned())
            self.worklist.drop(key)
            self.session.save(lambda project: team.pass_on(project, key))

    def step(self, by: int) -> None:
        if key := self.worklist.neighbour(by):
            self.open_case(key)

    def _fetch_case(self) -> None:
        if (key := self.key) is not None and not self._saving:
            self.session.fetch(
                "case view", lambda project: reading.open_case(project, key), self._show_case, Lane.VIEW
            )

    def _show_list(self, entries: list[reading.Entry]) -> None:
        self.worklist.show_entries(entries)
        if self.key is None and (first := self.worklist.next_unsigned()):
            self.open_case(first)
        elif self.key is None:
            self.viewer.clear(QUEUE_DONE if entries else NO_CASES)

    def _progressed(self, what: str) -> None:
        if what and not self.worklist.all:
            self.viewer.clear(f"{what}\N{HORIZONTAL ELLIPSIS}")

    def _show_promise(self, made: promise.Promise) -> None:
        self._promise = made
        if self.view:
            self.panel.show_case(self.view, made)

    def _show_case(self, view: reading.CaseView) -> None:
        if self.view is None and view.unscored and view.images:
            self._score_first(view.key)
        if self.view is None:
            self.panel.form.set_answer(self._drafts.pop((self._actor, view.key), view.own or Answer()))
        self.view = view
        self.viewer.show_case(view.name, view.images)
        self.panel.show_case(view, self._promise)
        self.panel.set_ready(self.viewer.ready and not self._saving)
        self._arguing.show_case(view, self.worklist.coming(AHEAD))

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
        if following := self.worklist.next_unsigned():
            self.session.jobs.run(
                Lane.PIXELS, partial(_preload, self.session.project, following), topic="preload"
            )

    def _confirm(self, answer: Answer) -> None:
        """A person with no second reader acknowledges a likely critical finding that they have left out."""
        view = self.view
        assert view is not None
        in_doubt = view.alone and view.advice and view.advice.route.action is Action.ADJUDICATE
        if answer == view.own and not in_doubt:
            self.open_case(self.worklist.next_unsigned())
            self.refresh()
        elif overlooked := reading.to_acknowledge(self.session.project, view, answer):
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
        self.session.jobs.cancel("case view")

        def signed(advice: Advice) -> None:
            self._saving = False
            self._drafts.pop((project.actor, view.key), None)
            if project.actor == self._actor:
                self.session.remarked.emit(
                    f"Signed {view.name}. {headline(advice, view.alone)}. {advice.route.reason}"
                )
                # After a blind answer the case stays, to show its advice, if there is any.
                if self.key == view.key and not (view.blind and advice.scores):
                    self.view = None
                    self.open_case(self.worklist.next_unsigned())
            self.session.changed.emit()
            self._signed += 1
            if view.audit or self._signed % UPKEEP_EVERY == 0:
                self.session.keep_up()

        def failed(error: Exception) -> None:
            self._saving = False
            self.panel.set_ready(self.viewer.ready)
            self.session.jobs.failed.emit(error)
            self._fetch_case()

        self.session.jobs.run(
            Lane.SAVE,
            lambda _: reading.sign(project, view.key, answer, view.advice, acknowledged),
            signed,
            failed,
        )


def _preload(project: Project, key: int, _: Job) -> None:
    with suppress(ImageError):  # it is reported when the case is opened
        for image in reading.case_images(project, key)[:1]:
            rendering.for_screen(image, 0)
