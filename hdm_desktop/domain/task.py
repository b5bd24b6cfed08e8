"""What a project asks of its readers."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.words import fold_label, listing

MAX_LABELS = 200
NO_FINDING = "No finding"


class Kind(StrEnum):
    SINGLE = "single-label"
    MULTI = "multi-label"


class SetMethod(StrEnum):
    DEFAULT = "default"
    SPLIT = "split"
    APS = "aps"
    CONFGUIDE = "confguide"


class Routing(StrEnum):
    DEFAULT = "default"
    GREEDY = "greedy"
    IFD = "ifd"


@dataclass(frozen=True)
class Task:
    """The labels, which of them are critical, and the tolerated miss rate."""

    name: str
    kind: Kind
    labels: tuple[str, ...]
    critical: tuple[str, ...] = ()
    alpha: float = 0.1
    audit: float = 0.05
    sets: SetMethod = SetMethod.DEFAULT
    routing: Routing = Routing.DEFAULT
    settle: float | None = None
    budget: float | None = None
    subject: str = "medical image"
    seed: int = 0

    def __post_init__(self) -> None:
        folded = [fold_label(label) for label in self.labels]
        fewest = 2 if self.single else 1
        if not fewest <= len(folded) <= MAX_LABELS:
            raise HdmError(f"A {self.kind} task needs between {fewest} and {MAX_LABELS} labels.")
        if not all(folded):
            raise HdmError("A label is empty.")
        if twice := sorted({label for label in folded if folded.count(label) > 1}):
            raise HdmError(f"Listed twice among the labels: {listing(twice)}.")
        if not self.single and fold_label(NO_FINDING) in folded:
            raise HdmError(f'Leave "{NO_FINDING}" out of the labels: it is what no ticked label means.')
        if not 0 < self.alpha < 1:
            raise HdmError("alpha is the tolerated miss rate and lies between 0 and 1, such as 0.1.")
        if not 0 <= self.audit <= 1:
            raise HdmError("audit is a share of the cases, from 0 to 1, such as 0.05.")
        if self.settle is not None and not 0.5 <= self.settle < 1:
            raise HdmError("settle is a probability from 0.5 up to 1, such as 0.9.")
        if self.budget is not None and not 0 <= self.budget <= (1 if self.routing is Routing.IFD else 100):
            raise HdmError("budget is a share of the cases, such as 0.3.")
        methods = (SetMethod.SPLIT, SetMethod.APS) if self.single else (SetMethod.CONFGUIDE,)
        if self.sets not in (SetMethod.DEFAULT, *methods):
            raise HdmError(f"A {self.kind} task takes sets = {listing([SetMethod.DEFAULT, *methods], 'or')}.")
        object.__setattr__(self, "critical", tuple(self.label(name) for name in self.critical))

    @property
    def single(self) -> bool:
        return self.kind is Kind.SINGLE

    @property
    def settle_at(self) -> float:
        """The probability, on every label, at which a case may settle."""
        return self.settle or (0.9 if self.single else 0.6)

    @property
    def min_seconds(self) -> float:
        """Nobody looks at an image in less. One label can be told at a glance; several findings cannot."""
        return 0.5 if self.single else 1.5

    def among(self, classes: Sequence[str]) -> tuple[str, ...]:
        """Each label as a model's classes spell it, or "" where they lack it."""
        own = {fold_label(name): name for name in classes}
        return tuple(own.get(fold_label(label), "") for label in self.labels)

    def label(self, typed: str) -> str:
        """The label that a typed name means."""
        for label in self.labels:
            if fold_label(label) == fold_label(typed):
                return label
        raise HdmError(f'"{typed}" is not a label of this task, which has {listing(self.labels, most=20)}.')
