"""What an exporter is given. It holds no generated text, and no more of a patient than was asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hdm_desktop.domain.advice import Advice
from hdm_desktop.domain.records import ImageFile, SignedRead
from hdm_desktop.domain.task import Task


@dataclass(frozen=True)
class Scope:
    """`patients` adds patient ids and notes. `opaque` hides case names and patient ids, and drops free text.

    `everything` adds unsettled cases to decisions. `cases` and `reader` narrow an export to those named.
    """

    everything: bool = False
    patients: bool = False
    opaque: bool = False
    cases: tuple[str, ...] = ()
    reader: str = ""

    @property
    def identified(self) -> bool:
        return self.patients and not self.opaque


@dataclass(frozen=True)
class Table:
    """Cells are text, numbers or None."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class CaseRecord:
    """`reads` are the current ones. `images` are to be opened: their paths and headers may name a patient."""

    id: str
    name: str
    patient: str
    images: tuple[ImageFile, ...]
    reads: tuple[SignedRead, ...]
    advice: Advice


@dataclass(frozen=True)
class Chart:
    """Points on a line or, where `x` holds names, one to a row. `spans` are their low and high ends."""

    across: str
    up: str
    x: Sequence[float] | Sequence[str]
    y: Sequence[float]
    spans: tuple[Sequence[float], Sequence[float]] | None = None
    diagonal: bool = False
    mark: float | None = None  # a dashed line at this place across


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    table: Table | None = None
    charts: Sequence[Chart] = ()


@dataclass(frozen=True)
class Export:
    """Three views of a project, each made when it is called. `quality` is the report's.

    An exporter that leaves some of `cases` out tells `left_out` how many, and why ("with no image").
    """

    kind: str
    task: Task
    scope: Scope
    synthetic: bool
    table: Callable[[], Table]
    cases: Callable[[], list[CaseRecord]]
    quality: Callable[[], list[Section]]
    left_out: Callable[[int, str], None] = lambda _number, _why: None
