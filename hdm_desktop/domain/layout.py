"""What the user says of a table, where the table does not say it itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

IGNORE = "ignore"
HASH = "image sha256"
ROLES = ("case", "reader", "patient", "label", "aided", "outcome", "other finding", "note", "sides", HASH)


class Meaning(StrEnum):
    NO = "no"
    YES = "yes"
    NOT_ASKED = "not-asked"


class Match(StrEnum):
    """What of a row's `case` must fit an image."""

    PATH = "path"  # all that it gives: folders, stem and ending
    STEM = "stem"
    NAME = "name"  # it is the name of a case in this project


class Scale(StrEnum):
    PROBABILITY = "probability"
    PERCENT = "percent"
    LOGITS = "logits"


@dataclass(frozen=True)
class Layout:
    """`columns` maps a heading to a role, a label or `IGNORE`. `reader` read every row of a table that names none."""

    columns: Mapping[str, str] = field(default_factory=dict)
    blank: Meaning | None = None
    uncertain: Meaning | None = None  # what -1 means
    reader: str = ""
    match: Match | None = None  # like PATH, but a table that fits no image for that alone is refused
    replace_patients: bool = False
    scale: Scale | None = None
    extend: bool = False  # these scores are the active model's too


@dataclass(frozen=True)
class Preview:
    """The first rows, what each column is taken for, and what the import would do or what would stop it."""

    headings: list[str]
    taken_as: list[str]
    rows: list[list[str]]
    total: int
    problem: str = ""
    plan: str = ""
