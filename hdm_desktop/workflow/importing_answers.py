"""Imported reads and references beside those that are here: what is new, replaces, or conflicts."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from hdm_desktop.decide.arrays import Ints
from hdm_desktop.domain import ranks
from hdm_desktop.domain.records import Origin, Outcome
from hdm_desktop.domain.words import count, fold, listing
from hdm_desktop.exchange import tables
from hdm_desktop.store import answers, cases, changes, readers, settings
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow import audit, conflicts, team
from hdm_desktop.workflow.admitting import Admission, refuse_two_answers
from hdm_desktop.workflow.import_plan import Imported
from hdm_desktop.workflow.matching import Candidate
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State

Save = Callable[[], object]
"""Carries a plan out, once its cases have keys."""


class _Read(NamedTuple):
    asked: str
    present: str
    aided: bool
    outcome: Outcome
    other: str
    note: str
    sides: dict[str, str] | None


class _Reference(NamedTuple):
    asked: str
    present: str
    other: str | None


def plan_reads(
    project: Project, tx: Tx, parsed: Sequence[tables.Reads], admission: Admission, result: Imported
) -> Save:
    names = {name: fold(name) for table in parsed for name in dict.fromkeys(table.readers)}
    wanted: dict[tuple[Candidate, str], dict[bool, _Read]] = defaultdict(dict)
    for table, meant in zip(parsed, admission.cases, strict=True):
        rows = _reads(project, table)
        pairs = list(zip(meant, map(names.__getitem__, table.readers), strict=True))
        refuse_two_answers(table, list(zip(pairs, table.aided, strict=True)), rows)
        for pair, read in zip(pairs, rows, strict=True):
            wanted[pair][read.aided] = read
    known = {fold(reader.name): reader.key for reader in readers.everyone(tx)}
    lineages = answers.lineages(tx, admission.keys)
    referenced = {
        row.case for row in answers.load_references(tx, admission.keys) if row.origin not in ranks.RESTATED
    }
    new, disputed, overruled = {}, [], []
    for (case, reader), own in wanted.items():
        earlier = lineages.get((case.key or 0, known.get(reader, 0)))
        reads = [
            own[aided] for aided in sorted(own)
        ]  # where a table holds both, the aided read is the revision
        if earlier:
            signed = [row for row in earlier if row.origin == ranks.SIGNED]
            imported = [row for row in earlier if row.origin != ranks.SIGNED]
            contradicts = bool(signed) and _contradicts_signed(project, reads[-1], signed)
            repeated = _repeats(reads, imported)
            if contradicts and (repeated or case.key in referenced):
                overruled.append(case.name)
            elif contradicts:
                disputed.append(case)
            if repeated or (not imported and all(_was_signed(read, signed) for read in reads)):
                continue
            if not signed:
                result.replaced.append(case.name)
        new[case, reader] = reads
    _count(result, sum(map(len, new.values())), disputed, overruled, "a signed read")
    latest = {(case, known.get(reader, 0)): reads[-1] for (case, reader), reads in new.items()}
    _find_misplaced(tx, admission, result, "reads", latest)

    def save() -> None:
        keys = {names[name]: reader.key for name, reader in team.enrol(tx, names).items()}
        for aided in (False, True):
            rows = [
                answers.NewRead(
                    uuid.uuid4().hex, _key(case), keys[reader], origin=Origin.IMPORTED, **read._asdict()
                )
                for (case, reader), reads in new.items()
                for read in reads
                if read.aided == aided
            ]
            answers.add_reads(tx, rows, project.actor)
        cases.set_conflicts(tx, dict.fromkeys(map(_key, disputed), True))

    return save


def plan_references(
    project: Project, tx: Tx, parsed: Sequence[tables.References], admission: Admission, result: Imported
) -> Save:
    wanted: dict[Candidate, _Reference] = {}
    for table, meant in zip(parsed, admission.cases, strict=True):
        if "reader" in table.sheet.columns:
            result.notes.append(
                f"{table.sheet.name} names readers. A reference overrules every read of its case, so if these are "
                "readers' own answers, import them as reads."
            )
        others = table.others if "other finding" in table.sheet.columns else [None] * len(meant)
        rows = [
            _Reference(*packed, other)
            for packed, other in zip(_packed(project, table.ticks), others, strict=True)
        ]
        refuse_two_answers(table, meant, rows)
        wanted |= dict(zip(meant, rows, strict=True))
    lineages, settled = answers.reference_lineages(tx, admission.keys), changes.settled(tx, admission.keys)
    new, disputed, overruled = {}, [], []
    for case, reference in wanted.items():
        earlier = lineages.get(case.key or 0, [])
        higher = [
            row for row in ranks.current(earlier) if ranks.RANKS[row.origin] > ranks.RANKS[Origin.IMPORTED]
        ]
        contradicts = bool(higher) and conflicts.contradicts(project, reference, conflicts.highest(higher)[0])
        last = ranks.last_imported(earlier)
        if all(_restates(reference, row) for row in last) if last else not reference.asked:
            if contradicts:
                overruled.append(case.name)
            continue
        new[case] = reference
        if contradicts:
            disputed.append(case)
        elif not higher and (last or settled.get(case.key or 0, reference[1:])[0] != reference.present):
            result.replaced.append(case.name)
    _count(result, len(new), disputed, overruled, "an adjudicated or confirmed reference")
    _find_misplaced(tx, admission, result, "references", {(case, 0): row for case, row in new.items()})

    def save() -> None:
        rows = [
            answers.NewReference(uuid.uuid4().hex, _key(case), origin=Origin.IMPORTED, **reference._asdict())
            for case, reference in new.items()
        ]
        audit.add_references(State(project, tx), rows)
        cases.set_conflicts(tx, dict.fromkeys(map(_key, disputed), True))

    return save


def _reads(project: Project, table: tables.Reads) -> list[_Read]:
    def by_key(sides: dict[str, str]) -> dict[str, str] | None:
        return {str(project.label_key(label)): side for label, side in sides.items()} or None

    asked, present = zip(*_packed(project, table.ticks), strict=True)
    rest = table.aided, table.outcomes, table.others, table.remarks, map(by_key, table.sides)
    return list(map(_Read._make, zip(asked, present, *rest, strict=True)))


def _packed(project: Project, ticks: Ints) -> list[tuple[str, str]]:
    """Each row's labels asked and present, as they are stored."""
    forms: dict[bytes, tuple[str, str]] = {}
    for row in ticks:
        if row.tobytes() not in forms:
            forms[row.tobytes()] = project.pack(row >= 0), project.pack(row == 1)
    return [forms[row.tobytes()] for row in ticks]


