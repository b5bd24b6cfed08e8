"""A delimited text file as a header and numbered rows, and back."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.words import fold_label
from hdm_desktop.exchange.text import read_text

MAX_BYTES = 1024 * 2**20
HEADER_WITHIN = 50
_SEPARATORS = ",;\t|"
_ALIASES = {
    "case": ("case id", "image", "image id", "image index", "file", "filename", "file name"),
    "reader": ("reader id",),
    "patient": ("patient id",),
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
            raise HdmError(f'{self.name} has no "{name}" column.')
        cells = [c[1:] if c[:1] == "'" and _FORMULA.match(c) else c for c in self.column(name)]
        if required and "" in cells:
            raise self.error(cells.index(""), name, "the cell is empty")
        return cells

    def error(self, row: int, column: str, problem: str) -> HdmError:
        heading = self.headings[self.columns[column]]
        return HdmError(f'{self.name}, line {self.lines[row]}, column "{heading}": {problem}.')


def read_sheet(path: Path) -> Sheet:
    """The header is the first row with a case column, and its separator is the file's."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise HdmError(f"{path.name} is a workbook. Save the sheet as CSV and import that.")
    text = read_text(path, MAX_BYTES)
    try:
        separator, skip = _find_header(text, path.name)
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        headings = [cell.strip() for cell in next(islice(reader, skip, None))]
        rows, lines, width = [], [], len(headings)
        for row in reader:
            if "".join(row[width:]).strip():
                raise HdmError(f"{path.name}, line {reader.line_num}: more cells than the header has.")
            if "".join(row).strip():
                rows.append(row if len(row) >= width else row + [""] * (width - len(row)))
                lines.append(reader.line_num)
    except csv.Error as error:
        raise HdmError(f"{path.name} cannot be read as a table: {error}.") from error
    return Sheet(path.name, headings, _columns(headings, path.name), rows, lines)


def write_sheet(path: Path, rows: Iterable[Sequence[object]], separator: str) -> None:
    """Write whole or not at all. The byte order mark is what makes Excel read UTF-8."""
    rows = [[f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else c for c in row] for row in rows]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    content, draft = text.getvalue(), path.with_name(f"{path.name}.new")
    draft.write_text(content, encoding="utf-8" if content.isascii() else "utf-8-sig", newline="")
    draft.replace(path)


def _find_header(text: str, name: str) -> tuple[str, int]:
    found = []
    for separator in _SEPARATORS:
        reader = csv.reader(
            io.StringIO(text[: 2**16], newline=""), delimiter=separator, skipinitialspace=True
        )
        for number, row in enumerate(islice(reader, HEADER_WITHIN)):
            cells = [fold_label(cell) for cell in row if cell.strip()]
            if len(cells) > 1 and any(_ROLES.get(cell, cell) == "case" for cell in cells):
                found.append((number, -len(cells), separator))
                break
    if not found:
        raise HdmError(
            f'{name} has no header with "case" and other columns in its first {HEADER_WITHIN} rows.'
        )
    number, _, separator = min(found)
    return separator, number


def _columns(headings: list[str], name: str) -> dict[str, int]:
    folded = [fold_label(heading.removeprefix("'")) for heading in headings]
    columns: dict[str, int] = {}
    for at, heading in enumerate(folded):
        role = _ROLES.get(heading, heading)
        heading = heading if role in folded else role
        if heading in columns:
            raise HdmError(f'{name} has two columns for "{heading}". Remove or rename one.')
        if heading:
            columns[heading] = at
    return columns
