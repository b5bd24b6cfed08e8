"""Tables of reads, references, scores and eligibility, as checked arrays."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.layout import ROLES, Layout, Meaning
from hdm_desktop.domain.names import chexpert_patient
from hdm_desktop.domain.records import SIDES, Outcome
from hdm_desktop.domain.task import NO_FINDING, Task
from hdm_desktop.domain.words import fold, fold_label, listing
from hdm_desktop.exchange.sheets import Sheet, read_sheet

T = TypeVar("T")
NOT_ASKED = "not asked"
AS_IT_STANDS = Layout()
_YES, _NO = {"yes", "y", "true", "1", "1.0", "1,0"}, {"no", "n", "false", "0", "0.0", "0,0"}
_TICKS = {Meaning.NO: 0, Meaning.YES: 1, Meaning.NOT_ASKED: -1}


@dataclass(frozen=True, eq=False)
class Table:
    """Each row's case as typed and its patient ("" if unknown), and remarks on columns that were not used."""

    sheet: Sheet
    cases: list[str]
    patients: list[str]
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Scores(Table):
    """`in_percent`: the cells had a percent sign, and `scores` are the shares that they mean."""

    scores: NDArray[np.float32]
    in_percent: bool


@dataclass(frozen=True, eq=False)
class References(Table):
    ticks: NDArray[np.int8]
    others: list[str]


@dataclass(frozen=True, eq=False)
class Pairs(Table):
    readers: list[str]


@dataclass(frozen=True, eq=False)
class Reads(References):
    readers: list[str]
    aided: list[bool]
    outcomes: list[Outcome]
    remarks: list[str]
    sides: list[dict[str, str]]


def read_scores(path: Path, task: Task, layout: Layout = AS_IT_STANDS) -> Scores:
    sheet = read_sheet(path, layout.columns)
    common = _common(sheet, task, layout)
    if missing := [label for label in task.labels if fold_label(label) not in sheet.columns]:
        raise HdmError(f"{sheet.name} has no column for {listing(missing)}. Scores need one for every label.")
    columns = [fold_label(label) for label in task.labels]
    scores = np.array([_parse(sheet, column, _number) for column in columns], np.float32).T
    return Scores(*common, scores, sheet.column(columns[0])[0].endswith("%"))


def read_references(path: Path, task: Task, layout: Layout = AS_IT_STANDS) -> References:
    sheet = read_sheet(path, layout.columns)
    common, ticks = _common(sheet, task, layout), _ticks(sheet, task, layout, [True] * len(sheet.rows))
    return References(*common, ticks, sheet.names("other finding", required=False))


def read_reads(path: Path, task: Task, layout: Layout = AS_IT_STANDS) -> Reads:
    sheet = read_sheet(path, layout.columns)
    common, outcomes = _common(sheet, task, layout), _parse(sheet, "outcome", _outcome)
    if layout.reader and "reader" in sheet.columns:
        raise HdmError(f"{sheet.name} names its readers itself, so give none.")
    readers = [layout.reader] * len(outcomes) if layout.reader else sheet.names("reader")
    aided = _parse(sheet, "aided", _yes_or_no) if "aided" in sheet.columns else [False] * len(readers)
    ticks = _ticks(sheet, task, layout, [outcome is Outcome.ANSWERED for outcome in outcomes])
    others, remarks = (sheet.names(column, required=False) for column in ("other finding", "note"))
    table = Reads(
        *common,
        ticks,
        others,
        readers,
        aided,
        outcomes,
        remarks,
        _parse(sheet, "sides", lambda cell: _sides(cell, task)),
    )
    for row, sides in enumerate(table.sides):
        if sides and any(ticks[row, task.labels.index(label)] != 1 for label in sides):
            raise sheet.error(row, "sides", "a side is given for a label that is not ticked")
    return table


def read_pairs(path: Path, task: Task, layout: Layout = AS_IT_STANDS) -> Pairs:
    """A table of case and reader. It may be empty, and any other column is passed over."""
    sheet = read_sheet(path, layout.columns)
    return Pairs(sheet, sheet.names("case"), [""] * len(sheet.rows), [], sheet.names("reader"))


def _common(sheet: Sheet, task: Task, layout: Layout) -> tuple[Sheet, list[str], list[str], list[str]]:
    cases, unknown = sheet.names("case"), _unknown_columns(sheet, task)
    if not sheet.rows:
        raise HdmError(f"{sheet.name} has a header and no rows.")
    if fold(cases[-1]) in ("total", "totals", "sum", "mean", "average"):
        raise sheet.error(len(cases) - 1, "case", "this looks like a row of totals; remove it")
    if mistaken := [
        layout.columns[name] for name in layout.columns if fold_label(name) in map(fold_label, unknown)
    ]:
        raise HdmError(
            f'"{mistaken[0]}" is neither a label of this task nor one of {", ".join(ROLES)}, ignore.'
        )
    notes = [f"{sheet.name}: not labels of this task, so left out: {listing(unknown, most=8)}."] * bool(
        unknown
    )
    patients = sheet.names("patient", required=False)
    return (
        sheet,
        cases,
        [
            p or ("study" in case and chexpert_patient(case)) or ""
            for p, case in zip(patients, cases, strict=True)
        ],
        notes,
    )


