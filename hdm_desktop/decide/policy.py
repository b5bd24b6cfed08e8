"""The three routing methods behind one door, for the live queue and for replays alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hdm_desktop.decide import routing, selection
from hdm_desktop.decide.arrays import Bools, Floats
from hdm_desktop.decide.deferral import Competence, Rejector
from hdm_desktop.decide.fusion import Fusion
from hdm_desktop.decide.profiles import competence, shrink, with_base_rates
from hdm_desktop.decide.routing import Standing, Why
from hdm_desktop.decide.votes import Votes
from hdm_desktop.domain.task import Routing, Task

IFD_BUDGET = 0.3
NEVER = 1e9  # a margin that no case reaches


@dataclass(frozen=True, eq=False)
class Policy:
    """All that routing knows. `counts` and `estimated` are unaided (R, Q, C, C) counts.

    `ratings` is (R,): each reader's self-rated accuracy, or nan. IFD defers where its margin reaches `cut`.
    """

    task: Task
    counts: Floats
    estimated: Floats
    base_rates: Floats
    fusion: Fusion
    rejector: Rejector | None = None
    cut: float = -NEVER
    ratings: Floats | None = None
    team: Bools | None = None  # who may be asked; by default everyone
    trusted: Bools | None = None  # who may settle a case alone; by default everyone

    @cached_property
    def confusion(self) -> Floats:
        return shrink(self.counts, self.estimated, self.task.single)

    @cached_property
    def as_counted(self) -> Floats:
        """The matrices of the published selection rules, which do not shrink."""
        return selection.most_likely_matrices(self.counts + self.estimated)

    @cached_property
    def competence(self) -> Competence:
        return Competence.of(*competence(self.counts + self.estimated, self.ratings))

    def stand(
        self, model: Floats, flagged: Bools, votes: Votes, others_left: Bools, set_aside: Votes | None = None
    ) -> tuple[Floats, Standing]:
        """The posterior and standing of N cases. `others_left` marks those with a reader still to ask.

        Votes that are `set_aside` are not among `votes`. They are no evidence, and can only object.
        """
        posterior = self.fusion.posterior(model, self.base_rates, self.confusion, votes)
        tally, method = votes.tally(len(model), model.shape[-1]), self.task.routing
        read, verdict = tally.any(axis=(1, 2)), None
        if method is Routing.GREEDY:
            verdict = selection.greedy(votes, self.as_counted, *self._prior_and_set(model, flagged))
        elif (
            method is Routing.IFD
        ):  # the reader's answer stands; further reads come only from the safety rules
            verdict = selection.majority(votes, posterior, np.ones(model.shape, bool))
        shape = len(model), model.shape[-1]
        trusted = None if self.trusted is None else votes[self.trusted[votes.reader]].tally(*shape)
        objecting = set_aside.tally(*shape) if set_aside else None
        standing = routing.stand(self.task, posterior, tally, model, flagged, verdict, trusted, objecting)
        if method is Routing.GREEDY:
            standing.why[others_left] = Why.EVERYONE
        elif method is Routing.IFD and self.rejector:
            open_ = ~read & (standing.why != Why.NO_SET)
            deferred = self.best_margins(model[open_]) >= self.cut
            standing.why[open_] = np.where(deferred, Why.READER_BETTER, Why.MODEL_KEPT)
        return posterior, standing

    def worth(self, posterior: Floats) -> Floats:
        """(N, R), positive: how much each reader should help with these (N, Q, C) beliefs."""
        if self.task.routing is Routing.GREEDY:
            return selection.hint(self.as_counted, posterior)
        if self.task.routing is Routing.IFD and self.rejector:
            return np.exp(self.rejector.margins(posterior, self.competence))
        return np.maximum(routing.expected_help(posterior, self.confusion), 1e-12)

    def kept_by_greedy(self, model: Floats, flagged: Bools, votes: Votes) -> Bools:
        """(M, Q) votes that greedy selection would keep."""
        return selection.keep(votes, self.as_counted, *self._prior_and_set(model, flagged))

    def best_margins(self, model: Floats) -> Floats:
        """(N,) IFD's margin for the best reader on the team."""
        assert self.rejector
        margins = self.rejector.margins(model, self.competence)
        best: Floats = margins.max(axis=1, initial=-NEVER, where=True if self.team is None else self.team)
        return best

    def cut_for(self, margins: Floats) -> float:
        """The margin from which IFD defers the task's budget of cases with these best margins."""
        budget = IFD_BUDGET if self.task.budget is None else self.task.budget
        return float(np.quantile(margins, 1 - budget)) if 0 < budget < 1 else NEVER if budget == 0 else -NEVER

    def _prior_and_set(self, model: Floats, flagged: Bools) -> tuple[Floats, Bools]:
        inside = selection.set_members(flagged, self.task.single) | np.isnan(model)
        return with_base_rates(model, self.base_rates), inside


def replay(
    policy: Policy, model: Floats, flagged: Bools, pool: Votes, given: Bools | None = None
) -> tuple[Standing, Bools]:
    """Ask for the answers in `pool` one at a time, as the queue would. Returns the end, and the votes used.

    `given` marks votes that are already in.
    """
    cases, asked = len(model), np.zeros(len(pool), bool) if given is None else given.copy()
    while True:
        left = pool.per_case(~asked, cases) > 0
        posterior, standing = policy.stand(model, flagged, pool[asked], left)
        open_ = left & ~np.isin(standing.why, (Why.SURE, Why.OUTVOTED))
        if not open_.any():
            return standing, asked
        waiting = np.flatnonzero(~asked & open_[pool.case])
        worth = policy.worth(posterior[open_])[np.cumsum(open_)[pool.case[waiting]] - 1, pool.reader[waiting]]
        waiting = waiting[np.argsort(-worth, kind="stable")]
        asked[waiting[np.unique(pool.case[waiting], return_index=True)[1]]] = True
