"""A table as a header and numbered rows, and back."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.layout import IGNORE
from hdm_desktop.domain.words import fold_label
from hdm_desktop.exchange.grids import MAX_COLUMNS, read_grid
from hdm_desktop.exchange.text import write_text

_ALIASES = {
    "case": ("case id", "image", "image id", "image index", "file", "filename", "file name", "path"),
    "reader": ("reader id",),
    "patient": ("patient id",),
    "label": ("labels", "finding labels", "findings"),
}
_ROLES = {alias: role for role, aliases in _ALIASES.items() for alias in aliases}
# A spreadsheet would run a cell that starts like this, so it is written behind an apostrophe.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


@dataclass(frozen=True)
class Sheet:
    """`columns` maps each folded heading to its place; `lines` holds each row's line in the file."""

    name: str
    headings: list[str]
    columns: dict[str, int]
    rows: list[list[str]]
    lines: list[int]

    def column(self, name: str) -> list[str]:
        """A column's cells, trimmed; all empty where the sheet has no such column."""
        if (at := self.columns.get(name)) is None:
            return [""] * len(self.rows)
        return [row[at].strip() for row in self.rows]

    def names(self, name: str, required: bool = True) -> list[str]:
        """A column of names, with the guard against formulas taken off again."""
        if required and name not in self.columns:
            raise HdmError(
                f'{self.name} has no "{name}" column. Name the one that is, with --column "HEADING={name}".'
            )
        cells = [c[1:] if c[:1] == "'" and _FORMULA.match(c) else c for c in self.column(name)]
        if name in ("case", "reader", "patient"):  # a column of whole numbers is often saved as 12.0
            cells = [c[:-2] if c.endswith(".0") and c[:-2].isdecimal() else c for c in cells]
        if required and "" in cells:
            raise self.error(cells.index(""), name, "the cell is empty")
        return cells

    def error(self, row: int, column: str, problem: str) -> HdmError:
        heading = self.headings[self.columns[column]]
        return HdmError(f'{self.name}, line {self.lines[row]}, column "{heading}": {problem}.')


def read_sheet(path: Path, mapping: Mapping[str, str] | None = None) -> Sheet:
    """`mapping` gives some headings another meaning: a role, a label, or `IGNORE`."""
    given = {fold_label(heading): fold_label(meaning) for heading, meaning in (mapping or {}).items()}

    def is_header(row: list[str]) -> bool:
        cells = [fold_label(cell) for cell in row if cell.strip()]
        return len(cells) > 1 and any(given.get(cell, _ROLES.get(cell, cell)) == "case" for cell in cells)

    grid = read_grid(path, is_header)
    headings = [cell.strip() for cell in next(grid, (0, []))[1]]
    rows, lines, width = [], [], len(headings)
    if width > MAX_COLUMNS:
        raise HdmError(f"{path.name} has more than the limit of {MAX_COLUMNS:,} columns.")
    for line, row in grid:
        if "".join(row[width:]).strip():
            raise HdmError(f"{path.name}, line {line}: more cells than the header has.")
        if "".join(row).strip():
            rows.append(row if len(row) >= width else row + [""] * (width - len(row)))
            lines.append(line)
    return Sheet(path.name, headings, _columns(headings, given, path.name), rows, lines)


def write_sheet(path: Path, rows: Iterable[Sequence[object]], separator: str) -> None:
    """The byte order mark is what makes Excel read UTF-8."""
    rows = [[f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else c for c in row] for row in rows]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    write_text(path, text.getvalue(), "utf-8" if text.getvalue().isascii() else "utf-8-sig")


def _columns(headings: list[str], given: dict[str, str], name: str) -> dict[str, int]:
    folded = [fold_label(heading.removeprefix("'")) for heading in headings]
    if unknown := given.keys() - set(folded):
        raise HdmError(f'{name} has no column "{min(unknown)}".')
    meanings, columns = [given.get(heading, heading) for heading in folded], {}
    for at, (heading, meaning) in enumerate(zip(folded, meanings, strict=True)):
        if heading not in given and _ROLES.get(heading, heading) not in meanings:
            meaning = _ROLES[heading]
        if meaning in columns:
            raise HdmError(f'{name} has two columns for "{meaning}". Remove or rename one.')
        if meaning not in ("", IGNORE):
            columns[meaning] = at
    return columns
