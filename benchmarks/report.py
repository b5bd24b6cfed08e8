"""Arguments, timing and tables, shared by the benchmarks."""

import argparse
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def arguments(about: str | None, parts: Iterable[str], splits: int = 0) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("data", type=Path, help="the folder of public data")
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    if splits:
        parser.add_argument("--splits", type=int, default=splits)
    return parser.parse_args()


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def mean(values: ArrayLike, digits: int = 1, percent: bool = True) -> str:
    """The mean over splits, with the half-width of its 95% interval."""
    found = np.asarray(values, float) * (100 if percent else 1)
    found = found[~np.isnan(found)]
    if not len(found):
        return "-"
    half = 1.96 * found.std(ddof=1) / len(found) ** 0.5 if len(found) > 1 else 0
    return f"{found.mean():.{digits}f}{'%' * percent} ± {half:.{digits}f}"


def seconds(work: Callable[[], object], repeats: int = 5, warm: bool = True) -> float:
    """The median time."""
    times = []
    for _ in range(repeats + warm):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times[warm:]))
