"""From Enter to the next case: what is asked first, storing the read, and whether the screen moves on."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from hdm_desktop.domain.advice import Advice
from hdm_desktop.domain.records import Answer, Outcome
from hdm_desktop.domain.words import listing
from hdm_desktop.ui.jobs import Lane
from hdm_desktop.ui.reading.drafts import Drafts
from hdm_desktop.ui.reading.panel import Panel, headline
from hdm_desktop.ui.reading.question import Question
from hdm_desktop.ui.reading.viewer import Viewer
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import opening, signing, team
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.reading import CaseView

UPKEEP_EVERY = 15


@dataclass(frozen=True)
class _Read:
    """A read on its way to the store."""

    project: Project
    view: CaseView
    answer: Answer
    acknowledged: bool
    seconds: float  # for which the image was on screen


@dataclass(frozen=True)
class _Sequel:
    """What a blind read brings to light."""

    advice: Advice | None = None
    stays: bool = False
    overlooked: bool = False


def _store(read: _Read) -> _Sequel:
    project, view = read.project, read.view
    blind_first = view.blind and opening.options(project).blind_first
    signing.store(project, view.key, read.answer, view.advice, read.acknowledged, read.seconds)
    if not view.blind:
        return _Sequel()
    advice = signing.count(project, view.key)
    overlooked = bool(signing.to_acknowledge(project, replace(view, advice=advice), read.answer))
    return _Sequel(advice, blind_first or overlooked, overlooked)


class Signer(QObject):
    done_with = Signal(int)  # a case, after which the next should open
    recalled = Signal(int)  # a case that must be on screen
    case_changed = Signal()
    list_changed = Signal()

    def __init__(self, session: Session, panel: Panel, viewer: Viewer, drafts: Drafts) -> None:
        super().__init__(panel)
        self._session = session
        self._panel = panel
        self._viewer = viewer
        self._drafts = drafts
        self._question = Question(panel)
        self._view: CaseView | None = None
        self._actor = session.project.actor
        self._seconds_before: dict[tuple[str, int], float] = defaultdict(float)  # on earlier visits
        self._advice_due = False  # the open case was signed blind, and stays to show it
        self._second_look_due = False
        self._refused = False
        self.saving = False
        self.signed = 0
        self.last: CaseView | None = None
        panel.signed.connect(self._confirm)
        panel.declined.connect(self._decline)
        panel.passed.connect(self.pass_on)

    def leave(self) -> None:
        """Call while the case is still on screen."""
        if self._view:
            self._seconds_before[self._actor, self._view.key] += self._viewer.seconds_shown
        self._question.withdraw()
        self._view = None
        self._advice_due = self._second_look_due = self._refused = False

    def show_case(self, view: CaseView) -> None:
        self._view = view
        self._actor = self._session.project.actor
        self._panel.set_busy(False)
        if self._advice_due:
            self._advice_due = False
            self._viewer.in_view.zero()  # the advice gets its moment too
            if self._second_look_due and view.own:
                self._ask_to_look_again(view, view.own)

    def pass_on(self) -> None:
        view = self._view
        if view and not view.own and self._admits():
            self.done_with.emit(view.key)
            self._session.save(lambda project: team.pass_on(project, view.key))

    def _admits(self) -> bool:
        if self.saving or self._advice_due or self._question.is_open:
            return False
        return self._panel.gate.admits(self._panel.form.touched)

    def _decline(self, outcome: Outcome) -> None:
        view, ticked = self._view, self._panel.answer()
        if view and self._admits():
            answer = Answer(outcome=outcome, other=ticked.other, note=ticked.note)
            self._question.ask_to_discard(ticked, outcome, "sign", partial(self._sign_or_keep, view, answer))

    def _confirm(self, answer: Answer) -> None:
        if self._view and self._admits():
            self._sign_or_keep(self._view, answer)

    def _sign_or_keep(self, view: CaseView, answer: Answer) -> None:
        if answer == view.own and not self._needs_signing_again(answer):
            self._drafts.forget()
            self.done_with.emit(view.key)
            self.list_changed.emit()
        elif not self._ask_to_look_again(view, answer):
            self._sign(view, answer, acknowledged=False)

    def _needs_signing_again(self, answer: Answer) -> bool:
        """A person alone who was asked to look again signs to say that they have."""
        return answer.outcome is Outcome.ANSWERED and self._viewer.ready and self._second_look_due

    def _ask_to_look_again(self, view: CaseView, answer: Answer) -> bool:
        """A person with no second reader acknowledges a likely critical finding that they have left out."""
        overlooked = signing.to_acknowledge(self._session.project, view, answer)
        if overlooked:
            self._question.ask(
                "Take a second look",
                f"The model holds {listing(overlooked)} likely, and you have not ticked it.",
                "Look again",
                "Sign without it",
                partial(self._sign, view, answer, acknowledged=True),
            )
        return bool(overlooked)

    def _sign(self, view: CaseView, answer: Answer, acknowledged: bool) -> None:
        """The screen moves on only once the read is on disk."""
        if answer.outcome is not Outcome.UNREADABLE and not self._viewer.ready:
            return  # an image may have failed while a question was open
        project = self._session.project
        seconds = self._seconds_before[project.actor, view.key] + self._viewer.seconds_shown
        read = _Read(project, view, answer, acknowledged, seconds)
        self.saving = True
        self._viewer.canvas.setFocus()  # or disabling a button would hand the keyboard to another
        self._panel.set_busy(True)
        self._drafts.drop(project.actor, view.key)
        self._session.jobs.cancel("case view")
        self._session.jobs.run(
            Lane.SAVE, lambda _: _store(read), partial(self._stored, read), partial(self._failed, read)
        )

    def _is_open(self, read: _Read) -> bool:
        return self._view is not None and (self._actor, self._view.key) == (read.project.actor, read.view.key)

    def _stored(self, read: _Read, sequel: _Sequel) -> None:
        project, view = read.project, read.view
        same_reader = project.actor == self._session.project.actor
        self.saving = False
        self._session.unsaved.pop((project.actor, view.key), None)
        self._seconds_before.pop((project.actor, view.key), None)
        self._panel.end_guide()
        if same_reader:
            self.last = view
        if self._refused:  # or the refusal would still stand over the next case
            self._refused = False
            self._session.said.emit(f"Signed {view.name}.", [])
        is_open = self._is_open(read)
        if is_open:
            self._viewer.in_view.zero()
            self._panel.form.set_answer(read.answer)
        stays = sequel.stays and (is_open or (sequel.overlooked and same_reader))
        if stays:
            self.recalled.emit(view.key)
            self._advice_due = True
            self._second_look_due = sequel.overlooked
        if is_open and not stays:
            self.done_with.emit(view.key)
        else:
            self.case_changed.emit()
        # Behind the next case in the lane, so that the reader does not wait for it.
        self._session.jobs.run(
            Lane.SAVE,
            lambda _: sequel.advice or signing.count(project, view.key),
            partial(self._counted, read, stays),
        )

    def _counted(self, read: _Read, stayed: bool, advice: Advice | None) -> None:
        view = read.view
        if read.project.actor == self._session.project.actor:
            outlook = f" {headline(advice, view.alone)}. {advice.route.reason}" if advice else ""
            if view.blind and not stayed:  # advice that is shown must be on record as shown
                back = next(iter(self._session.keys.get("amend", [])), "Case > Back to the case signed last")
                awaited = view.audit and view.alone and read.answer.outcome is Outcome.UNSURE
                outlook = " It stays blind until you answer it." if awaited else f" {back} shows its advice."
            self._session.remarked.emit(f"Signed {view.name}.{outlook}")
        self.list_changed.emit()
        self.signed += 1
        if view.audit or self.signed % UPKEEP_EVERY == 1:
            self._session.keep_up()

    def _failed(self, read: _Read, error: Exception) -> None:
        self.saving = False
        self._panel.set_busy(False)
        self._session.jobs.failed.emit(error)
        if self._is_open(read):
            self._refused = True
            self._drafts.keep()
        else:
            self._drafts.restore(read.project.actor, read.view.key, read.answer)
        self.case_changed.emit()
