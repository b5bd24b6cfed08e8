"""What the tables of each format look like in an SQLite file, so that a row can be told from rubbish."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import sqlalchemy as sa

from hdm_desktop.domain.records import Outcome
from hdm_desktop.store import database
from hdm_desktop.store.database import Tx
from hdm_desktop.store.pages import Record, Value

_LABEL_KEYS = r"(\d+(,\d+)*)?"
_ANY_TEXT = r"(?s).*"
_TEXTS = {
    "id": r"[0-9a-f]{32,}",
    "asked": _LABEL_KEYS,
    "present": _LABEL_KEYS,
    "outcome": "|".join(Outcome),
    "origin": r"[a-z _-]+",
    "supersedes": r"[0-9a-f ]*",
    "at": r"[0-9T:.+Z -]*",
    "note": _ANY_TEXT,
    "other": _ANY_TEXT,
}
_NOT_WIPED = r"[^\x00]*"


@dataclass(frozen=True)
class Column:
    name: str
    declared: str
    required: bool

    @cached_property
    def _text(self) -> re.Pattern[str]:
        return re.compile(_TEXTS.get(self.name, _NOT_WIPED), re.ASCII)

    def admits(self, value: Value) -> bool:
        if value is None:
            return not self.required
        match self.declared:
            case "INTEGER" | "BIGINT":
                return isinstance(value, int)
            case "BOOLEAN":
                return value in (0, 1)
            case "FLOAT":
                return isinstance(value, int | float)
            case "BLOB":
                return isinstance(value, bytes)
            case "JSON":
                return _is_json(value)
            case "TEXT" | "VARCHAR":
                return isinstance(value, str) and bool(self._text.fullmatch(value))
        return True


@dataclass(frozen=True)
class Index:
    name: str
    columns: tuple[Column, ...]
    unique: bool

    def entry(self, record: Record | None) -> dict[str, Value] | None:
        return _admitted(self.columns, record.values) if record else None


@dataclass(frozen=True)
class Shape:
    """`widths` are the numbers of columns that it has had: adding one leaves the stored rows as they are."""

    name: str
    columns: tuple[Column, ...]
    rowid_column: str | None
    widths: frozenset[int]
    indexes: tuple[Index, ...]

    @property
    def identity(self) -> Index | None:
        """The index of what never changes in a row, and tells it from any other."""
        unique = [index for index in self.indexes if index.unique]
        by_id = [index for index in unique if index.columns[0].name == "id"]
        return next(iter(by_id + unique), None)

    def row(self, record: Record | None) -> dict[str, Value] | None:
        """The record by column, if it can be a row of this table."""
        if not record or len(record.values) not in self.widths:
            return None
        values = list(record.values)
        for at, column in enumerate(self.columns[: len(values)]):
            if column.name == self.rowid_column:  # which SQLite stores as NULL
                values[at] = record.rowid if values[at] is None else None
        return _admitted(self.columns[: len(values)], values)


def formats() -> list[str]:
    """Oldest first."""
    return [f"{number:04}" for number in range(1, int(database.FORMAT) + 1)]


@cache
def of_format(version: str) -> dict[str, Shape]:
    """As the migrations build them."""
    earlier = [of_format(older) for older in formats() if older < version]
    engine = sa.create_engine("sqlite://")
    with engine.begin() as tx:
        database.migrate(tx, version)
        shapes = {name: _shape(tx, name, earlier) for name in sa.inspect(tx).get_table_names()}
    engine.dispose()
    return shapes


def _shape(tx: Tx, table: str, earlier: list[dict[str, Shape]]) -> Shape:
    described = tx.exec_driver_sql(f'PRAGMA table_info("{table}")').all()
    columns = {c.name: Column(c.name, c.type.partition("(")[0], bool(c.notnull)) for c in described}
    primary = [c for c in described if c.pk]
    rowid_column = primary[0].name if [c.type for c in primary] == ["INTEGER"] else None
    indexes = []
    for index in tx.exec_driver_sql(f'PRAGMA index_list("{table}")').all():
        names = [c.name for c in tx.exec_driver_sql(f'PRAGMA index_info("{index.name}")')]
        if not index.partial and all(names):
            indexes.append(Index(index.name, tuple(columns[name] for name in names), bool(index.unique)))
    widths = {len(columns), *(len(shapes[table].columns) for shapes in earlier if table in shapes)}
    return Shape(table, tuple(columns.values()), rowid_column, frozenset(widths), tuple(indexes))


def _admitted(columns: Sequence[Column], values: list[Value]) -> dict[str, Value] | None:
    if len(columns) == len(values) and all(map(Column.admits, columns, values)):
        return {column.name: value for column, value in zip(columns, values, strict=True)}
    return None


def _is_json(value: Value) -> bool:
    if not isinstance(value, str):
        return isinstance(value, int | float)  # SQLite stores a bare number as one
    try:
        json.loads(value)
    except ValueError:
        return False
    return True
