"""Copying rows from one store to another, where keys differ and UUIDs do not."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import sqlalchemy as sa

from hdm_desktop.domain import paths, patients
from hdm_desktop.domain.words import fold
from hdm_desktop.store import cases, schema, sources, sql
from hdm_desktop.store.database import Tx

Row = dict[str, Any]
Change = Callable[[Row], Row]


def rows(tx: Tx, table: sa.Table, *where: sa.ColumnElement[bool]) -> list[Row]:
    return [
        row._asdict() for row in tx.execute(sa.select(table).where(*where).order_by(*table.primary_key)).all()
    ]


@dataclass
class Transfer:
    """From `source` into `target`. `keys` maps the source's keys to the target's, table by table."""

    source: Tx
    target: Tx
    keys: dict[str, dict[int, int]] = field(default_factory=dict)
    hashes: dict[str, str] = field(default_factory=dict)  # of images that differ between the two

    def labels(self) -> list[str]:
        """Returns the names of those that were new."""
        theirs = rows(self.source, schema.labels)
        new = self._match("label", schema.labels, [row for row in theirs if row["same_as"] is None])
        keys = self.keys["label"]
        keys |= {row["key"]: keys[row["same_as"]] for row in theirs if row["same_as"]}
        return [row["name"] for row in new]

    def readers(self, only: sql.Keys = None) -> None:
        self._match(
            "reader", schema.readers, rows(self.source, schema.readers, sql.among(schema.readers.c.key, only))
        )

    def cases(self, only: sql.Keys, change: Change) -> int:
        """Match on UUID, then on an image, then on the name. Returns how many were new.

        A name counts only if one of the two has no image, and neither their patients nor their paths differ.
        """
        images, theirs = schema.images, rows(self.source, schema.cases, sql.among(schema.cases.c.key, only))
        holder = cases.by_image(self.target)
        shown = self.source.execute(
            sa.select(images.c.case, images.c.sha256).where(sql.among(images.c.case, only))
        ).all()
        by_image = {case: holder[digest] for case, digest in shown if digest in holder}
        pictured, ours_pictured = {case for case, _ in shown}, set(holder.values())

        our_patients = dict(self.target.execute(sa.select(schema.cases.c.key, schema.cases.c.patient)).all())
        their_paths, our_paths = _paths(self.source), _paths(self.target)

        def same(row: Row, namesake: int | None) -> int | None:
            if row["key"] in by_image or namesake is None:
                return by_image.get(row["key"])
            if (row["key"] in pictured and namesake in ours_pictured) or patients.differ(
                row["patient"], our_patients[namesake]
            ):
                return None
            awaited, known = their_paths[row["key"]], our_paths[namesake]
            if row["key"] in pictured:
                awaited, known = known, awaited
            fits = not known or all(any(paths.fit(a, k) for k in known) for a in awaited)
            return namesake if fits else None

        return len(
            self._match("case", schema.cases, [change(row | {"pinned": None}) for row in theirs], same)
        )

    def images(self, change: Callable[[Row], Row | None]) -> None:
        """Those that the target lacks. `change` says where each is to lie, or leaves it out."""
        known = set(self.target.scalars(sa.select(schema.images.c.sha256)))
        pictured = set(self.target.scalars(sa.select(schema.images.c.case)))
        for row in self._rows(schema.images):
            if self.hashes.get(row["sha256"], row["sha256"]) not in known and (placed := change(row)):
                sql.put(
                    self.target,
                    schema.images,
                    [_keyless(placed) | {"scored": row["scored"] and row["case"] not in pictured}],
                    replace=False,
                )

    def answers(self, table: sa.Table, change: Change = dict, *where: sa.ColumnElement[bool]) -> int:
        """Reads or references whose ids are new. Returns how many."""
        theirs = self._rows(table, *where)
        owner = dict(self.target.execute(sa.select(table.c.id, table.c.case)).all())
        # Before format 0003 an imported answer's id derived from its case's name, which two cases may have shared.
        renamed = {
            r["id"]: uuid.uuid5(uuid.UUID(r["id"]), "another case").hex
            for r in theirs
            if owner.get(r["id"], r["case"]) != r["case"]
        }
        for row in theirs:
            row["id"] = renamed.get(row["id"], row["id"])
            row["supersedes"] = " ".join(renamed.get(id_, id_) for id_ in row["supersedes"].split())
        new = [_keyless(change(self._relabelled(row))) for row in theirs if row["id"] not in owner]
        sql.add(self.target, table, new)
        key = dict(self.target.execute(sa.select(table.c.id, table.c.key)).all())
        self.keys["read" if table is schema.reads else "reference"] = {
            row["key"]: key[row["id"]] for row in theirs
        }
        return len(new)

    def plain(self, table: sa.Table, *where: sa.ColumnElement[bool]) -> None:
        """Rows that only point at others. One that is there already stays as it is."""
        sql.put(self.target, table, [_keyless(row) for row in self._rows(table, *where)], replace=False)

    def _rows(self, table: sa.Table, *where: sa.ColumnElement[bool]) -> list[Row]:
        """With the target's keys in their links. Those that point at something not copied are left out."""
        links = [name for name in self.keys if name in table.c]
        found = rows(
            self.source, table, *where, *(sql.among(table.c[name], list(self.keys[name])) for name in links)
        )
        return [row | {name: self.keys[name][row[name]] for name in links} for row in found]

    def _relabelled(self, row: Row) -> Row:
        label = self.keys["label"]
        row = row | {
            name: sql.pack(label[key] for key in sql.unpack(row[name])) for name in ("asked", "present")
        }
        if row.get("sides"):
            row["sides"] = {str(label[int(key)]): side for key, side in row["sides"].items()}
        if row.get("boxes"):
            row["boxes"] = [
                b | {"label": label[b["label"]], "image": self.hashes.get(b["image"], b["image"])}
                for b in row["boxes"]
            ]
        return row

    def _match(
        self,
        link: str,
        table: sa.Table,
        theirs: Sequence[Row],
        same: Callable[[Row, int | None], int | None] = lambda _, key: key,
    ) -> list[Row]:
        ours = self.target.execute(sa.select(table.c.key, table.c.id, table.c.folded)).all()
        by_id, by_name = {row.id: row.key for row in ours}, {row.folded: row.key for row in ours}
        matched = {
            row["key"]: by_id.get(row["id"]) or same(row, by_name.get(row["folded"])) for row in theirs
        }
        new, taken = [], set(by_name)
        for row in theirs:
            if not matched[row["key"]]:
                name = next(
                    name
                    for name in _numbered(row["name"])
                    if row["folded"] + fold(name[len(row["name"]) :]) not in taken
                )
                new.append(row | {"name": name, "folded": row["folded"] + name[len(row["name"]) :]})
                taken.add(new[-1]["folded"])
        sql.add(self.target, table, [_keyless(row) for row in new])
        by_id = dict(self.target.execute(sa.select(table.c.id, table.c.key)).all())
        self.keys[link] = {row["key"]: matched[row["key"]] or by_id[row["id"]] for row in theirs}
        return new


def _paths(tx: Tx) -> dict[int, list[paths.FilePath]]:
    found = defaultdict(list)
    for row in sources.load(tx):
        if not row.path.startswith(paths.BY_CONTENT):
            found[row.case].append(paths.parse(row.path))
    return found


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}~{number}" for number in count(2))


def _keyless(row: Mapping[str, Any]) -> Row:
    return {name: value for name, value in row.items() if name != "key"}
