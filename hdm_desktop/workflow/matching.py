"""Which case a row of a table means, and which waiting case an image belongs to. Neither is ever guessed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from hdm_desktop.domain import paths, patients
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.layout import Layout, Match
from hdm_desktop.domain.names import case_name, chexpert_patient, parts, split_name, without_zeros
from hdm_desktop.domain.paths import FilePath, Fit
from hdm_desktop.domain.records import ImageFile
from hdm_desktop.domain.words import fold, listing
from hdm_desktop.store import cases, sources
from hdm_desktop.store.database import Tx

_NUMBERED = re.compile(r"~\d+$")


class Row(NamedTuple):
    """A case as it was typed, and what else the table gives."""

    typed: str
    patient: str = ""
    sha256: str = ""


class Unclear(HdmError):
    """A row that fits several cases, or whose patient contradicts the one that it fits."""

    def __init__(self, row: Row, problem: str) -> None:
        super().__init__(problem)
        self.row = row


@dataclass(eq=False, slots=True)
class Candidate:
    """A case, with no `key` while it is new. `paths` are its images' or, with none, those that tables gave."""

    key: int | None
    name: str
    patient: str
    has_image: bool
    paths: list[str]
    sha256: str = ""  # of the image that it awaits, if a table gave that

    @property
    def known_as(self) -> list[str]:
        return self.paths or [_NUMBERED.sub("", self.name)]


@dataclass
class Matches:
    """`contradicted` holds, for a row that made a new case, the namesake whose path is another."""

    cases: dict[Row, Candidate] = field(default_factory=dict)
    contradicted: dict[str, str] = field(default_factory=dict)
    by_name: bool = False  # the rows were taken for this project's case names, unasked


class Index:
    """Cases by name, and by the stems of their files."""

    def __init__(self, candidates: Iterable[Candidate] = ()) -> None:
        self.by_name: dict[str, Candidate] = {}
        self.by_hash: dict[str, Candidate] = {}
        self._by_number: dict[str, list[tuple[str, str, Candidate]]] = defaultdict(list)
        for candidate in candidates:
            self.add(candidate)

    @classmethod
    def of(cls, tx: Tx) -> "Index":
        found = {c.key: Candidate(c.key, c.name, c.patient, c.has_image, []) for c in cases.load(tx)}
        for row in sources.load(tx):
            if row.path.startswith(paths.BY_CONTENT):
                found[row.case].sha256 = row.path.removeprefix(paths.BY_CONTENT)
            elif row.awaited != found[row.case].has_image:
                found[row.case].paths.append(row.path)
        index = cls(found.values())
        index.by_hash |= {digest: found[key] for digest, key in cases.by_image(tx).items()}
        return index

    def add(self, candidate: Candidate) -> None:
        self.by_name[fold(candidate.name)] = candidate
        if candidate.sha256:
            self.by_hash[candidate.sha256] = candidate
        for path in candidate.known_as:
            stem = fold(split_name(path)[0])
            self._by_number[without_zeros(stem)].append((stem, path, candidate))

    def namesakes(self, stem: str, any_zeros: bool = True) -> dict[Candidate, list[str]]:
        """The cases with a file of this stem or, failing those, of the same number with other leading zeros."""
        entries = self._by_number.get(without_zeros(stem), [])
        exact = [entry for entry in entries if entry[0] == stem]
        found = defaultdict(list)
        for _, path, candidate in exact if exact or not any_zeros else entries:
            found[candidate].append(path)
        return found


def match(index: Index, rows: Iterable[Row], layout: Layout) -> Matches:
    """A row means the one case that fits all it gives. If none does it means a new case, with no image."""
    distinct = list(dict.fromkeys(rows))
    matcher = _Matcher(distinct, index, layout)
    result = Matches(by_name=matcher.by_name and not all(row.sha256 for row in distinct))
    fits = {row: matcher.best(index, row) for row in distinct}
    # Where several paths fit one case, those that cannot be confirmed mean other images.
    claims = Counter(
        case for case, _ in {(found[0], fold(row.typed)) for row, found in fits.items() if found}
    )
    new = Index()
    for row, found in fits.items():
        if found and (found[1] >= Fit.EXACTLY or claims[found[0]] == 1):
            result.cases[row] = found[0]
    unmatched = [row for row in distinct if row not in result.cases]
    for row in sorted(unmatched, key=lambda row: (-len(parts(row.typed)), not split_name(row.typed)[1])):
        if found := matcher.best(new, row):
            result.cases[row] = found[0]
        else:
            result.cases[row] = matcher.new_case(row, new)
            if namesake := matcher.namesake_with_image(row):
                result.contradicted[row.typed] = namesake
        if not result.cases[row].patient:
            result.cases[row].patient = row.patient
    return result


def find(tx: Tx, typed: str) -> int:
    """The case of this name, or else of this file."""
    if key := cases.find(tx, typed):
        return key
    if key := match(Index.of(tx), [Row(typed)], Layout()).cases[Row(typed)].key:
        return key
    raise HdmError(f'This project has no case "{typed}".')


