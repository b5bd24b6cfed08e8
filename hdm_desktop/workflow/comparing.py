"""A reader beside their colleagues and their earlier self, and the cases behind their counts."""

from dataclasses import dataclass

import numpy as np

from hdm_desktop.decide import agreement, evidence
from hdm_desktop.decide.arrays import Ints, answered, question_shape
from hdm_desktop.decide.votes import Votes
from hdm_desktop.store import answers
from hdm_desktop.workflow import team
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.profiling import Basis, Profile
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State


@dataclass(frozen=True, eq=False)
class Comparison:
    """`curve` is accuracy against references in stretches that end at `reads`, in the order read."""

    reads: Ints
    curve: evidence.Rates
    colleagues: list[tuple[str, float, int]]  # name, Cohen's kappa on unaided reads, shared cases


def compare(project: Project, reader: int, aided: bool) -> Comparison:
    with project.reading() as tx:
        ledger = _cases_of(state := State(project, tx), reader)
        votes, truth = _scored(ledger, reader, aided)
        reads, accuracy, lengths = agreement.learning_curve(
            votes.answers == truth, (truth >= 0) & (votes.answers >= 0)
        )
        classes = question_shape(len(project.label_keys), project.task.single)[1]
        row, unaided = state.reader_rows([reader])[0], ledger.history[ledger.unaided]
        kappas, shared = agreement.kappas(unaided, row, len(state.readers), len(ledger.cases), classes)
    order = [other for other in np.argsort(-shared, kind="stable") if not np.isnan(kappas[other])]
    colleagues = [(state.readers[other].name, float(kappas[other]), int(shared[other])) for other in order]
    return Comparison(reads, evidence.rates(accuracy, lengths), colleagues)


def cases_behind(
    project: Project, reader: int, aided: bool, cell: tuple[int, int, int]
) -> list[tuple[int, str]]:
    """The cases with a reference in one (question, truth, answer) cell. The list gives their answers away."""
    question, true, given = cell
    with project.adding() as tx:
        me = team.known_actor(project, tx)
        ledger = _cases_of(State(project, tx), reader)
        votes, truth = _scored(ledger, reader, aided)
        found = [
            ledger.cases[row]
            for row in votes.case[(truth[:, question] == true) & (votes.answers[:, question] == given)]
        ]
        answers.note_shown(tx, [case.key for case in found], me.key)
    return [(case.key, case.name) for case in found]


def routing_verdict(profiles: list[Profile]) -> str:
    """Whether the readers differ enough for routing to matter."""
    counts = [p.record(False, Basis.REFERENCE, Basis.ESTIMATED).counts for p in profiles if p.reader.active]
    if (spread := agreement.spread(np.array(counts)) if len(counts) > 1 else None) is None:
        return "Too few unaided reads have been scored to say whether readers differ."
    if spread.matters:
        return (
            f"Routing matters: on a given label, readers differ by about {100 * spread.deviation:.0f} points."
        )
    return "So far readers differ too little for routing to matter; stopping when sure still saves reads."


def _cases_of(state: State, reader: int) -> Ledger:
    if not (state.me and state.me.key == reader):
        state.project.need_lead()
    return Ledger(state, answers.cases_read_by(state.tx, reader))


def _scored(ledger: Ledger, reader: int, aided: bool) -> tuple[Votes, Ints]:
    """One reader's votes that have an independent reference, in the order read, and those references."""
    votes = ledger.history[np.sort(ledger.counted)]
    votes = votes[(votes.reader == ledger.state.reader_rows([reader])[0]) & (votes.aided == aided)]
    truth = ledger.independent_truth(votes)
    usable = answered(np.minimum(truth, votes.answers))
    return votes[usable], truth[usable]
