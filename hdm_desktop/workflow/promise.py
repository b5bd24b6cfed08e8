"""What the sets promise, the evidence for it, and whether audit cases still bear it out."""

from dataclasses import dataclass

import numpy as np

from hdm_desktop.decide import drift, evidence, sets
from hdm_desktop.decide.arrays import Floats
from hdm_desktop.decide.evidence import Rates as Rates
from hdm_desktop.decide.evidence import RiskCurve as RiskCurve
from hdm_desktop.decide.sets import fewest as fewest
from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.records import Origin
from hdm_desktop.domain.task import SetMethod, Task
from hdm_desktop.domain.words import count, listing
from hdm_desktop.store import derived, settings
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow import audit, calibrating, patients
from hdm_desktop.workflow.assessing import assess
from hdm_desktop.workflow.fits import Fit
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State

BORNE_OUT_BY = 20
NO_RANDOM_SAMPLE = (
    "The model scores the imported references unlike the other cases, so they are no random sample and cannot "
    "vouch for sets."
)
WITHDRAWN_WARNING = "The guarantee is withdrawn until audit cases restore it."


@dataclass(frozen=True, eq=False)
class Watch:
    """Audit cases that had a set before they had a reference: each one's miss, in the order drawn."""

    losses: Floats
    bounds: Floats

    @property
    def alarm(self) -> bool:
        return bool((drift.evidence(self.losses, self.bounds) >= drift.ALARM).any())

    @property
    def bears_out(self) -> bool:
        return (
            len(self.losses) >= BORNE_OUT_BY and self.losses.mean() <= self.bounds.mean() and not self.alarm
        )

    def __str__(self) -> str:
        if not len(self.losses):
            return "No audit case with a finding has been settled since calibration."
        verdict = "That is more than chance explains." if self.alarm else "That does not raise the alarm."
        return f"Sets missed {self.losses.mean():.0%} on {count(len(self.losses), 'audit case')} since. {verdict}"


@dataclass(frozen=True, eq=False)
class Promise:
    """`sentence` says what holds or, with no calibration, what is lacking. `warning` goes beside every set.

    `countdown` tells a reader what sets are waiting for.
    """

    sentence: str
    warning: str
    calibrated: bool
    needed: int
    watch: Watch
    misses: Rates | None
    countdown: str = ""


@dataclass(frozen=True, eq=False)
class Evidence:
    """`suggested` is ConfGuide's alpha, from the fitting cases, whose plateaus `fitting` holds."""

    held_out: RiskCurve
    fitting: RiskCurve
    suggested: float | None
    stated: Floats
    observed: Rates


def promise(project: Project) -> Promise:
    with project.reading() as tx:
        return _promise(State(project, tx))


def publish(project: Project, tx: Tx) -> None:
    """Leave word for a server's readers, who may not see the audit cases that the promise rests on."""
    made = _promise(state := State(project, tx))
    if state.settings.get("promise") != (words := [made.sentence, made.warning, made.needed, made.countdown]):
        settings.save(tx, promise=words)


def _promise(state: State) -> Promise:
    task, fit = state.project.task, state.fit
    misses = evidence.label_misses(task, fit.calibration) if fit else None
    if not state.project.lead:
        sentence, warning, needed, *countdown = state.settings["promise"]
        return Promise(
            sentence, warning, bool(fit), needed, Watch(np.zeros(0), np.zeros(0)), misses, *countdown
        )
    audited = audit.audited(state)
    watch = _watch(audited)
    if fit:
        return Promise(_sentence(task, fit), _warning(fit, watch), True, 0, watch, misses)
    ledger = Ledger(state)
    needed = calibrating.still_needed(ledger)
    further = needed and calibrating.still_needed(ledger, unblocked=True)
    waiting = _waiting_for(audited) if needed else []
    sentence = _lacking(ledger, needed, further, waiting)
    if state.withdrawn:
        sentence = f"{NO_RANDOM_SAMPLE} {sentence}"
    countdown = _countdown(state, further, waiting)
    return Promise(
        sentence, WITHDRAWN_WARNING if state.withdrawn else "", False, needed, watch, None, countdown
    )


def warning(project: Project) -> str:
    """The promise's warning alone, which is quick."""
    with project.reading() as tx:
        state = State(project, tx)
        if state.withdrawn:
            return f"{WITHDRAWN_WARNING} {NO_RANDOM_SAMPLE}"
        return _warning(state.fit, _watch(audit.audited(state))) if state.fit else ""