def _latest(rows: Sequence[Any], aided: bool | None = None) -> Any:
    return max((row for row in rows if aided in (None, row.aided)), key=lambda row: row.rank, default=None)


def _repeats(reads: list[_Read], imported: Sequence[Any]) -> bool:
    """Whether these are what was last imported for their case and reader."""
    stored = [*(_latest(imported, read.aided) for read in reads[:-1]), _latest(imported)]
    return all(
        row and read == tuple(getattr(row, name) for name in _Read._fields)
        for read, row in zip(reads, stored, strict=True)
    )


def _contradicts_signed(project: Project, read: _Read, signed: Sequence[Any]) -> bool:
    """An export holds the unaided read beside its revision, and either may come back."""
    rows = filter(None, (_latest(signed), _latest(signed, read.aided)))
    return all(conflicts.contradicts(project, read, row) for row in rows)


def _was_signed(read: _Read, signed: Sequence[Any]) -> bool:
    """Whether the row only repeats a signed read, as an export with or without its note does."""
    row = _latest(signed, read.aided)
    same = row and (read.asked, read.present, read.outcome) == (row.asked, row.present, row.outcome)
    return bool(same) and read.note in ("", row.note) and read.other in ("", row.other)


def _restates(reference: _Reference, row: answers.ReferenceRow) -> bool:
    same_other = reference.other is None or reference.other == (row.other or "")
    return same_other and (reference.asked, reference.present) == (row.asked, row.present)


def _find_misplaced(
    tx: Tx, admission: Admission, result: Imported, kind: str, new: Mapping[tuple[Candidate, int], Any]
) -> None:
    """Before format 0003 a row could land on a namesake of its image, which then still holds that answer.

    `new` holds the answers to add, by case and reader; a reference has reader 0.
    """
    if not (old := settings.load(tx).get("matched_by_name", {}).get(kind)):
        return
    namesakes = admission.namesakes()
    keys = sorted({other.key or 0 for others in namesakes.values() for other in others})
    lineages: Mapping[tuple[int, int], Sequence[Any]] = (
        answers.lineages(tx, keys)
        if kind == "reads"
        else {(key, 0): rows for key, rows in answers.reference_lineages(tx, keys).items()}
    )
    suspects = [
        other.name
        for (case, reader), answer in new.items()
        for other in namesakes.get(case, ())
        for row in ranks.current(lineages.get((other.key or 0, reader), ()))
        if row.origin == Origin.IMPORTED and row.key <= old and (row.asked, row.present) == answer[:2]
    ]
    result.notes += [
        f"{name} has the same file name and the same answer, from an older version that may have misplaced it. "
        f'If so, import a row for it with the label "{tables.NOT_ASKED}".'
        for name in dict.fromkeys(suspects)
    ]


def _count(
    result: Imported, added: int, disputed: list[Candidate], overruled: list[str], higher: str
) -> None:
    result.added, result.known = added, result.with_image + result.without_image - added
    result.conflicts = [case.name for case in disputed]
    if overruled:
        result.notes.append(
            f"In {count(len(overruled), 'row')} ({listing(overruled)}) the table conflicts with {higher}, "
            "which stays."
        )


def _key(case: Candidate) -> int:
    assert case.key, "the admission is saved first"
    return case.key
