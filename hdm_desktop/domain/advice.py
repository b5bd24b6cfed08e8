"""A case's set, route and current decision."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class Action(StrEnum):
    CONFIRM = "confirm"
    DEFER = "defer"
    SETTLED = "settled"
    ADJUDICATE = "adjudicate"


@dataclass(frozen=True)
class Route:
    action: Action
    readers: tuple[str, ...]
    reason: str


@dataclass(frozen=True)
class Decision:
    labels: tuple[str, ...]
    probability: float


@dataclass(frozen=True)
class Advice:
    """`flagged` is the set, likeliest first, or None where no guarantee holds; `caveat` then says why."""

    case: str
    flagged: tuple[str, ...] | None
    not_ruled_out: tuple[str, ...]
    route: Route
    decision: Decision | None
    scores: Mapping[str, float]  # probabilities where there is a set, else the model's raw ranking
    audit: bool
    caveat: str

    def as_json(self) -> dict[str, Any]:
        """The public layout, printed by `hdm advise --json` and stored with each aided read."""
        route, decision = self.route, self.decision
        return {
            "case": self.case,
            "set": None if self.flagged is None else list(self.flagged),
            "not_ruled_out": list(self.not_ruled_out),
            "route": {"action": route.action.value, "readers": list(route.readers), "reason": route.reason},
            "decision": decision and {"labels": list(decision.labels), "probability": decision.probability},
            "scores": dict(self.scores),
            "audit": self.audit,
            "caveat": self.caveat,
        }
