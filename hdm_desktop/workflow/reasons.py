"""A route's reason, in a sentence or two."""

from hdm_desktop.decide.profiles import Basis
from hdm_desktop.decide.routing import Why
from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.records import Origin
from hdm_desktop.domain.task import Routing
from hdm_desktop.domain.words import count, listing, percent
from hdm_desktop.workflow.assessing import FOR_ADJUDICATION, Assessment, Rule
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.state import State

_REFERENCES: dict[str | None, str] = {
    Origin.IMPORTED: "This case has an imported reference.",
    Origin.AUDIT: "Unaided reads of this audit case agree.",
    Origin.ADJUDICATED: "This case was adjudicated.",
    Origin.CONFIRMED: "This case has a confirmed reference.",
}


def reason(ledger: Ledger, assessment: Assessment, row: int) -> str:
    state, standing, action = ledger.state, assessment.standing, assessment.actions[row]
    why = int(standing.why[row])  # a NumPy number compares with an enum very slowly
    doubtful = standing.doubtful[row].nonzero()[0].tolist()
    if len(doubtful) > 1 and not ledger.opinions.caveats[row]:
        doubtful.sort(key=ledger.opinions.scores[row].tolist().__getitem__, reverse=True)
    text = _standing(ledger, assessment, row, [state.project.task.labels[at] for at in doubtful])
    if action is Action.ADJUDICATE and why not in FOR_ADJUDICATION:
        return f"{text} {'Take a second look.' if state.alone else 'Nobody is left to ask.'}"
    if action is Action.DEFER and not state.alone and assessment.readers[row, 0] < 0:
        return f"{text} Nobody {'is free today' if assessment.allowed[row].any() else 'may be asked for this case'}."
    if why in (Why.READER_BETTER, Why.EVERYONE) and not doubtful:
        doubtful = standing.best[row].nonzero()[0].tolist()
    if action is Action.DEFER and not state.alone and doubtful and not ledger.audit[row]:
        return f"{text} {_record(state, assessment.readers[row, 0], doubtful)}".strip()
    return text


def _standing(ledger: Ledger, assessment: Assessment, row: int, labels: list[str]) -> str:
    task, reads = ledger.state.project.task, int(assessment.reads[row])
    why, named = int(assessment.standing.why[row]), listing(labels, "or" if task.single else "and", most=3)
    if reads and why in (Why.NO_SET, Why.MODEL_SURE, Why.MODEL_UNSURE, Why.READER_BETTER, Why.MODEL_KEPT):
        return _no_answer(ledger, row)
    match why:
        case Why.NO_SET:
            return ledger.opinions.caveats[row]
        case Why.MODEL_SURE:
            return "The model is sure, so one read should settle this."
        case Why.MODEL_UNSURE if task.single and len(labels) > 1:
            return f"{named[0].upper()}{named[1:]}? The model is unsure."
        case Why.MODEL_UNSURE:
            return f"The model is unsure about {named}."
        case Why.READER_BETTER:
            return "A reader's profile suits this case better than the model does."
        case Why.MODEL_KEPT:
            return "No reader's profile is worth deferring to, so one read by whoever is free will do."
        case Why.EVERYONE:
            return f"Greedy selection chooses among everyone's answers, and has {reads} so far."
        case Why.SURE if task.routing is Routing.GREEDY:
            return "This is the majority of the readers whom greedy selection keeps."
        case Why.SURE if task.routing is Routing.IFD:
            return "Under identity-free deferral the reader's answer stands."
        case Rule.BUDGET_SPENT:
            doubt = f"Still in doubt about {named}" if named else "The reads so far do not settle this"
            return f"{doubt}, and the budget for further reads is spent."
        case Why.SURE:
            sure = percent(assessment.standing.probability[row])
            return (
                f"{sure if task.single else f'At least {sure} on every label'} after {count(reads, 'read')}."
            )
        case Why.IN_DOUBT if task.single:
            return f"{named[0].upper()}{named[1:]}? Still in doubt after {count(reads, 'read')}."
        case Why.IN_DOUBT:
            return f"Still in doubt about {named} after {count(reads, 'read')}."
        case Why.UNSUPPORTED:
            return f"No reader has given the likeliest answer on {named}."
        case Why.CRITICAL_TICKED:
            return f"{named} was ticked, and a critical finding is never simply voted away."
        case Why.CRITICAL_LIKELY:
            return f"The model holds {named} likely, and it was not ticked."
        case Why.OUTVOTED:
            return f"Most of this case's readers rejected the likeliest answer on {named}."
        case Why.UNPROVEN:
            return (
                "The likeliest answer rests on one reader, who is not yet proven enough to settle it alone."
            )
        case Rule.RETIRED_LABEL:
            return (
                "An answer on this case names a label that the task no longer has. If that only changed its name, "
                "use Project > Rename a label."
            )
        case Rule.CONFLICT:
            return "An import or a merge brought an answer that contradicts one that was here. Both are kept."
        case Rule.OWN_READ | Rule.SECOND_LOOK if ledger.state.project.package_of:
            return "Your read is signed. The lead's project decides the case once this package is merged."
        case Rule.OWN_READ:
            return "The only reader's answer stands."
        case Rule.SECOND_LOOK:
            return (
                f"The only reader's answer stands. The model holds {named} likely, so a second look is wise."
            )
        case Rule.AUDIT_WAITING if ledger.state.alone:
            unanswered = " Calibration waits for an answer, or for Unreadable." if reads else ""
            return f"This audit case was drawn at random and needs an unaided read.{unanswered}"
        case Rule.AUDIT_WAITING:
            return "This audit case was drawn at random and needs two unaided reads."
        case Rule.AUDIT_DISPUTED:
            return f"The unaided reads of this audit case differ on {listing(labels)}."
    return _REFERENCES[ledger.origins[row]]


def _no_answer(ledger: Ledger, row: int) -> str:
    if row in ledger.rows_set_aside:
        return "This case was signed without a proper look, it seems, so it is read again."
    return "No reader so far could give an answer."


def _record(state: State, reader: int, doubtful: list[int]) -> str:
    """The reader's unaided record on the first label in doubt on which they have one."""
    task, counts = state.project.task, state.counts[reader, 0, Basis.REFERENCE]
    for label in doubtful:
        answers, right = (counts[0, label], label) if task.single else (counts[label, 1], 1)
        if total := round(answers.sum()):
            name = state.readers[reader].name
            return f"{name} found {task.labels[label]} in {round(answers[right])} of {count(total, 'case')}."
    return ""
