"""Work on many files at once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from hdm_desktop.domain.progress import Progress

T = TypeVar("T")
R = TypeVar("R")
THREADS, CHUNK = 4, 32


def in_threads(work: Callable[[T], R], items: Sequence[T], what: str, progress: Progress) -> list[R]:
    """`map`, in chunks so that it can report and be stopped."""
    results: list[R] = []
    with ThreadPoolExecutor(THREADS) as pool:
        for start in range(0, len(items), CHUNK):
            progress(what, start, len(items))
            results += pool.map(work, items[start : start + CHUNK])
    return results
