"""Tables of reads, references, scores and eligibility, as checked arrays."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Outcome
from hdm_desktop.domain.task import NO_FINDING, Task
from hdm_desktop.domain.words import fold, fold_label, listing
from hdm_desktop.exchange.sheets import Sheet, read_sheet

T = TypeVar("T")
NOT_ASKED = "not asked"
_OWN_COLUMNS = {"case", "reader", "patient", "label", "aided", "outcome", "other finding", "sides"}
_YES, _NO = {"yes", "y", "true", "1", "1.0", "1,0"}, {"no", "n", "false", "0", "0.0", "0,0"}
_IMAGE_FILE = re.compile(r"(?:.*[/\\])?(.+)\.(?:png|jpe?g|tiff?|dcm|dicom)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Table:
    """Each row's case and patient ("" if unknown), and remarks on columns that were not used."""

    sheet: Sheet
    cases: list[str]
    patients: list[str]
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Scores(Table):
    scores: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class References(Table):
    ticks: NDArray[np.int8]


@dataclass(frozen=True, eq=False)
class Reads(References):
    readers: list[str]
    aided: list[bool]
    outcomes: list[Outcome]
    others: list[str]


def case_name(typed: str) -> str:
    """A case is named by its file without the folders and the ending."""
    match = _IMAGE_FILE.fullmatch(typed)
    return match[1] if match else typed


def read_scores(path: Path, task: Task) -> Scores:
    sheet = read_sheet(path)
    if missing := [label for label in task.labels if fold_label(label) not in sheet.columns]:
        raise HdmError(f"{sheet.name} has no column for {listing(missing)}. Scores need one for every label.")
    columns = [_parse(sheet, fold_label(label), _number) for label in task.labels]
    table = Scores(*_common(sheet, task), np.array(columns, np.float32).T)
    _refuse_conflicts(table, [row.tobytes() for row in table.scores])
    return table


def read_references(path: Path, task: Task) -> References:
    sheet = read_sheet(path)
    table = References(
        *_common(sheet, task), _ticks(sheet, task, [True] * len(sheet.rows), table_of="references")
    )
    _refuse_conflicts(table, [row.tobytes() for row in table.ticks])
    return table


def read_reads(path: Path, task: Task) -> Reads:
    sheet = read_sheet(path)
    readers, outcomes = sheet.names("reader"), _parse(sheet, "outcome", _outcome)
    aided = _parse(sheet, "aided", _yes_or_no) if "aided" in sheet.columns else [False] * len(readers)
    ticks = _ticks(sheet, task, [outcome is Outcome.ANSWERED for outcome in outcomes], table_of="reads")
    table = Reads(*_common(sheet, task), ticks, readers, aided, outcomes, sheet.names("other finding", False))
    _refuse_conflicts(
        table, [row.tobytes() for row in ticks], list(zip(map(fold, readers), aided, strict=True))
    )
    return table


def read_pairs(path: Path) -> list[tuple[str, str]]:
    """A table of case and reader."""
    sheet = read_sheet(path)
    return list(zip(map(case_name, sheet.names("case")), sheet.names("reader"), strict=True))


def _common(sheet: Sheet, task: Task) -> tuple[Sheet, list[str], list[str], list[str]]:
    if not sheet.rows:
        raise HdmError(f"{sheet.name} has a header and no rows.")
    unknown = _unknown_columns(sheet, task)
    notes = (
        [f"{sheet.name}: not labels of this task, so left out: {listing(unknown, most=8)}."]
        if unknown
        else []
    )
    cases, patients = [case_name(name) for name in sheet.names("case")], sheet.names("patient", False)
    # Two files of one name in different folders must not fall together.
    typed: dict[str, str] = {}
    for row, (case, name) in enumerate(zip(cases, sheet.names("case"), strict=True)):
        if case != name and fold(typed.setdefault(fold(case), name)) != fold(name):
            raise sheet.error(
                row, "case", f'another file in this table is also called "{case}"; use case names'
            )
    return sheet, cases, patients, notes


