"""Replaying the project's own history under every method."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from hdm_desktop.decide import evaluation
from hdm_desktop.decide.arrays import Bools, answered
from hdm_desktop.decide.calibration import Sample, calibrate, shortfall
from hdm_desktop.decide.evaluation import Result, Trial
from hdm_desktop.decide.votes import Votes
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.progress import Progress, quietly
from hdm_desktop.domain.records import ModelKind
from hdm_desktop.domain.task import Task
from hdm_desktop.store import answers, cases
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow import audit, calibrating, opinions
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State

DEFAULT = evaluation.DEFAULT
HEADER = ("Method", "Error", "Reads a case", "To adjudicate")
SPLITS, FEWEST_CASES, MOST_CASES = 6, 30, 20_000
_NEEDS_A_MODEL = ("Model alone", "Majority within the set", "Straitouri's rule")


@dataclass(frozen=True)
class Score:
    """Means over the splits. `margin` is the half-width of the error's 95% interval, from the case count."""

    method: str
    error: float
    margin: float
    reads: float
    adjudicated: float
    settle: float | None = None

    def cells(self) -> list[str]:
        """Under `HEADER`."""
        name = f"{self.method}, settling at {self.settle:g}" if self.settle else self.method
        return [
            name,
            f"{self.error:.1%} +/- {100 * self.margin:.1f}",
            f"{self.reads:.2f}",
            f"{self.adjudicated:.0%}",
        ]


@dataclass(frozen=True)
class Evaluation:
    cases: int
    methods: list[Score]
    stops: list[Score]

    def __str__(self) -> str:
        return (
            f"{self.cases:,} cases replayed, each time on patients that nothing was fitted on. Cases left to "
            "adjudicate count by their best guess. Readers who helped to make an imported reference look too good."
        )


def evaluate(project: Project, progress: Progress = quietly) -> Evaluation:
    """Fit on half of the patients and replay the other half's unaided reads, over several splits.

    It uses the cases whose references stand for the project, and the reads that those do not rest on.
    """
    with project.reading() as tx:
        sample, votes, per_label = _history(Ledger(State(project, tx), _referenced(project, tx)))
    replayed = len(np.unique(votes.case))
    found: dict[tuple[str, float | None], list[tuple[float, ...]]] = defaultdict(list)
    for seed in range(SPLITS):
        progress("Replaying", seed, SPLITS)
        # Splits come in pairs that swap halves, so that every case is tested equally often.
        quarter = np.random.default_rng(seed // 2).permutation(sample.patients.max() + 1)[sample.patients] % 4
        known = quarter // 2 == seed % 2
        if known[votes.case].all():
            continue
        trial = _trial(project.task, sample, votes, known, quarter % 2 == 0, per_label)
        for method, result in trial.compare(np.random.default_rng(seed)).items():
            if method not in _NEEDS_A_MODEL or not np.isnan(trial.model).all():
                found[method, None].append(_figures(trial, result))
        for settle in evaluation.stops(project.task):
            found[DEFAULT, settle].append(_figures(trial, trial.run(settle)))
    scores = []
    for (method, stop), figures in found.items():
        error, spread, reads, adjudicated = np.mean(figures, axis=0).tolist()
        scores.append(Score(method, error, 1.96 * spread / replayed**0.5, reads, adjudicated, stop))
    return Evaluation(replayed, [s for s in scores if s.settle is None], [s for s in scores if s.settle])


def _figures(trial: Trial, result: Result) -> tuple[float, float, float, float]:
    wrong = np.ma.array(result.answers != trial.truth, mask=trial.truth < 0).mean(axis=1)
    return trial.error(result), float(wrong.std()), result.reads, result.adjudicated


def _referenced(project: Project, tx: Tx) -> list[int]:
    """The audit cases without a reference come too, since those past them do not count."""
    project.need_lead()
    return sorted({*cases.audit_keys(tx), *(row.case for row in answers.load_references(tx))})


def _history(ledger: Ledger) -> tuple[Sample, Votes, bool | None]:
    """The cases, their reads, and whether the model scores per label (None with no model to use)."""
    state, model = ledger.state, ledger.state.model("scorer")
    chosen = audit.representative(ledger) & answered(ledger.truth)
    if model and (scored := chosen & calibrating.usable_cases(ledger)).sum() >= FEWEST_CASES:
        chosen = scored
    else:
        model = None
    chosen &= np.cumsum(chosen) <= MOST_CASES
    votes = ledger.history[ledger.unaided]
    votes = votes[answered(np.minimum(ledger.independent_truth(votes), votes.answers))].of_cases(chosen)
    if (have := len(np.unique(votes.case))) < FEWEST_CASES:
        raise HdmError(
            f"A replay needs {FEWEST_CASES} cases with an imported or audited reference and an unaided read "
            f"that the reference does not rest on. This project has {have}."
        )
    outputs = opinions.load_outputs(state, ledger.keys[chosen].tolist())[1] if model else np.zeros((0, 0))
    per_label = model.kind is not ModelKind.ENCODER if model and len(outputs) else None
    outputs = np.zeros((chosen.sum(), 0)) if per_label is None else outputs
    return Sample(outputs, ledger.references[chosen], audit.sides(ledger)[2][chosen]), votes, per_label


def _trial(
    task: Task, sample: Sample, votes: Votes, known: Bools, held: Bools, per_label: bool | None
) -> Trial:
    fitting, held_out, made = sample[known & ~held], sample[known & held], None
    if per_label is not None and not shortfall(task, fitting.patients, held_out.ticks, held_out.patients):
        made = calibrate(task, fitting, held_out, per_label)
    return evaluation.prepare(task, sample, votes, known, held, made)