def gather_evidence(project: Project) -> Evidence | None:
    with project.reading() as tx:
        if (fit := State(project, tx).fit) is None:
            return None
    held_out, fitting = (
        evidence.risk_curve(project.task, s) for s in (fit.calibration.held_out, fit.calibration.fitting)
    )
    suggested = fitting.plateaus[0].start if fitting.plateaus else None
    return Evidence(held_out, fitting, suggested, *evidence.reliability(fit.calibration.held_out))


def _warning(fit: Fit, watch: Watch) -> str:
    if watch.alarm:
        return "Drift alarm: sets miss more on recent audit cases than they should. Do not rely on them."
    if fit.provenance.carried_from and not watch.bears_out:
        return f'Not checked here: this calibration comes from "{fit.provenance.carried_from}".'
    return ""


def _sentence(task: Task, fit: Fit) -> str:
    held, rate = fit.calibration.held_out, f"{100 * task.alpha:g}%"
    if task.single:
        claim = f"the set leaves out the right label in at most {rate} of cases"
    elif task.sets is SetMethod.CONFGUIDE:
        claim = f"the set leaves out at most {rate} of a case's findings, counting a normal case as no miss"
    else:
        claim = f"the set leaves out at most {rate} of the findings in a case that has any"
    proven = [
        c for c in task.critical if fit.calibration.positives[task.labels.index(c)] >= fewest(task.alpha)
    ]
    if proven and task.sets is SetMethod.DEFAULT:
        claim += f", and the same holds for {listing(proven)} {'each ' if len(proven) > 1 else ''}alone"
    basis = (
        "judged by your own unaided reading" if fit.provenance.own_reading else "judged by their references"
    )
    behind = count(len(held.patients), "calibration case")
    return f"On average over patients like those of the {behind}, {claim}, {basis}."


def _waiting_for(audited: Ledger) -> list[str]:
    """What holds up the audit cases that have a reference, or will stop them from counting."""
    order, actions = audit.drawn(audited), assess(audited).actions
    answered = (
        place for place, row in enumerate(order) if audited.origins[row] not in (None, Origin.IMPORTED)
    )
    last = max(answered, default=0)
    stuck = unread = 0
    for place, row in enumerate(order):
        if not audited.origins[row]:
            stuck += actions[row] is Action.ADJUDICATE
            unread += actions[row] is not Action.ADJUDICATE and place < last
    waiting = []
    if stuck and audited.state.alone:
        waiting.append(f"an answer on {count(stuck, 'audit case')} signed as unsure")
    elif stuck:
        waiting.append(f"{count(stuck, 'audit case')} to be adjudicated")
    if unread:
        waiting.append(f"{count(unread, 'earlier audit case')} to be read")
    return waiting


def _countdown(state: State, further: int, waiting: list[str]) -> str:
    needs = [] if state.model("scorer") else ["a model"]
    if further:
        needs.append(f"about {count(further, 'more audit case')}")
    return f"Sets need {listing(needs + waiting)}." if further or waiting else ""


def _lacking(ledger: Ledger, needed: int, further: int, waiting: list[str]) -> str:
    state = ledger.state
    if needed and audit.missing(ledger):
        sentences = [f"Calibration is waiting for {listing(waiting)}."] if waiting else []
        if further or not waiting:
            ways = [] if state.withdrawn else ["import some"]
            audits = state.project.task.audit
            ways.append("read the audit cases at the top of the queue" if audits else "raise audit above 0")
            patients_needed = count(further or needed, "more patient")
            sentences.append(
                f"Calibration needs references for about {patients_needed}: {', or '.join(ways)}."
            )
        return " ".join(sentences)
    if not state.model("scorer"):
        return "There are enough references. Choose a model, or import scores, to get sets."
    if needed:
        return "There are enough references, but the model has yet to score those cases."
    if state.stale:
        return f"The calibration is out of date, because the {listing(state.stale)} changed. Calibrate again."
    return "There are enough references to calibrate."


def _watch(ledger: Ledger) -> Watch:
    project, checks = ledger.state.project, derived.load_checks(ledger.state.tx)
    everyone = project.task.sets is SetMethod.CONFGUIDE
    checked = [
        row
        for row in audit.resolved(ledger)
        if ledger.cases[row].key in checks and (ledger.references[row] >= (0 if everyone else 1)).any()
    ]
    units = patients.units(ledger.state.tx, [ledger.cases[row] for row in checked])
    first: dict[str, int] = {}  # one case a patient, since theirs err together
    for unit, row in zip(units, checked, strict=True):
        first.setdefault(unit, row)
    rows = list(first.values())
    counted = [checks[key] for key in ledger.keys[rows].tolist()]
    losses = sets.miss_shares(
        project.unpack([check.flagged for check in counted]), ledger.references[rows] == 1
    )
    return Watch(losses, np.array([check.bound for check in counted]))
