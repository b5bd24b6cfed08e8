"""The advice panel, read from top to bottom: route, flagged labels, the rest, Sign and next."""

from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame

from hdm_desktop.domain.advice import Action, Advice
from hdm_desktop.domain.records import Answer, Outcome
from hdm_desktop.domain.task import NO_FINDING, Task
from hdm_desktop.domain.words import listing, percent
from hdm_desktop.ui import preferences
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.reading.form import AnswerForm
from hdm_desktop.ui.reading.gate import Gate
from hdm_desktop.ui.reading.viewer import Viewer
from hdm_desktop.workflow.guiding import labels_to_argue
from hdm_desktop.workflow.promise import Promise
from hdm_desktop.workflow.reading import CaseView

FIRST_READ = """1. Look. Drag on the image to change its window.
2. Tick what you see, or press the key beside it.
3. Sign with Enter, and the next case opens.
File > Export writes a table. F1 lists every key."""
IF_FAILED = "Otherwise pass the case on, or sign it as unreadable."
IF_ABSENT = f"No answer can be given without one. Import a file that bears the case's name. {IF_FAILED}"


def headline(advice: Advice, alone: bool) -> str:
    match advice.route.action:
        case Action.SETTLED:
            return "Settled"
        case Action.CONFIRM:
            return "One read should do"
        case _ if alone:
            return (
                "Take a second look" if advice.flagged is not None or advice.decision else "Your read decides"
            )
        case Action.ADJUDICATE:
            return "To adjudicate"
    return f"Defer: ask {listing(advice.route.readers[:2], 'or')}" if advice.route.readers else "Defer"


