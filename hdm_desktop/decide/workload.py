"""Sharing cases out, and how much reading is still to come."""

import numpy as np

from hdm_desktop.decide import routing
from hdm_desktop.decide.arrays import Bools, Floats, Ints, normalised
from hdm_desktop.decide.policy import Policy, replay
from hdm_desktop.decide.routing import Why
from hdm_desktop.decide.votes import Votes

FLOOR, CEILING, SLACK = 0.65, 1.3, 2
_FORECAST_READERS, _FORECAST_DRAWS = 6, 5


def assign(worth: Floats, loads: Floats, shares: Floats) -> Ints:
    """Each case's reader, or -1, from (N, R) `worth`, which is -inf where a reader may not be asked.

    The cases where the choice matters most go first, each to the most useful reader whose queue is under
    `CEILING` times their fair part, plus `SLACK`. The last cases fill any queue that is under `FLOOR` times
    it. Parts follow the (R,) `shares`. So the best reader is not swamped and the others are not starved.
    """
    chosen, loads, best = np.full(len(worth), -1), loads.copy(), worth.max(axis=1, initial=-np.inf)
    askable, open_ = np.isfinite(worth), int(np.isfinite(best).sum())
    present = askable.any(axis=0)
    fair = shares * present * (loads[present].sum() + open_) / max(shares[present].sum(), 1e-9)
    floor, ceiling = np.floor(FLOOR * fair), CEILING * fair + SLACK
    lacking = np.maximum(floor - loads, 0).sum()
    for done, case in enumerate(np.argsort(-best, kind="stable")[:open_].tolist()):
        fullness = np.where(askable[case], loads / shares, np.inf)
        value = np.where(
            loads < (floor if open_ - done <= lacking else ceiling), worth[case] - 1e-9 * fullness, -np.inf
        )
        chosen[case] = reader = value.argmax() if value.max() > -np.inf else fullness.argmin()
        lacking -= loads[reader] < floor[reader]
        loads[reader] += 1
    return chosen


def forecast(
    policy: Policy, model: Floats, flagged: Bools, votes: Votes, worth: Floats
) -> tuple[Floats, Floats]:
    """For N open cases, the further reads expected and the chance of being left to adjudicate.

    Each case's truth is drawn from its posterior, and the answers of the readers of most (N, R) `worth`
    from their matrices.
    """
    ranked = routing.rank(worth, np.isfinite(worth), np.arange(len(worth)), _FORECAST_READERS)
    rng, cases = np.random.default_rng(0), len(model)
    posterior = policy.fusion.posterior(model, policy.base_rates, policy.confusion, votes)
    case, place = np.nonzero(ranked >= 0)
    reader, outcomes = ranked[case, place], []

    def pick(chances: Floats) -> Ints:
        picked: Ints = (
            normalised(chances).cumsum(axis=-1)[..., :-1] < rng.random((*chances.shape[:-1], 1))
        ).sum(axis=-1)
        return picked

    for _ in range(_FORECAST_DRAWS):
        answers = pick(policy.confusion[reader[:, None], np.arange(model.shape[1]), pick(posterior)[case]])
        imagined = Votes(case, reader, answers, np.zeros(len(case), bool))
        pool = Votes(
            *(
                np.concatenate(pair)
                for pair in zip(vars(votes).values(), vars(imagined).values(), strict=True)
            )
        )
        standing, asked = replay(policy, model, flagged, pool, np.arange(len(pool)) < len(votes))
        outcomes.append((imagined.per_case(asked[len(votes) :], cases), standing.why != Why.SURE))
    reads, stuck = np.mean(outcomes, axis=0)
    return reads, stuck
