"""Reading an SQLite file page by page, where SQLite itself gives up. See https://sqlite.org/fileformat2.html.

Nothing here relies on the file's header, except to find its free pages.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

PAGE_BYTES = 4096  # SQLite's default, which no version of this program has changed
_HEADER_BYTES = 100
_MAGIC = b"SQLite format 3\0"
_INDEX_INTERIOR, _TABLE_INTERIOR, _INDEX_LEAF, _TABLE_LEAF = 2, 5, 10, 13
_MAX_LOCAL_TABLE = PAGE_BYTES - 35
_MAX_LOCAL_INDEX = (PAGE_BYTES - 12) * 64 // 255 - 23
_MIN_LOCAL = (PAGE_BYTES - 12) * 32 // 255 - 23
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}
_REAL, _FIRST_BLOB = 7, 12
_LOG_BYTE_ORDER = {0x377F0682: "<", 0x377F0683: ">"}
_LOG_HEADER_BYTES, _FRAME_HEADER_BYTES = 32, 24
_GARBLED = (ValueError, IndexError, struct.error)

Value = int | float | str | bytes | None


class Record(NamedTuple):
    """A table's row, or an index's entry with the rowid of the row that it stands for."""

    rowid: int
    values: list[Value]


@dataclass
class Tree:
    """The pages of a table or index that hold records. It is `whole` if no branch was cut off."""

    pages: list[int] = field(default_factory=list)
    whole: bool = True


class Pages:
    """A file as its write-ahead log leaves it. Pages are numbered from 1."""

    def __init__(self, stream: BinaryIO, log: Path) -> None:
        self._stream = stream
        self._logged = _committed_pages(log) if log.is_file() else {}
        in_file = -(-stream.seek(0, 2) // PAGE_BYTES)
        self._count = max([in_file, *self._logged])

    def tree(self, root: int, index: bool = False) -> Tree:
        interior, leaf = (_INDEX_INTERIOR, _INDEX_LEAF) if index else (_TABLE_INTERIOR, _TABLE_LEAF)
        tree = Tree()
        seen = set()
        waiting = [root]
        while waiting:
            number = waiting.pop()
            kind = self._kind(number)
            if number in seen or kind not in (interior, leaf):
                tree.whole = False
                continue
            seen.add(number)
            if index or kind == leaf:
                tree.pages.append(number)
            if kind == interior:
                page = self._page(number)
                last = _start(number) + 8
                waiting += [_number(page, at) for at in (last, *reversed(_cells(page, number)))]
        return tree

    def table_leaves(self) -> list[int]:
        """Every page that looks like one, whether or not a table leads to it, unless it is listed as free."""
        free = self._free_pages()
        return [n for n in range(1, self._count + 1) if n not in free and self._kind(n) == _TABLE_LEAF]

    def records(self, number: int) -> Iterator[Record | None]:
        """None stands for one that cannot be read."""
        page, kind = self._page(number), self._kind(number)
        for at in _cells(page, number):
            try:
                yield self._record(page, at, kind)
            except _GARBLED:
                yield None

    def _page(self, number: int) -> bytes:
        """Short or empty where the file ends."""
        if number in self._logged:
            return self._logged[number]
        if not 1 <= number <= self._count:
            return b""
        self._stream.seek((number - 1) * PAGE_BYTES)
        return self._stream.read(PAGE_BYTES)

    def _kind(self, number: int) -> int:
        page, start = self._page(number), _start(number)
        return page[start] if len(page) >= start + 12 else 0

    def _free_pages(self) -> set[int]:
        """They may still hold rows that were deleted."""
        header = self._page(1)
        free: set[int] = set()
        trunk = _number(header, 32) if header.startswith(_MAGIC) else 0
        while trunk and trunk not in free:
            page = self._page(trunk)
            leaves = _number(page, 4)
            if _number(page, 0) > self._count or 8 + 4 * leaves > len(page):
                break
            free.update([trunk], struct.unpack_from(f">{leaves}I", page, 8))
            trunk = _number(page, 0)
        return free

    def _record(self, page: bytes, at: int, kind: int) -> Record:
        size, at = _varint(page, at + 4 if kind == _INDEX_INTERIOR else at)
        if kind == _TABLE_LEAF:
            rowid, at = _varint(page, at)
            if rowid >= 2**63:
                raise ValueError("no key is negative")
            return Record(rowid, _values(self._payload(page, at, size, _MAX_LOCAL_TABLE)))
        *values, last = _values(self._payload(page, at, size, _MAX_LOCAL_INDEX))
        if not isinstance(last, int):
            raise ValueError("an index's entry ends with a rowid")
        return Record(last, values)

    def _payload(self, page: bytes, at: int, size: int, max_local: int) -> bytes:
        local = size
        if size > max_local:
            local = _MIN_LOCAL + (size - _MIN_LOCAL) % (PAGE_BYTES - 4)
            local = local if local <= max_local else _MIN_LOCAL
        payload = bytearray(page[at : at + local])
        following = _number(page, at + local) if local < size else 0
        seen = set()
        while following:
            overflow = self._page(following)
            if following in seen or len(payload) >= size or not any(overflow):
                raise ValueError("the chain of overflow pages is broken")
            seen.add(following)
            payload += overflow[4 : 4 + size - len(payload)]
            following = _number(overflow, 0)
        if len(payload) != size:
            raise ValueError("the record is cut short")
        return bytes(payload)


def _start(number: int) -> int:
    return _HEADER_BYTES if number == 1 else 0


def _number(page: bytes, at: int, size: int = 4) -> int:
    return int.from_bytes(page[at : at + size])


def _cells(page: bytes, number: int) -> list[int]:
    """Where each begins."""
    start = _start(number)
    pointers = start + (12 if page[start] in (_INDEX_INTERIOR, _TABLE_INTERIOR) else 8)
    count = min(_number(page, start + 3, 2), (len(page) - pointers) // 2)
    cells: list[int] = []
    content = PAGE_BYTES
    for at in struct.unpack_from(f">{count}H", page, pointers):
        if pointers + 2 * len(cells) >= content:  # the count is wrong
            break
        cells.append(at)
        if at > pointers + 2 * count:
            content = min(content, at)
    return cells


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where the next thing begins."""
    value = 0
    for position in range(at, at + 8):
        value = value << 7 | data[position] & 0x7F
        if data[position] < 0x80:
            return value, position + 1
    return value << 8 | data[at + 8], at + 9


