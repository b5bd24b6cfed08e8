"""What can still be read of each table in a damaged file."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.store import shapes
from hdm_desktop.store.guard import APPEND_ONLY
from hdm_desktop.store.pages import Pages, Record, Tree, Value
from hdm_desktop.store.shapes import Index, Shape

Row = dict[str, Value]
_VERSION_TABLE = "alembic_version"
_ONLY_ON_A_SERVER = ("leases", "pulse")


@dataclass
class Remains:
    """What is known of a table besides its readable rows. Its indexes outlive those that they stand for."""

    shape: Shape
    whole: bool = False
    found: set[int] = field(default_factory=set)  # rowids
    clues: dict[int, Row] = field(default_factory=dict)  # what the indexes say of the rows not found
    counted: bool = False  # whether `found` and `clues` together are all the rows that there were
    identities: dict[tuple[Value, ...], int] | None = None  # every row's, with its rowid, if they are known

    def identity(self, row: Mapping[str, Value]) -> tuple[Value, ...]:
        index = self.shape.identity
        return tuple(row.get(column.name) for column in index.columns) if index else ()

    def denies(self, row: Mapping[str, Value]) -> bool:
        """Whether the table is known not to have held this row, as when it had been deleted."""
        return self.identities is not None and self.identity(row) not in self.identities


class Wreck:
    """A damaged store. `tables` is complete once `rows` has been read to its end."""

    def __init__(self, pages: Pages) -> None:
        self._pages = pages
        self._leaves = pages.table_leaves()
        self._claimed: set[int] = set()
        self._misnumbered: list[tuple[str, Row]] = []
        self._roots: dict[str, int] = {}
        self._definitions: dict[str, str] = {}
        self._schema_is_whole = self._read_schema()
        self.format = self._stated_format() or self._likely_format()
        self.tables = {
            name: Remains(shape)
            for name, shape in shapes.of_format(self.format).items()
            if name not in (_VERSION_TABLE, *_ONLY_ON_A_SERVER)
        }

    def rows(self, skipped: tuple[str, ...]) -> Iterator[tuple[str, Row]]:
        """Each with its table's name: those that a table leads to, then those on pages that were cut off."""
        for name, table in self.tables.items():
            tree = self._tree(name)
            table.whole = tree.whole
            if name in skipped:
                self._claimed.update(tree.pages if tree.whole else ())
                continue
            for number in tree.pages:
                yield from self._take(table, number)
            self._consult_indexes(table)
        broken = [table for table in self.tables.values() if not table.whole]
        for number in self._leaves:
            owner = None if number in self._claimed else self._owner(number, broken)
            if owner and owner.shape.name not in skipped:
                yield from self._take(owner, number, cut_off=True)
        for table in broken:
            for clue in table.clues.values():
                if len(clue) == len(table.shape.columns):
                    yield table.shape.name, clue
        yield from self._misnumbered

    def _tree(self, name: str, index: bool = False) -> Tree:
        return self._pages.tree(self._roots.get(name, 0), index)

    def _take(self, table: Remains, number: int, cut_off: bool = False) -> Iterator[tuple[str, Row]]:
        for record in self._pages.records(number):
            row = table.shape.row(record)
            if not (record and row):
                table.whole = False
            elif record.rowid in table.found:
                if table.shape.name in APPEND_ONLY and not cut_off:  # one of the two has a garbled key
                    self._misnumbered.append((table.shape.name, row | {"key": None}))
            elif not (cut_off and table.denies(row)):
                self._claimed.add(number)
                table.found.add(record.rowid)
                table.clues.pop(record.rowid, None)
                yield table.shape.name, row

    def _consult_indexes(self, table: Remains) -> None:
        for index in table.shape.indexes:
            if table.whole and index != table.shape.identity:
                continue
            entries, whole = self._entries(index)
            for rowid in entries.keys() - table.found:
                table.clues.setdefault(rowid, {}).update(entries[rowid])
            whole &= table.found <= entries.keys()
            table.counted |= whole
            if whole and index == table.shape.identity:
                table.identities = {table.identity(entry): rowid for rowid, entry in entries.items()}
        if table.whole and table.clues:  # a page has lost rows, and looks none the worse
            table.whole = False
            self._consult_indexes(table)
        if table.whole:
            table.counted = True
            table.identities = None

    def _entries(self, index: Index) -> tuple[dict[int, Row], bool]:
        """By rowid, and whether those are all."""
        tree = self._tree(index.name, index=True)
        entries = {}
        for number in tree.pages:
            for record in self._pages.records(number):
                if record and (entry := index.entry(record)):
                    entries[record.rowid] = entry
                else:
                    tree.whole = False
        return entries, tree.whole

    def _owner(self, number: int, broken: list[Remains]) -> Remains | None:
        """The table of a page that was cut off. Where two could be meant, it is nobody's."""
        records = [record for record in self._pages.records(number) if record]
        vouched, possible = [], []
        for table in broken:
            rows = {record.rowid: row for record in records if (row := table.shape.row(record))}
            if 2 * len(rows) <= len(records):
                continue
            if table.identities is None:
                possible.append(table)
            elif any(table.identities.get(table.identity(row)) == rowid for rowid, row in rows.items()):
                vouched.append(table)
        candidates = vouched or possible
        return candidates[0] if len(candidates) == 1 else None

    def _read_schema(self) -> bool:
        """Page 1 only leads to the pages that describe the tables, so they can be found without it."""
        tree = self._pages.tree(1)
        for number in tree.pages:
            described = [self._note_definition(record) for record in self._pages.records(number)]
            tree.whole &= bool(described) and all(described)
        if not tree.whole:
            for number in self._leaves:
                for record in self._pages.records(number):
                    if record and not self._note_definition(record):
                        break
        return tree.whole

    def _note_definition(self, record: Record | None) -> bool:
        match record.values if record else None:
            case ["table" | "index" | "trigger", str(name), str(), int(root), str() | None as definition]:
                self._roots.setdefault(name, root)
                self._definitions.setdefault(name, definition or "")
                return True
        return False

    def _stated_format(self) -> str | None:
        for number in self._tree(_VERSION_TABLE).pages:
            for record in self._pages.records(number):
                match record.values if record else None:
                    case [str(version)] if version in shapes.formats():
                        return version
                    case [str(version)] if re.fullmatch(r"00[0-9]{2}", version):
                        raise HdmError(
                            "This store was saved by a newer HDM Desktop. Update the program to restore it."
                        )
        return None

    def _likely_format(self) -> str:
        """The newest of those that the readable definitions contradict least."""
        contradictions: dict[str, int] = defaultdict(int)
        for version in shapes.formats():
            for name, shape in shapes.of_format(version).items():
                if name in self._definitions:
                    words = set(re.findall(r"\w+", self._definitions[name]))
                    contradictions[version] += any(column.name not in words for column in shape.columns)
                else:
                    contradictions[version] += self._schema_is_whole
        return min(reversed(shapes.formats()), key=lambda version: contradictions[version])
