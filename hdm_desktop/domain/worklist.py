"""What a reader's list of cases holds, and how it is asked for."""

from dataclasses import dataclass
from enum import StrEnum


class Status(StrEnum):
    """The first four are all that someone who has not signed the case sees."""

    UNREAD = "To read"
    BLIND = "Blind"
    MODEL_SURE = "Model sure"
    MODEL_UNSURE = "Model unsure"
    WAITING = "Needs a read"
    IN_DOUBT = "In doubt"
    SETTLED = "Settled"


class Which(StrEnum):
    QUEUE = "My queue"
    ALL = "All cases"
    SIGNED = "Signed by me"
    IN_DOUBT = "Signed, still in doubt"


class Order(StrEnum):
    QUEUE = "Queue order"
    NAME = "Name, A to Z"
    NAME_DOWN = "Name, Z to A"
    NEWEST = "Newest first"
    STATUS = "Status"


@dataclass(frozen=True)
class Query:
    which: Which = Which.QUEUE
    order: Order = Order.QUEUE
    search: str = ""
    most: int = 1_000_000_000


@dataclass(frozen=True, slots=True)
class Entry:
    key: int
    name: str
    status: Status
    signed: bool


@dataclass(frozen=True)
class Listing:
    """The first of the `matching` cases, of `total` in the project."""

    entries: list[Entry]
    matching: int
    total: int
