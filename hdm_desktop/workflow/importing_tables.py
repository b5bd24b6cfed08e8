"""Importing scores, reads and references. Each import is all or nothing, and changes nothing twice."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from hdm_desktop.decide.arrays import Floats, Ints
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.layout import IGNORE, ROLES, Layout, Preview
from hdm_desktop.domain.records import Model, ModelKind, Origin
from hdm_desktop.domain.words import count, fold, fold_label
from hdm_desktop.exchange import tables
from hdm_desktop.exchange.sheets import read_sheet
from hdm_desktop.exchange.tables import AS_IT_STANDS
from hdm_desktop.store import answers, cases, outputs, pairs, settings
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow import audit, naming, team, upkeep
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State

PREVIEW_ROWS = 8
_READERS = {
    "scores": tables.read_scores,
    "reads": tables.read_reads,
    "references": tables.read_references,
    "eligible": tables.read_pairs,
}


@dataclass
class Imported:
    noun: str
    added: int = 0
    known: int = 0
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        if self.known and not self.added:
            return f"Nothing new: {count(self.known, self.noun)} already here."
        return f"Imported {count(self.added, self.noun)}" + (
            f"; {self.known:,} already here." if self.known else "."
        )


def import_reads(project: Project, paths: Sequence[Path], layout: Layout = AS_IT_STANDS) -> Imported:
    parsed, result = [tables.read_reads(path, project.task, layout) for path in paths], Imported("read")
    with project.writing() as tx:
        for table in parsed:
            (keys, names), readers = _admit(project, tx, table, result), team.enrol(tx, table.readers)
            who = {name: fold(name) for name in readers}
            new: dict[bool, dict[str, answers.NewRead]] = {False: {}, True: {}}
            for row, (asked, present, content) in enumerate(_packed(project, table.ticks)):
                reader, aided, outcome = table.readers[row], table.aided[row], table.outcomes[row]
                other, note, sides = table.others[row], table.remarks[row], table.sides[row]
                id_ = _id(
                    "read",
                    names[row],
                    who[reader],
                    content,
                    aided,
                    outcome,
                    other,
                    note,
                    sorted(sides.items()),
                )
                packed = {str(project.label_key(label)): side for label, side in sides.items()} or None
                new[aided][id_] = answers.NewRead(
                    id_,
                    keys[row],
                    readers[reader].key,
                    asked,
                    present,
                    aided,
                    "imported",
                    outcome,
                    False,
                    other,
                    note,
                    sides=packed,
                )
            # Where a table holds both, the aided read is the revision.
            added = sum(answers.add_reads(tx, list(new[aided].values()), project.actor) for aided in new)
            result.added, result.known = result.added + added, result.known + len(keys) - added
        return _finish(project, tx, result)


def import_references(project: Project, paths: Sequence[Path], layout: Layout = AS_IT_STANDS) -> Imported:
    parsed, result = (
        [tables.read_references(path, project.task, layout) for path in paths],
        Imported("reference"),
    )
    with project.writing() as tx:
        for table in parsed:
            keys, names = _admit(project, tx, table, result)
            new = {
                key: answers.NewReference(
                    _id("reference", name, content), key, asked, present, Origin.IMPORTED
                )
                for key, name, (asked, present, content) in zip(
                    keys, names, _packed(project, table.ticks), strict=True
                )
            }
            added = audit.add_references(State(project, tx), list(new.values()))
            result.added, result.known = result.added + added, result.known + len(keys) - added
        return _finish(project, tx, result)


def import_scores(
    project: Project, paths: Sequence[Path], layout: Layout = AS_IT_STANDS, extend: bool = False
) -> Imported:
    """The tables together become the active model.

    They are more output of the active table's model instead, so that its calibration holds, where they
    repeat some of its scores exactly and contradict none, or where the user says so with `extend`.
    """
    parsed, result = (
        [tables.read_scores(path, project.task, layout) for path in paths],
        Imported("scored case"),
    )
    with project.writing() as tx:
        vectors: dict[int, Floats] = {}
        digest = hashlib.sha256(repr(project.label_keys).encode())
        for table in parsed:
            for row, key in enumerate(_admit(project, tx, table, result)[0]):
                if (vectors.setdefault(key, table.scores[row]) != table.scores[row]).any():
                    raise table.sheet.error(
                        row, "case", "another of these tables gives this case other scores"
                    )
        for key in sorted(vectors):
            digest.update(b"%d " % key + vectors[key].tobytes())
        model = settings.load(tx).get("scorer")
        from_table = model and outputs.load_model(tx, model).kind is ModelKind.TABLE
        comparable = model and from_table and outputs.model_columns(tx, model) == list(project.label_keys)
        shared, old = (
            outputs.load_scores(tx, model, list(vectors)) if model and comparable else ([], np.zeros(0))
        )
        agrees = comparable and all((vectors[key] == row).all() for key, row in zip(shared, old, strict=True))
        if extend and not agrees:
            raise HdmError(
                "These scores do not extend the active model: it is no such table, or they contradict it."
            )
        if not model or not (agrees and (shared or extend)):
            table_model = Model(ModelKind.TABLE, paths[0].name, digest.hexdigest()[:40], "as imported")
            model = outputs.ensure_model(tx, table_model, project.label_keys)
        result.added = len(vectors.keys() - outputs.scored_cases(tx, model))
        result.known = len(vectors) - result.added
        outputs.save_scores(tx, model, vectors)
        another = model != settings.load(tx).get("scorer")
        settings.save(tx, scorer=model)
        return _finish(project, tx, result, another)


def import_eligible(project: Project, paths: Sequence[Path], layout: Layout = AS_IT_STANDS) -> Imported:
    """The tables replace the project's list of who may be asked for which case. No table lifts the limit."""
    parsed, result = (
        [tables.read_pairs(path, project.task, layout) for path in paths],
        Imported("eligible pair"),
    )
    with project.writing() as tx:
        old, new = set(pairs.load(tx, "eligible")), set[tuple[int, int]]()
        for table in parsed:
            (keys, _), readers = _admit(project, tx, table, result), team.enrol(tx, table.readers)
            new.update(zip(keys, (readers[name].key for name in table.readers), strict=True))
        pairs.clear(tx, "eligible")
        pairs.add(tx, "eligible", new)
        settings.save(tx, eligibility=bool(paths))
        result.added, result.known = len(new - old), len(new & old)
        return _finish(project, tx, result, changed=True)


