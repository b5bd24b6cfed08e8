"""The quality report as one HTML file that loads nothing and runs nothing."""

import base64
from datetime import date
from pathlib import Path

import jinja2

from hdm_desktop.domain.exports import Export
from hdm_desktop.exchange.plots import as_svg
from hdm_desktop.resources import RESOURCES


def write(export: Export, out: Path) -> None:
    page = jinja2.Template((RESOURCES / "report.html").read_text("utf-8"), autoescape=True)
    text = page.render(
        export=export,
        sections=export.quality(),
        today=date.today().isoformat(),
        drawn=lambda chart: base64.b64encode(as_svg(chart)).decode(),
    )
    out.write_text(text, "utf-8")
