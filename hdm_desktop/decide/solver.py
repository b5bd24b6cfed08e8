"""The one optimiser."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from hdm_desktop.decide.arrays import Floats

Bounds = Sequence[tuple[float | None, float | None]]


def minimise(
    objective: Callable[[Floats], tuple[float, Floats]], start: Floats, bounds: Bounds | None = None
) -> Floats:
    """L-BFGS on a function that returns its value and gradient."""
    minimize, threads = _libraries()
    options = {"maxiter": 150, "ftol": 1e-7, "maxcor": 5}
    # NumPy's and SciPy's thread pools fight over the cores, which makes small problems ten times slower.
    with threads.limit(limits=1, user_api="blas"):
        found: Floats = minimize(
            objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        ).x
    return found


@cache
def _libraries() -> tuple[Any, Any]:
    """SciPy is slow to import, and needed only to fit."""
    from scipy.optimize import minimize
    from threadpoolctl import ThreadpoolController

    return minimize, ThreadpoolController()