class Panel(QFrame):
    signed = Signal(object)  # an Answer
    declined = Signal(object)  # an Outcome
    passed = Signal()

    def __init__(self, task: Task, viewer: Viewer) -> None:
        super().__init__()
        self.setObjectName("side")
        self._task = task
        self._viewer = viewer
        self._busy = False
        self.gate = Gate(viewer)
        self._view: CaseView | None = None
        self.headline, self.reason, self.reads = w.text("", "heading"), w.text(), w.text("", "muted")
        self._route = w.frame(w.column(self.headline, self.reason, self.reads, margin=10, spacing=3), "route")
        self.warning, self.form = w.text("", "warning"), AnswerForm(task)
        self.sign = w.button("", self.sign_answer, "primary")
        self.unsure = w.button("Unsure", lambda: self.declined.emit(Outcome.UNSURE), "flat")
        self.unreadable = w.button("Unreadable", lambda: self.declined.emit(Outcome.UNREADABLE), "flat")
        w.explain(self.unsure, "Sign without an answer. The case goes to someone else.")
        w.explain(self.unreadable, "Sign that this image cannot be read.")
        self.pass_on = w.button("Pass on", self.passed.emit, "flat")
        w.explain(self.pass_on, "Take this case out of your queue without signing anything.")
        self.no_finding = w.button(NO_FINDING, lambda: self.signed.emit(self._ticked()), "flat")
        w.explain(self.no_finding, f'Sign "{NO_FINDING}" in place of your earlier read.')
        extras = self.pass_on, self.unsure, self.unreadable, self.no_finding
        self.extras = w.row(*extras, w.STRETCH, spacing=2)
        got_it = w.button("Got it", self.end_guide, "flat")
        title = w.row((w.text("Your first read", "heading"), 1), got_it)
        self.guide = w.frame(w.column(title, w.text(FIRST_READ, "muted"), margin=10, spacing=0), "card")
        self._content = w.frame(w.column(self.guide, self._route, self.warning, self.form))
        body = w.scrolling(w.column(self._content, w.STRETCH, margin=12))
        foot = w.column(self.gate, self.extras, self.sign, margin=12, spacing=6)
        self.setLayout(w.column((body, 1), foot, spacing=0))
        for button in (self.sign, got_it, *extras):
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.guide.setHidden(preferences.flag("guided"))
        self.form.shown.connect(self._update_buttons)
        viewer.changed.connect(self._update_buttons)
        self.clear()

    def clear(self) -> None:
        self._view = None
        self._content.hide()
        self.gate.clear()
        for row in self.form.rows.values():
            row.reset()
        self.form.set_answer(Answer())
        self._update_buttons()

    def end_guide(self) -> None:
        if not self.guide.isHidden():
            self.guide.hide()
            preferences.save("guided", True)

    def set_busy(self, busy: bool) -> None:
        """Nothing can be signed while a read is being saved."""
        self._busy = busy
        self._update_buttons()

    def show_case(self, view: CaseView, promise: Promise | None) -> None:
        self._view = view
        self._show_route(view, promise)
        advice = view.advice
        w.say(self.warning, promise.warning if promise and advice and advice.flagged is not None else "")
        if advice is None or not advice.scores:
            self.form.arrange("", (), "")
        elif advice.flagged is None:
            self.form.arrange("Ranked highest, with no guarantee", labels_to_argue(advice), "")
        else:
            unproven = f"Not ruled out: {', '.join(advice.not_ruled_out)}" * bool(advice.not_ruled_out)
            self.form.arrange("Flagged" if advice.flagged else "Nothing flagged", advice.flagged, unproven)
            w.explain(self.form.between, "Too few calibration cases had these for the set to say anything.")
        for at, (label, row) in enumerate(self.form.rows.items()):
            figure, meaning = _figure(label, at, advice, promise)
            row.figure.setText(figure)
            w.explain(row.figure, meaning)
            row.expander.setVisible(not view.blind and bool(view.images))
            if view.blind:
                row.reset()
        self._content.show()
        self._update_buttons()

    def answer(self) -> Answer:
        """What Enter would sign. An Unsure or Unreadable read stands until the form says something else."""
        own = self._view.own if self._view else None
        ticked = self._ticked()
        return own if own and replace(ticked, outcome=own.outcome) == own else ticked

    def sign_answer(self) -> None:
        if self.sign.isEnabled():
            self.signed.emit(self.answer())
        elif self._view and not self._viewer.painted:
            self.gate.admits(touched=False)

    def _ticked(self) -> Answer:
        """The form's answer as the store would keep it."""
        answer = self.form.answer()
        return replace(answer, other=answer.other.strip(), note=answer.note.strip())

    def _show_route(self, view: CaseView, promise: Promise | None) -> None:
        advice, lines = view.advice, []
        if advice is None:
            self.headline.setText("Audit case: your answer first" if view.audit else "Your answer first")
            self.reason.setText(
                "Any advice is held back until you have signed. You may then see it, and revise your answer."
            )
        else:
            self.headline.setText(headline(advice, view.alone))
            self.reason.setText(advice.route.reason)
            lines += [advice.caveat] if advice.caveat not in advice.route.reason else []
        if promise and promise.countdown and (view.audit or (advice and advice.scores)):
            lines.append(promise.countdown)
        if view.own and advice:
            if advice.decision and (view.colleagues or advice.decision.labels != view.own.labels):
                lines.append(f"Best answer: {advice.decision}")
            lines += [
                f"You: {view.own}",
                *(f"{r.reader}: {r.answer}" for r in view.colleagues),
            ]
        w.say(self.reads, "\n".join(lines))
        w.restyle(self._route, "action", advice.route.action.value if advice else "")

    def _update_buttons(self) -> None:
        view, viewer = self._view, self._viewer
        answer = self.answer()
        can_act = view is not None and not self._busy and viewer.painted
        can_answer = can_act and viewer.ready
        keeps = view is not None and answer == view.own
        self.gate.show_trouble(IF_FAILED, IF_ABSENT)
        self.sign.setText(self._sign_words(answer))
        self.sign.setEnabled(can_act if keeps else can_answer and self.form.complete)
        self.unsure.setEnabled(can_answer)
        self.unreadable.setEnabled(can_act)
        self.pass_on.setVisible(view is not None and not view.own and (viewer.lacking or not view.alone))
        self.no_finding.setVisible(answer.outcome is not Outcome.ANSWERED and not self._task.single)
        self.no_finding.setEnabled(can_answer)

    def _sign_words(self, answer: Answer) -> str:
        view = self._view
        if view and answer == view.own:
            return "Keep and next" if answer.outcome is Outcome.ANSWERED else f'Keep "{answer}" and next'
        if view is None or self._viewer.lacking:
            return "Sign and next"
        empty = "" if self._task.single or answer.labels or answer.other else f' "{NO_FINDING}"'
        if view.own:
            return f"Sign revision{empty} and next"
        return f"Sign{empty} unaided" if view.blind else f"Sign{empty} and next"


def _figure(label: str, at: int, advice: Advice | None, promise: Promise | None) -> tuple[str, str]:
    """What stands beside a label, and the sentence behind it."""
    if advice is None or label not in advice.scores or label in advice.not_ruled_out:
        return "", ""
    score = advice.scores[label]
    if advice.flagged is None:
        return (
            f"score {score:.2f}",
            "The model's raw score. It is not a probability and carries no guarantee.",
        )
    if label in advice.flagged:
        return percent(
            score
        ), f"Of cases that the model scores like this, about {percent(score)} have {label}."
    if not (promise and promise.misses and promise.misses.count[at]):
        return "", ""
    had = int(promise.misses.count[at])
    missed = round(promise.misses.share[at] * had)
    meaning = f"Not flagged, which does not rule it out: sets missed it in {missed} of the {had} calibration patients"
    return f"missed {missed}/{had}", f"{meaning} who had it."