def _unknown_columns(sheet: Sheet, task: Task) -> list[str]:
    known = {*ROLES, *map(fold_label, task.labels)}
    return [sheet.headings[at] for name, at in sheet.columns.items() if name not in known]


def _ticks(sheet: Sheet, task: Task, layout: Layout, answered: Sequence[bool]) -> NDArray[np.int8]:
    """(N, L) ticks from a `label` column, one column per label, or both. A row with no answer is all -1."""
    names = [fold_label(label) for label in task.labels]
    ticks = np.full((len(answered), len(names)), -1, np.int8)
    rows = np.flatnonzero(answered).tolist()
    missing = [label for label, name in zip(task.labels, names, strict=True) if name not in sheet.columns]
    listed = "label" in sheet.columns
    if not listed and len(missing) == len(names):
        raise HdmError(f'{sheet.name} has neither a "label" column nor a column for each label of the task.')
    if missing and not listed and (unknown := _unknown_columns(sheet, task)):
        raise HdmError(
            f"{sheet.name} has no column for {listing(missing)}, but has {listing(unknown)}. Say what each such "
            f'column is, as in --column "{unknown[0]}={missing[0]}" or "{unknown[0]}=ignore".'
        )
    if listed and rows:
        parse = _listed if missing else _listed_if_labels
        ticks[rows] = _parse(sheet, "label", lambda cell: parse(cell, task, layout), rows)
    for at, name in enumerate(names):
        if name in sheet.columns:
            own = np.array(_parse(sheet, name, lambda cell: _tick(cell, layout), rows), np.int8)
            denied = (own == 0) & (ticks[rows, at] == 1)
            if denied.any():
                raise sheet.error(
                    rows[denied.argmax()], name, 'this says no, and the "label" column names it'
                )
            ticks[rows, at] = np.where(ticks[rows, at] == 1, 1, own)
    for row in rows if task.single and len(missing) < len(names) else ():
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


def _tick(cell: str, layout: Layout) -> int:
    if not cell or cell in ("-1", "-1.0", "-1,0"):
        meaning, option = (layout.uncertain, "--uncertain") if cell else (layout.blank, "--blank")
        if meaning is None:
            raise HdmError(
                f"the cell is {cell or 'empty'}; say what that means, with {option} no, yes or not-asked"
            )
        return _TICKS[meaning]
    return -1 if fold(cell) == NOT_ASKED else int(_yes_or_no(cell))


def _sides(cell: str, task: Task) -> dict[str, str]:
    pairs = [part.rpartition(":") for part in cell.split("|") if part.strip()]
    if any(fold(side) not in SIDES for *_, side in pairs):
        raise HdmError(f'"{cell}" is not like "{task.labels[0]}: left", with {listing(SIDES, "or")}')
    return {task.label(label): fold(side) for label, _, side in pairs}


def _listed(cell: str, task: Task, layout: Layout) -> list[int]:
    if fold(cell) == NOT_ASKED:
        return [-1] * len(task.labels)
    if not cell and (layout.blank is Meaning.NOT_ASKED or (layout.blank is Meaning.NO and not task.single)):
        return [_TICKS[layout.blank]] * len(task.labels)
    if not cell:
        raise HdmError(
            "the cell is empty"
            + ("" if task.single else f'; if that means "{NO_FINDING}", say so with --blank no')
        )
    if task.single:
        present = {task.label(cell)}
    else:
        present = set() if fold_label(cell) == fold(NO_FINDING) else set(map(task.label, cell.split("|")))
    return [int(label in present) for label in task.labels]


def _listed_if_labels(cell: str, task: Task, layout: Layout) -> list[int]:
    """Beside a column for every label, a `label` column may hold anything."""
    try:
        return _listed(cell, task, layout)
    except HdmError:
        return [-1] * len(task.labels)


def _number(cell: str) -> float:
    try:
        value = float(cell.removesuffix("%").replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.nan
    if not abs(value) < 1e30:
        raise HdmError(f'"{cell}" is not a number' if cell else "the cell is empty")
    return value / 100 if cell.endswith("%") else value


def _outcome(cell: str) -> Outcome:
    try:
        return Outcome(fold(cell) or Outcome.ANSWERED)
    except ValueError:
        raise HdmError(f'"{cell}" is not {listing(list(Outcome), "or")}') from None