def preview(project: Project, what: str, path: Path, layout: Layout) -> Preview:
    """Read a table without importing it."""
    problem = ""
    try:
        _READERS[what](path, project.task, layout)
    except HdmError as error:
        problem = str(error)
    try:
        sheet = read_sheet(path, layout.columns)
    except HdmError:
        sheet = read_sheet(path)
    known = {fold_label(name): name for name in (*ROLES, *project.task.labels)}
    taken = {at: known.get(meaning, IGNORE) for meaning, at in sheet.columns.items()}
    taken_as = [
        layout.columns.get(heading, taken.get(at, IGNORE)) for at, heading in enumerate(sheet.headings)
    ]
    return Preview(
        sheet.headings,
        taken_as,
        [row[: len(taken_as)] for row in sheet.rows[:PREVIEW_ROWS]],
        len(sheet.rows),
        problem,
    )


def _admit(project: Project, tx: Tx, table: tables.Table, result: Imported) -> tuple[list[int], list[str]]:
    """Each row's case, made where new, and its folded name. A table's patient replaces an image header's."""
    names = naming.resolve(tx, table.cases)
    keys, folded = (
        cases.ensure(tx, names.values(), project.task.seed),
        {typed: fold(name) for typed, name in names.items()},
    )
    first: dict[str, str] = {}
    for typed, name in folded.items():
        if fold(first.setdefault(name, typed)) != fold(typed):
            raise table.sheet.error(
                table.cases.index(typed), "case", f'"{first[name]}" means the same case; write it one way'
            )
    cases.set_patients(
        tx,
        {keys[names[c]]: patient for c, patient in zip(table.cases, table.patients, strict=True) if patient},
    )
    result.notes += table.notes
    return [keys[names[typed]] for typed in table.cases], [folded[typed] for typed in table.cases]


def _packed(project: Project, ticks: Ints) -> list[tuple[str, str, str]]:
    """Each row's labels asked and present as stored, and a form of both that is the same in any project."""
    forms: dict[bytes, tuple[str, str, str]] = {}
    for row in ticks:
        if row.tobytes() not in forms:
            content = sorted(
                (fold(n), tick)
                for n, tick in zip(project.task.labels, row.tolist(), strict=True)
                if tick >= 0
            )
            forms[row.tobytes()] = project.pack(row >= 0), project.pack(row == 1), repr(content)
    return [forms[row.tobytes()] for row in ticks]


def _id(*content: object) -> str:
    return hashlib.blake2b("\0".join(map(str, content)).encode(), digest_size=16).hexdigest()


def _finish(project: Project, tx: Tx, result: Imported, changed: bool = False) -> Imported:
    if result.added:
        settings.record(tx, project.actor, "import", what=result.noun, added=result.added)
    if result.added or changed:
        upkeep.rebuild(project, tx)
    else:  # at most some cases' patients are new, and those bear only on the audit
        upkeep.draw(project, tx)
    return result


IMPORTS: dict[str, Callable[[Project, Sequence[Path], Layout], Imported]] = {
    "scores": import_scores,
    "reads": import_reads,
    "references": import_references,
    "eligible": import_eligible,
}
