"""A PDF with one page for each case: the image, the signed reads and, apart from them, the model's set."""

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.errors import HdmError, ImageError
from hdm_desktop.domain.exports import CaseRecord, Export
from hdm_desktop.domain.words import percent
from hdm_desktop.exchange.plots import INK, MUTED, plain_text
from hdm_desktop.imaging import files

MOST_PAGES, MOST_PIXELS = 2000, 1200
A4, MARGIN, LINE, TEXT_TOP, TEXT_END, COLUMNS = (8.27, 11.69), 0.08, 0.0155, 0.43, 0.06, 92
BOX = "#ffb000"


def write(export: Export, out: Path) -> None:
    cases = export.cases()
    if not 0 < len(cases) <= MOST_PAGES:
        raise HdmError(
            f"A PDF takes 1 to {MOST_PAGES:,} cases, and there are {len(cases):,}. Name some with --case."
        )
    with plain_text(), PdfPages(out, metadata={"Creator": "HDM Desktop"}) as pages:
        for case in cases:
            pages.savefig(_page(export, case))


def _page(export: Export, case: CaseRecord) -> Figure:
    page = Figure(A4)
    about = [export.task.name, case.patient and f"Patient {case.patient}", "Synthetic" * export.synthetic]
    page.text(MARGIN, 0.95, case.name[:56], size=15, weight="bold", color=INK)
    page.text(MARGIN, 0.93, "  |  ".join(filter(None, about))[:COLUMNS], size=9, color=MUTED)
    _draw_image(page, case)
    lines = [
        (part, heading)
        for text, heading in _paragraphs(case)
        for part in textwrap.wrap(text, COLUMNS, subsequent_indent="    ") or [""]
    ]
    room = int((TEXT_TOP - TEXT_END) / LINE)
    if len(lines) > room:
        lines[room - 1 :] = [
            (f"{len(lines) - room + 1} more lines do not fit. Export the reads as a table.", True)
        ]
    for at, (text, heading) in enumerate(lines):
        page.text(
            MARGIN, TEXT_TOP - at * LINE, text, size=9, weight="bold" if heading else "normal", color=INK
        )
    page.text(MARGIN, 0.035, "HDM Desktop. Research software, not a medical device.", size=8, color=MUTED)
    return page


def _draw_image(page: Figure, case: CaseRecord) -> None:
    if not case.images:
        page.text(0.5, 0.7, "This case has no image.", ha="center", color=MUTED)
        return
    try:
        picture = files.load(Path(case.images[0].path), case.images[0].sha256)
    except ImageError as error:
        raise HdmError(f"The image of {case.name} cannot be read: {error}.") from error
    height, width = picture.stored.shape[:2]
    aspect, axes = picture.scale.aspect, page.add_axes((MARGIN, 0.46, 1 - 2 * MARGIN, 0.455))
    while max(picture.stored.shape[:2]) > MOST_PIXELS:
        picture = picture.halved()
    grey: dict[str, Any] = {"cmap": "gray", "vmin": 0, "vmax": 255} if picture.stored.ndim == 2 else {}
    axes.imshow(
        picture.render(),
        extent=(0, width, height, 0),
        aspect=aspect,
        interpolation="none",
        **grey,
    )
    axes.set_axis_off()
    for read in case.reads:
        for box in read.answer.boxes:
            if (box.image, box.frame) == (case.images[0].sha256, 0):
                axes.add_patch(Rectangle((box.x, box.y), box.width, box.height, fill=False, color=BOX))
                axes.text(box.x, box.y, f"{read.reader}: {box.label}", size=7, color=BOX, va="bottom")


def _paragraphs(case: CaseRecord) -> Iterator[tuple[str, bool]]:
    advice = case.advice
    settled = advice.decision if advice.route.action is Action.SETTLED else None
    yield "Decision", True
    yield f"{settled or 'Not settled'}. {advice.route.reason}", False
    yield "", False
    yield "Signed reads" if case.reads else "Nobody has signed a read", True
    for read in case.reads:
        note = f" Note: {read.answer.note}" * bool(read.answer.note)
        yield (
            f"{read.reader} ({'aided' if read.aided else 'unaided'}, {read.at[:10]}): {read.answer}.{note}",
            False,
        )
    yield "", False
    yield "The model's prediction set (not a reader's finding)", True
    if advice.flagged is None:
        yield f"None. {advice.caveat}", False
    else:
        yield (
            ", ".join(f"{label} {percent(advice.scores[label])}" for label in advice.flagged) or "Empty.",
            False,
        )
    if advice.not_ruled_out:
        yield f"Not ruled out: {', '.join(advice.not_ruled_out)}", False
