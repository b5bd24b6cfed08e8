"""A case's set, route and current decision."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from hdm_desktop.domain.records import Answer
from hdm_desktop.domain.words import listing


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
    """`other` holds the findings that no label names. It makes the case abnormal."""

    labels: tuple[str, ...]
    probability: float
    other: str = ""
    not_asked: tuple[str, ...] = ()

    @property
    def normal(self) -> bool:
        return not (self.labels or self.other or self.not_asked)

    def __str__(self) -> str:
        if self.not_asked and not (self.labels or self.other):
            return f"None of the labels asked (not asked: {listing(self.not_asked)})"
        return str(Answer(self.labels, other=self.other))

    def as_json(self) -> dict[str, Any]:
        extras = {"other_finding": self.other, "not_asked": list(self.not_asked)}
        said = {name: value for name, value in extras.items() if value}
        return {"labels": list(self.labels), "probability": self.probability, **said}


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
            "decision": decision and decision.as_json(),
            "scores": dict(self.scores),
            "audit": self.audit,
            "caveat": self.caveat,
        }
