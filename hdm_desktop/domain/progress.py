"""How a slow use case reports, and how it is stopped."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with (what, done, total); total 0 means unknown. It may raise to stop the work."""


def quietly(what: str, done: int, total: int) -> None:
    """Progress for callers that show none."""