def _values(payload: bytes) -> list[Value]:
    header_end, at = _varint(payload, 0)
    body = header_end
    values: list[Value] = []
    while at < header_end and body <= len(payload):
        kind, at = _varint(payload, at)
        if kind in _CONSTANTS:
            size = 0
            values.append(_CONSTANTS[kind])
        elif kind in _INTEGER_BYTES:
            size = _INTEGER_BYTES[kind]
            values.append(int.from_bytes(payload[body : body + size], signed=True))
        elif kind == _REAL:
            size = 8
            values.append(struct.unpack_from(">d", payload, body)[0])
        elif kind >= _FIRST_BLOB:
            size = (kind - _FIRST_BLOB) // 2
            content = payload[body : body + size]
            values.append(content.decode() if kind % 2 else content)
        else:
            raise ValueError("a reserved type")
        body += size
    if at != header_end or body != len(payload):
        raise ValueError("the header does not describe the record")
    return values


def _committed_pages(log: Path) -> dict[int, bytes]:
    """The last version of each page, up to the last commit whose checksums hold."""
    committed: dict[int, bytes] = {}
    uncommitted = {}
    with log.open("rb") as stream:
        header = stream.read(_LOG_HEADER_BYTES)
        order = _LOG_BYTE_ORDER.get(_number(header, 0))
        if not order or len(header) < _LOG_HEADER_BYTES:
            return committed
        sums = _checksum(header[:24], order, (0, 0))
        frame_bytes = _FRAME_HEADER_BYTES + PAGE_BYTES
        while len(frame := stream.read(frame_bytes)) == frame_bytes:
            page = frame[_FRAME_HEADER_BYTES:]
            sums = _checksum(frame[:8] + page, order, sums)
            if frame[8:16] != header[16:24] or sums != struct.unpack_from(">II", frame, 16):
                break
            uncommitted[_number(frame, 0)] = page
            if _number(frame, 4):
                committed |= uncommitted
                uncommitted = {}
    return committed


def _checksum(data: bytes, order: str, sums: tuple[int, int]) -> tuple[int, int]:
    first, second = sums
    for even, odd in struct.iter_unpack(f"{order}II", data):
        first = (first + even + second) & 0xFFFFFFFF
        second = (second + odd + first) & 0xFFFFFFFF
    return first, second
