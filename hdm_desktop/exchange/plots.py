"""Charts for paper and web pages."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from hdm_desktop.domain.exports import Chart

INK, MUTED, ACCENT = "#16202a", "#5b6875", "#1668a6"


@contextmanager
def plain_text() -> Iterator[None]:
    """Names stay text, whatever dollar signs they hold. Warnings of missing letters would spell them out."""
    with warnings.catch_warnings(), matplotlib.rc_context({"text.parse_math": False, "svg.fonttype": "none"}):
        warnings.filterwarnings("ignore", "Glyph")
        yield


def as_svg(chart: Chart) -> bytes:
    """Shares are drawn as percentages."""
    names, y = [x for x in chart.x if isinstance(x, str)], np.array(chart.y, float)
    errors = None if chart.spans is None else np.abs(np.array(chart.spans, float) - y)
    with plain_text():
        figure = Figure((5.6, 0.9 + 0.24 * len(names) if names else 3.4), layout="constrained")
        axes = figure.add_subplot(xlabel=chart.across, ylabel=chart.up)
        if names:
            axes.errorbar(y, np.arange(len(y)), xerr=errors, fmt="o", color=ACCENT, clip_on=False)
            axes.set_yticks(range(len(y)), [name[:32] for name in names])
            axes.set(xlim=(0, 1), ylim=(len(y) - 0.4, -0.6))
        else:
            axes.errorbar(
                np.array(chart.x), y, yerr=errors, fmt="-" if errors is None else "o-", color=ACCENT
            )
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        if chart.diagonal:
            axes.plot([0, 1], [0, 1], "--", color=MUTED, linewidth=1)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        if chart.mark is not None:
            axes.axvline(chart.mark, linestyle="--", color="#b26a00", linewidth=1)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e6eaee")
        figure.savefig(drawn := io.BytesIO(), format="svg", metadata={"Creator": None, "Date": None})
    return drawn.getvalue()
