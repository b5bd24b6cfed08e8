"""CSV, TSV, xlsx and JSON Lines as rows of text, each with its line in the file."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.task import NO_FINDING
from hdm_desktop.exchange.text import read_text

MAX_BYTES, MAX_COLUMNS, HEADER_WITHIN = 1024 * 2**20, 2000, 50
Grid = Iterator[tuple[int, list[str]]]
IsHeader = Callable[[list[str]], bool]
_SEPARATORS = ",;\t|"


def read_grid(path: Path, is_header: IsHeader) -> Grid:
    """From the header on. That is the first row that `is_header`, or failing that the first of the widest."""
    ending = path.suffix.lower()
    if ending in (".xls", ".ods"):
        raise HdmError(f"{path.name} is an older kind of workbook. Save it as xlsx or CSV.")
    try:
        if ending in (".xlsx", ".xlsm"):
            yield from _from_header(_sheets(path), is_header)
        elif ending in (".jsonl", ".ndjson", ".json"):
            yield from _json_lines(path)
        else:
            text = read_text(path, MAX_BYTES)
            yield from _from_header(
                [partial(_delimited, text, separator) for separator in _SEPARATORS], is_header
            )
    except csv.Error as error:
        raise HdmError(f"{path.name} cannot be read as a table: {error}.") from error


def _from_header(readings: list[Callable[[], Grid]], is_header: IsHeader) -> Grid:
    """Of several ways to read the file, take the one with the best header."""
    found = []
    for way, read in enumerate(readings):
        with suppress(csv.Error):  # a wrong separator can make one endless cell
            for skip, (_, row) in enumerate(islice(read(), HEADER_WITHIN)):
                width, header = sum(bool(cell.strip()) for cell in row), is_header(row)
                found.append((not header, skip if header else 0, -width, skip, way))
    if found:
        *_, skip, way = min(found)
        yield from islice(readings[way](), skip, None)


def _delimited(text: str, separator: str) -> Grid:
    lines = (match[0] for match in re.finditer(r".*\n|.+", text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    yield from ((reader.line_num, row) for row in reader)


def _sheets(path: Path) -> list[Callable[[], Grid]]:
    from openpyxl import load_workbook  # slow to import

    try:
        with zipfile.ZipFile(path) as packed:
            if sum(member.file_size for member in packed.infolist()) > 2 * MAX_BYTES:
                raise HdmError(f"{path.name} unpacks to more than the limit of {2 * MAX_BYTES >> 30} GiB.")
        book = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise HdmError(f"{path.name} is not a readable xlsx workbook.") from error

    def read(sheet: Any) -> Grid:
        sheet.reset_dimensions()  # the file's own word on its size is often wrong
        yield from enumerate(
            ([_text(cell) for cell in row] for row in sheet.iter_rows(values_only=True)), start=1
        )

    return [partial(read, sheet) for sheet in book.worksheets]


def _json_lines(path: Path) -> Grid:
    records = {}
    for number, line in enumerate(read_text(path, MAX_BYTES).split("\n"), start=1):
        try:
            if line.strip():
                records[number] = {key: _text(value) for key, value in json.loads(line).items()}
        except (ValueError, AttributeError, RecursionError):
            raise HdmError(f"{path.name}, line {number}: not one JSON object on a line.") from None
    header = list(dict.fromkeys(key for record in records.values() for key in record))
    yield 1, header
    yield from ((number, [record.get(key, "") for key in header]) for number, record in records.items())


def _text(value: object) -> str:
    if isinstance(value, list):
        return "|".join(map(str, value)) or NO_FINDING
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
