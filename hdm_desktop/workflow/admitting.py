"""The cases that the rows of some tables mean: finding them, and then adding those that are new."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from hdm_desktop.domain import paths, patients
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.layout import HASH, Layout, Match
from hdm_desktop.domain.words import count, fold
from hdm_desktop.exchange import tables
from hdm_desktop.store import cases, sources
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow import matching
from hdm_desktop.workflow.import_plan import Imported
from hdm_desktop.workflow.matching import Candidate
from hdm_desktop.workflow.project import Project

MIN_MISFILED = 10  # so many namesakes at other paths, and no match, are a mistake rather than other images


@dataclass
class Admission:
    """`cases` holds the case of each row of each table."""

    cases: list[list[Candidate]]
    matches: matching.Matches
    replace_patients: bool
    index: matching.Index

    def namesakes(self) -> dict[Candidate, list[Candidate]]:
        """For each case with an image, those that no row means and whose image has the same file name."""
        meant = set(self.matches.cases.values())
        return {
            case: [other for other in self.index.namesakes(paths.parse(row.typed).stem) if other not in meant]
            for row, case in self.matches.cases.items()
            if case.has_image
        }

    @property
    def keys(self) -> list[int]:
        """Of the cases that are here already."""
        return sorted({case.key for case in self.matches.cases.values() if case.key})

    def save(self, project: Project, tx: Tx) -> None:
        """Afterwards every case has its key."""
        found = self.matches.cases
        new = [case for case in dict.fromkeys(found.values()) if case.key is None]
        keys = cases.ensure(tx, [case.name for case in new], project.task.seed) if new else {}
        owners = {keys[case.name]: case.patient for case in new if case.patient}
        for case in new:
            case.key = keys[case.name]
        awaited = []
        for (typed, patient, digest), case in found.items():
            assert case.key
            open_to_it = self.replace_patients or patients.is_placeholder(case.patient)
            if patient != case.patient and open_to_it and not patients.is_placeholder(patient):
                owners[case.key] = patient
            if not case.has_image and fold(typed) != fold(case.name):
                awaited.append(sources.SourceRow(case.key, typed, awaited=True))
            if digest and not case.has_image:
                awaited.append(sources.SourceRow(case.key, paths.BY_CONTENT + digest, awaited=True))
        cases.set_patients(tx, owners)
        sources.add(tx, awaited)


def admit(tx: Tx, parsed: Sequence[tables.Table], layout: Layout, result: Imported) -> Admission:
    """It changes nothing, and counts in `result` what matches."""
    rows = [_rows(table, layout) for table in parsed]
    index = matching.Index.of(tx)
    try:
        matches = matching.match(index, (row for own in rows for row in own), layout)
    except matching.Unclear as unclear:
        table, own = next((table, own) for table, own in zip(parsed, rows, strict=True) if unclear.row in own)
        raise table.sheet.error(own.index(unclear.row), "case", str(unclear)) from None
    meant = [[matches.cases[row] for row in own] for own in rows]
    for table, own in zip(parsed, rows, strict=True):
        _refuse_two_names(table, own, matches)
        result.notes += table.notes
    result.with_image = sum(case.has_image for own in meant for case in own)
    result.without_image = sum(map(len, meant)) - result.with_image
    result.new_cases = len({case for case in matches.cases.values() if case.key is None})
    if matches.by_name and layout.match is not Match.NAME:
        result.notes.append(
            "The table has names like 7~2, so all its rows are taken for this project's case names."
        )
    _report_contradictions(matches.contradicted, layout, result)
    return Admission(meant, matches, layout.replace_patients, index)


def _rows(table: tables.Table, layout: Layout) -> list[matching.Row]:
    loose = layout.match in (Match.STEM, Match.NAME)
    hashes = ["" if loose else cell.lower() for cell in table.sheet.column(HASH)]
    return list(map(matching.Row, table.cases, table.patients, hashes))


def refuse_two_answers(table: tables.Table, subjects: Sequence[Hashable], values: Sequence[object]) -> None:
    """A repeated row is harmless, but two that disagree leave no way to tell which is meant."""
    first: dict[Hashable, int] = {}
    for row, subject in enumerate(subjects):
        if values[other := first.setdefault(subject, row)] != values[row]:
            problem = f"line {table.sheet.lines[other]} means the same case, and gives it another answer"
            raise table.sheet.error(row, "case", problem)


def _refuse_two_names(table: tables.Table, rows: list[matching.Row], matches: matching.Matches) -> None:
    """Only images can show that two names are one case, as a study's views are."""
    names: dict[Candidate, str] = {}
    owners: dict[Candidate, str] = {}
    for row in dict.fromkeys(rows):
        (typed, patient, _), case = row, matches.cases[row]
        first = names.setdefault(case, typed)
        if first != typed and fold(first) != fold(typed) and not case.has_image:
            raise table.sheet.error(
                rows.index(row), "case", f'"{first}" means the same case; write it one way'
            )
        if patient and not patients.same_id(owners.setdefault(case, patient), patient):
            raise table.sheet.error(rows.index(row), "case", "another row gives this case another patient")


def _report_contradictions(contradicted: dict[str, str], layout: Layout, result: Imported) -> None:
    if not contradicted:
        return
    typed, here = next(iter(contradicted.items()))
    problem = (
        f"In {count(len(contradicted), 'row')}, the folder, ending or hash is not that of the image of the same name: "
        f"the table has {typed}, and the project {here}."
    )
    remedy = "If they are the same images, use --match stem."
    if len(contradicted) >= MIN_MISFILED and not result.with_image and layout.match is None:
        raise HdmError(f"No row matches an image. {problem} {remedy} If they are others, use --match path.")
    result.notes.append(f"{problem} Such a row is a case of its own, which waits for its image. {remedy}")
