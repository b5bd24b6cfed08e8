"""What a project holds. `key` is a row's number in one store; `id` is its UUID everywhere."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from hdm_desktop.domain.task import NO_FINDING

SOME_OTHER_FINDING = "another finding"  # where its text may not be shown
SIDES = ("left", "right", "both")
LATERAL_VIEWS = {"LL", "RL", "LAT", "LATERAL"}


class Outcome(StrEnum):
    ANSWERED = "answered"
    UNSURE = "unsure"
    UNREADABLE = "unreadable"


class Origin(StrEnum):
    """Where a reference came from."""

    IMPORTED = "imported"
    AUDIT = "audit"  # agreeing unaided reads of an audit case
    SOLO = "solo"  # the unaided read of an audit case by a person who works alone
    ADJUDICATED = "adjudicated"
    CONFIRMED = "confirmed"  # entered later from CT or pathology


@dataclass(frozen=True)
class Box:
    """Where a finding is, in the pixels of one frame of the image with this hash."""

    label: str
    image: str
    frame: int
    x: float
    y: float
    width: float
    height: float

    def within(self, width: int, height: int) -> tuple[float, float, float, float]:
        """Left, top, right and bottom, cut to an image of this size."""
        left, right = (min(max(x, 0), width) for x in (self.x, self.x + self.width))
        top, bottom = (min(max(y, 0), height) for y in (self.y, self.y + self.height))
        return left, top, right, bottom


@dataclass(frozen=True)
class Answer:
    """What one person says of one case."""

    labels: tuple[str, ...] = ()
    outcome: Outcome = Outcome.ANSWERED
    sides: Mapping[str, str] = field(default_factory=dict)
    other: str = ""
    note: str = ""
    boxes: tuple[Box, ...] = ()

    def __str__(self) -> str:
        if self.outcome is not Outcome.ANSWERED:
            return self.outcome.value.capitalize()
        named = [f"{label} ({self.sides[label]})" if label in self.sides else label for label in self.labels]
        return ", ".join([*named, self.other] if self.other else named) or NO_FINDING


@dataclass(frozen=True)
class SignedRead:
    reader: str
    answer: Answer
    aided: bool
    id: str = ""
    at: str = ""  # in ISO 8601


@dataclass(frozen=True)
class Reader:
    key: int
    id: str
    name: str
    active: bool  # on the team, and so may be asked
    simulated: bool
    retired: bool = False
    available: bool = True
    cost: float = 1.0  # of one read, in any unit
    capacity: int | None = None  # reads a day
    rating: float | None = None  # their own guess at their accuracy


@dataclass(frozen=True)
class ImageFile:
    """One image of a case. Only `sha256` identifies it; the path may come to hold another."""

    path: str
    sha256: str
    uid: str = ""
    study: str = ""  # set for radiographs only, whose study is the case
    patient: str = ""
    body_part: str = ""
    view: str = ""
    date: str = ""  # as DICOM writes it
    identity: str | None = ""  # see `patients.identity`; None where the header has not been read for it

    @property
    def lateral(self) -> bool:
        return self.view in LATERAL_VIEWS

    @property
    def frontal(self) -> bool:
        return self.view in {"PA", "AP"}


class ModelKind(StrEnum):
    ENCODER = "frozen encoder"
    ZERO_SHOT = "zero-shot model"
    CLASSIFIER = "classifier"
    TABLE = "table of scores"
    VLM = "vision-language model"


@dataclass(frozen=True)
class Model:
    """Outputs are comparable only where every field is the same."""

    kind: ModelKind
    source: str
    revision: str
    preprocessing: str
    bits: int = 0  # to which a VLM is quantised, if at all
    classes: tuple[str, ...] = ()  # the labels that a plugin's classifier knows


@dataclass(frozen=True)
class Guidance:
    """A VLM's arguments for and against one label."""

    label: str
    in_favour: str = ""
    against: str = ""
    tokens: int = 0
    wrong: tuple[str, ...] = ()  # the sides, "for" or "against", that a reader has flagged
