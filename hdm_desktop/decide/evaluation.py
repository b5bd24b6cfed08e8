"""Replaying real reads under each method, on patients that nothing was fitted on."""

from dataclasses import dataclass, replace

import numpy as np

from hdm_desktop.decide import selection, trust
from hdm_desktop.decide.arrays import Bools, Floats, Ints, as_answers, as_questions, one_hot
from hdm_desktop.decide.calibration import Calibration, Sample
from hdm_desktop.decide.deferral import train_on_simulated_readers
from hdm_desktop.decide.fusion import Fusion, fit_weights
from hdm_desktop.decide.policy import Policy, replay
from hdm_desktop.decide.profiles import count, fit_judge, with_base_rates
from hdm_desktop.decide.routing import Why
from hdm_desktop.decide.votes import Votes
from hdm_desktop.domain.task import Routing, Task

DEFAULT, GREEDY, IFD = "One at a time", "Greedy selection", "Identity-free deferral"
SINGLE_STOPS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99)
MULTI_STOPS = (0.5, 0.55, 0.6, 0.65, 0.7, 0.8, 0.9)
TEAM_SIZE = 3


@dataclass(frozen=True, eq=False)
class Result:
    """(N, Q) answers, with the mean reads a case and the share left to adjudicate, scored by best guess."""

    answers: Ints
    reads: float
    adjudicated: float = 0.0


@dataclass(frozen=True, eq=False)
class Trial:
    """A policy fitted on some patients, and the other patients' cases with all their real reads."""

    policy: Policy
    model: Floats
    flagged: Bools
    votes: Votes
    truth: Ints

    def error(self, result: Result) -> float:
        """The share of wrong answers; per label if the task is multi-label."""
        return float((result.answers != self.truth)[self.truth >= 0].mean())

    def run(self, settle: float | None = None) -> Result:
        task = replace(
            self.policy.task, routing=Routing.DEFAULT, settle=settle or self.policy.task.settle, budget=None
        )
        standing, asked = replay(replace(self.policy, task=task), self.model, self.flagged, self.votes)
        answers = as_answers(standing.best.astype(int), task.single)
        return Result(answers, asked.sum() / len(self.model), float((standing.why != Why.SURE).mean()))

    def compare(self, rng: np.random.Generator) -> dict[str, Result]:
        """Every method."""
        return self.published(rng) | {DEFAULT: self.run()}

    def published(self, rng: np.random.Generator) -> dict[str, Result]:
        """Baselines, and the papers' methods without the program's rules on critical labels."""
        policy, votes, cases = self.policy, self.votes, len(self.model)
        prior, anything = with_base_rates(self.model, policy.base_rates), np.ones(self.model.shape, bool)
        inside = selection.set_members(self.flagged, policy.task.single) | np.isnan(self.model)
        everyone, shuffled = len(votes) / cases, votes.places(rng.random(len(votes)))
        accuracy = np.einsum("rqcc,qc->r", policy.confusion, policy.base_rates)
        coin = rng.random(prior.shape)  # people alone have no model to break their ties

        def vote(chosen: Bools, ties: Floats = coin, within: Bools = anything) -> Result:
            return Result(selection.majority(votes[chosen], ties, within), chosen.sum() / cases)

        right = votes.per_case(votes.answers == self.truth[votes.case], cases) > 0
        results = {
            "Model alone": Result(prior.argmax(axis=-1), 0),
            "One reader": vote(shuffled == 0),
            "Majority": vote(shuffled >= 0),
            f"The best {TEAM_SIZE} readers": vote(votes.places(-accuracy[votes.reader]) < TEAM_SIZE),
            f"A random {TEAM_SIZE} readers": vote(shuffled < TEAM_SIZE),
            "Majority within the set": vote(shuffled >= 0, prior, inside),
            "Straitouri's rule": vote(shuffled == 0, prior, inside),
            "Singh's rule": Result(selection.singh(votes, policy.as_counted, prior), everyone),
            GREEDY: Result(selection.greedy(votes, policy.as_counted, prior, inside), everyone),
        }
        if policy.rejector:
            margins = policy.rejector.paired_margins(prior[votes.case], policy.competence, votes.reader)
            first = votes.places(-margins) == 0
            results[IFD] = vote(first & (margins >= policy.cut_for(margins[first])), prior)
        hindsight = np.where(right, self.truth, results["Majority"].answers)
        return results | {"The best subset in hindsight": Result(hindsight, everyone)}


def stops(task: Task) -> list[float]:
    """The stopping points worth trying."""
    return sorted({*(SINGLE_STOPS if task.single else MULTI_STOPS), task.settle_at})


def prepare(
    task: Task, sample: Sample, votes: Votes, known: Bools, held: Bools, calibration: Calibration | None
) -> Trial:
    """Fit profiles, weights and the rejector on the `known` cases, and set the rest aside.

    `calibration` was made from the known cases, of which `held` set its thresholds.
    """
    truth, readers = as_answers(sample.ticks, task.single), int(votes.reader.max()) + 1
    p, flagged = np.full(sample.ticks.shape, np.nan), np.zeros(sample.ticks.shape, bool)
    if calibration:
        new = calibration.predict(task, sample.outputs[~known])
        p[known & ~held], p[known & held] = (
            calibration.fitting.probabilities,
            calibration.held_out.probabilities,
        )
        p[~known] = np.where(new.in_scope[:, None], new.probabilities, np.nan)
        flagged[~known] = new.flagged & new.in_scope[:, None]
    model, old = as_questions(p, task.single), votes.of_cases(known)
    base_rates = fit_judge(old, truth[known], model[known], readers, task.single).base_rates
    counts = count(old, one_hot(truth[known][old.case], model.shape[-1]).astype(float), readers)
    trusted = trust.proven(old, truth[known][old.case], readers, model.shape[-1])
    policy = Policy(task, counts, np.zeros_like(counts), base_rates, Fusion(), trusted=trusted)
    if calibration:
        fusion = Fusion(fit_weights(model[known], base_rates, old, truth[known], task))
        rejector = train_on_simulated_readers(model[known], truth[known], policy.competence)
        policy = replace(policy, fusion=fusion, rejector=rejector)
    tested = ~known & (votes.per_case(np.ones(len(votes)), len(known)) > 0)
    return Trial(policy, model[tested], flagged[tested], votes.of_cases(tested), truth[tested])