def _unknown_columns(sheet: Sheet, task: Task) -> list[str]:
    known = _OWN_COLUMNS | set(map(fold_label, task.labels))
    return [sheet.headings[at] for name, at in sheet.columns.items() if name not in known]


def _ticks(sheet: Sheet, task: Task, answered: Sequence[bool], table_of: str) -> NDArray[np.int8]:
    """(N, L) ticks from a `label` column or one column per label. A row with no answer is all -1."""
    names = [fold_label(label) for label in task.labels]
    ticks = np.full((len(answered), len(names)), -1, np.int8)
    rows = np.flatnonzero(answered).tolist()
    missing = [label for label, name in zip(task.labels, names, strict=True) if name not in sheet.columns]
    if "label" in sheet.columns and missing:
        if rows:
            ticks[rows] = _parse(sheet, "label", lambda cell: _listed(cell, task), rows)
        return ticks
    if len(missing) == len(names):
        raise HdmError(f'{sheet.name} has neither a "label" column nor a column for each label of the task.')
    if missing and (unknown := _unknown_columns(sheet, task)):
        raise HdmError(
            f"{sheet.name} has no column for {listing(missing)}, but has {listing(unknown)}. Rename such a "
            f"column if it means that label. If these {table_of} did not cover the label, remove the column."
        )
    for at, name in enumerate(names):
        if name in sheet.columns:
            ticks[rows, at] = _parse(sheet, name, _tick, rows)
    for row in rows if task.single else ():
        if (ticks[row] == 1).sum() != 1:
            raise sheet.error(row, "case", "a single-label task takes exactly one label in each row")
    return ticks


def _parse(
    sheet: Sheet, column: str, parse: Callable[[str], T], rows: Sequence[int] | None = None
) -> list[T]:
    """Parse each distinct cell once, and name the place of the first that fails."""
    cells, parsed = sheet.column(column), {}
    rows = range(len(cells)) if rows is None else rows
    for row in rows:
        if cells[row] not in parsed:
            try:
                parsed[cells[row]] = parse(cells[row])
            except HdmError as error:
                raise sheet.error(row, column, str(error).rstrip(".")) from None
    return [parsed[cells[row]] for row in rows]


def _yes_or_no(cell: str) -> bool:
    if fold(cell) not in _YES | _NO:
        raise HdmError(f'"{cell}" is neither 1 nor 0' if cell else "the cell is empty; write 1 or 0")
    return fold(cell) in _YES


def _tick(cell: str) -> int:
    return -1 if fold(cell) == NOT_ASKED else int(_yes_or_no(cell))


def _listed(cell: str, task: Task) -> list[int]:
    if not cell:
        raise HdmError(
            "the cell is empty" + ("" if task.single else f'; write "{NO_FINDING}" if that is meant')
        )
    if task.single:
        present = {task.label(cell)}
    else:
        present = set() if fold_label(cell) == fold(NO_FINDING) else set(map(task.label, cell.split("|")))
    return [int(label in present) for label in task.labels]


def _number(cell: str) -> float:
    try:
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.nan
    if not abs(value) < 1e30:
        raise HdmError(f'"{cell}" is not a number' if cell else "the cell is empty")
    return value


def _outcome(cell: str) -> Outcome:
    try:
        return Outcome(fold(cell) or Outcome.ANSWERED)
    except ValueError:
        raise HdmError(f'"{cell}" is not {listing(list(Outcome), "or")}') from None


def _refuse_conflicts(table: Table, values: Sequence[bytes], by: Sequence[object] | None = None) -> None:
    """A repeated row is harmless, but two that disagree leave no way to tell which is meant."""
    first: dict[object, int] = {}
    patient: dict[str, int] = {}
    for row, case in enumerate(map(fold, table.cases)):
        other = first.setdefault((case, by[row] if by else None), row)
        if values[other] != values[row]:
            raise table.sheet.error(row, "case", f"line {table.sheet.lines[other]} gives it another answer")
        if table.patients[row]:
            other = patient.setdefault(case, row)
            if fold(table.patients[other]) != fold(table.patients[row]):
                problem = f"line {table.sheet.lines[other]} gives this case another patient"
                raise table.sheet.error(row, "patient", problem)