def awaiting(index: Index, source: str, file: ImageFile, layout: Layout) -> dict[Candidate, Fit]:
    """The cases with no image that tables named after this file, and how well each fits."""
    if candidate := index.by_hash.get(file.sha256):
        return {} if candidate.has_image else {candidate: Fit.BY_CONTENT}
    image, found = paths.parse(source), {}
    for candidate in index.namesakes(image.stem):
        if not candidate.has_image:
            fits = (paths.fit(paths.parse(path), image) for path in candidate.known_as)
            found[candidate] = Fit.EXACTLY if layout.match is Match.STEM else min(fits)
            another_patient = patients.differ(candidate.patient, file.patient) and not layout.replace_patients
            if another_patient or (candidate.sha256 and layout.match is not Match.STEM):
                found[candidate] = Fit.NO
    return found


def free_names(stem: str, first: int = 1) -> Iterator[str]:
    return (stem if number == 1 else f"{stem}~{number}" for number in count(first))


class _Matcher:
    """Holds what a table shows of itself as a whole."""

    def __init__(self, rows: list[Row], index: Index, layout: Layout) -> None:
        self._index, self._layout = index, layout
        typed = {fold(row.typed) for row in rows}
        self._stems = Counter(split_name(name)[0] for name in typed)
        self._numbers = Counter(map(without_zeros, self._stems))
        self._patients = Counter(chexpert_patient(name) for name in typed if "study" in name)
        # A name that only this program gives shows that the table came from it.
        self.by_name = any(name in index.by_name and _NUMBERED.search(name) for name in typed if "~" in name)

    def best(self, index: Index, row: Row) -> tuple[Candidate, Fit] | None:
        typed = row.typed
        if row.sha256 and (candidate := index.by_hash.get(row.sha256)):
            return candidate, Fit.BY_CONTENT
        fits = self._fits(index, typed)
        if row.sha256:  # its image is not here, so only a case that awaits any image may be it
            fits = {case: fit for case, fit in fits.items() if not (case.has_image or case.sha256)}
        elif self._layout.match is Match.STEM and any(case.has_image for case in fits):
            fits = {case: fit for case, fit in fits.items() if case.has_image}
        if row.patient and fits:
            fits = self._of_patient(row, fits)
        if not fits:
            return None
        level = max(fits.values())
        fitting = [candidate for candidate, fit in fits.items() if fit == level]
        if len(fitting) > 1:
            options = [f"{case.name} ({paths.parse(case.known_as[0])})" for case in fitting]
            raise Unclear(
                row,
                f'"{typed}" could be {listing(options, "or")}. Give its folders, its ending or its patient, '
                "or say that the table holds case names (--match name)",
            )
        return fitting[0], level

    def new_case(self, row: Row, new: Index) -> Candidate:
        typed = row.typed
        stem = split_name(typed)[0]
        names = [typed if self._layout.match is Match.NAME else case_name(typed)]
        if names[0] == stem != typed and len(parts(typed)) > 1 and not chexpert_patient(typed):
            names = [*names[: self._stems[fold(stem)] == 1], "/".join([*parts(typed)[:-1], stem])]

        def is_free(name: str) -> bool:
            return fold(name) not in self._index.by_name and fold(name) not in new.by_name

        name = next(filter(is_free, names), None) or next(filter(is_free, free_names(names[-1])))
        new.add(
            made := Candidate(None, name, row.patient, False, [] if name == typed else [typed], row.sha256)
        )
        return made

    def namesake_with_image(self, row: Row) -> str:
        found = self._index.namesakes(fold(split_name(row.typed)[0]), any_zeros=False)
        return next((str(paths.parse(known[0])) for case, known in found.items() if case.has_image), "")

    def _fits(self, index: Index, typed: str) -> dict[Candidate, Fit]:
        named = index.by_name.get(fold(typed))
        if self._layout.match is Match.NAME or (named and (self.by_name or len(parts(typed)) > 1)):
            return {named: Fit.EXACTLY} if named else {}
        stem = fold(split_name(typed)[0])
        any_zeros = not named and self._numbers[without_zeros(stem)] == 1
        fits = {named: Fit.EXACTLY} if named else {}
        for candidate, known in index.namesakes(stem, any_zeros).items():
            if candidate is not named and (fit := self._fit(paths.parse(typed), candidate, known)):
                fits[candidate] = fit
        patient = chexpert_patient(typed)
        if not fits and patient in index.by_name and self._patients[patient] == 1:
            # CheXpert's test set names a case by its patient alone.
            return {index.by_name[patient]: Fit.EXACTLY} if re.search("study1_.*frontal", stem) else {}
        return fits

    def _fit(self, row: FilePath, candidate: Candidate, known: list[str]) -> Fit:
        if self._layout.match is Match.STEM:
            return Fit.EXACTLY
        if row.folders and not (row.ending or candidate.paths):  # such as 2024/17, which is no path to 17
            return Fit.NO
        fits = [paths.fit(row, paths.parse(path)) for path in known]
        return max(fits) if candidate.has_image else min(fits)

    def _of_patient(self, row: Row, fits: dict[Candidate, Fit]) -> dict[Candidate, Fit]:
        typed, patient = row.typed, row.patient
        if same := {case: fit for case, fit in fits.items() if patients.same_id(case.patient, patient)}:
            return same
        replacing = self._layout.replace_patients
        possible = {
            case: fit
            for case, fit in fits.items()
            if not patients.differ(case.patient, patient) or (replacing and case.key)
        }
        if possible:
            return possible
        if not next(iter(fits)).key:
            raise Unclear(
                row,
                f'another row gives "{typed}" another patient. If they are two images, import those first',
            )
        raise Unclear(
            row,
            f'the "{typed}" that is here belongs to another patient. If the table means another image, import that '
            "first. If its ids are to replace those here, say so with --replace-patients",
        )
