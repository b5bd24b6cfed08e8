"""What the user says of a table, where the table does not say it itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

IGNORE = "ignore"
ROLES = ("case", "reader", "patient", "label", "aided", "outcome", "other finding", "note", "sides")


class Meaning(StrEnum):
    NO = "no"
    YES = "yes"
    NOT_ASKED = "not-asked"


@dataclass(frozen=True)
class Layout:
    """`columns` maps a heading to a role, a label or `IGNORE`. `reader` read every row of a table that names none."""

    columns: Mapping[str, str] = field(default_factory=dict)
    blank: Meaning | None = None
    uncertain: Meaning | None = None  # what -1 means
    reader: str = ""


@dataclass(frozen=True)
class Preview:
    """The first rows, what each column is taken for, and what would stop the import."""

    headings: list[str]
    taken_as: list[str]
    rows: list[list[str]]
    total: int
    problem: str
