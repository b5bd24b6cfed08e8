"""Small pieces of English, and how typed names are compared."""

import re
import unicodedata
from collections.abc import Sequence


def fold(name: str) -> str:
    """The form in which names are compared: letter case and spacing do not count."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def fold_label(name: str) -> str:
    """Like `fold`, for labels and headings, where `_` and `-` between words stand for a space."""
    return fold(re.sub(r"(?<=\w)[_-](?=\w)", " ", name))


def count(number: int, noun: str) -> str:
    """`1 case`, `1,200 cases`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: Sequence[str], joiner: str = "and", most: int = 4) -> str:
    """`a`, `a and b`, `a, b and c`, `a, b, c and 2 more`."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return f"{', '.join(names[:-1])} {joiner} {names[-1]}" if len(names) > 1 else "".join(names)


def share(value: float | None) -> str:
    """To a tenth of a percent, for tables."""
    return "-" if value is None else f"{value:.1%}"


def percent(part: float) -> str:
    """A rounded share that never passes for certainty."""
    if 0 < part < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= part < 1 else f"{part:.0%}"
