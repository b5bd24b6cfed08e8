"""Importing images. A file is known by its content or UID, and remembers its path for tables to match."""

import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from hdm_desktop.domain import paths as file_paths
from hdm_desktop.domain import patients
from hdm_desktop.domain.errors import HdmError, ImageError
from hdm_desktop.domain.layout import Layout
from hdm_desktop.domain.names import chexpert_patient, split_name
from hdm_desktop.domain.paths import Fit
from hdm_desktop.domain.progress import Progress, quietly
from hdm_desktop.domain.records import ImageFile
from hdm_desktop.domain.words import count, fold, listing
from hdm_desktop.exchange.tables import AS_IT_STANDS
from hdm_desktop.imaging import archives, files, folders
from hdm_desktop.store import cases, outputs, settings, sources
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow import backing_up, copies, matching, upkeep
from hdm_desktop.workflow.import_plan import Announce, Imported, unannounced
from hdm_desktop.workflow.matching import Candidate
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.threads import in_threads

T = TypeVar("T")


@dataclass
class ImportedImages(Imported):
    cases: list[int] = field(default_factory=list)
    awaited: int = 0  # cases that tables had named

    @property
    def plan(self) -> str:
        return (
            f"{count(self.added + self.known, 'image')}: {self.known:,} here already.\n"
            f"New cases: {self.new_cases:,}.\nCases from tables that get their image: {self.awaited:,}."
        )


class _Found(NamedTuple):
    """`passing` files may be gone tomorrow, and are copied in."""

    file: ImageFile
    source: str
    passing: bool


def import_images(
    project: Project,
    paths: Sequence[Path],
    copy: bool = False,
    progress: Progress = quietly,
    layout: Layout = AS_IT_STANDS,
    announce: Announce = unannounced,
    preview: bool = False,
) -> ImportedImages:
    """Files that are not images are listed in the notes, and the import goes on."""
    project.need_lead()
    project.need_home()
    result = ImportedImages("image")
    with tempfile.TemporaryDirectory(prefix=".unpacking-", dir=project.folder) as scratch:
        found = _find(paths, Path(scratch), copy, progress, result.notes)
        if not found:
            raise HdmError(" ".join(["No DICOM, PNG, JPEG or TIFF image was found.", *result.notes[:3]]))
        if preview:
            with project.reading() as tx:
                _Library(project, tx, found, layout, result)
            return result
        backing_up.before(project, "import")
        found = _copy_in(project, found, progress)
    with project.writing() as tx:
        library = _Library(project, tx, found, layout, result)
        announce(result)
        library.save()
        if result.added:
            settings.record(tx, project.actor, "import", what=result.noun, added=result.added)
            upkeep.draw(project, tx)
    return result


def _find(
    paths: Sequence[Path], scratch: Path, copy: bool, progress: Progress, notes: list[str]
) -> list[_Found]:
    listed: dict[Path, tuple[str, bool]] = {}
    for number, (path, root) in enumerate(folders.walk(paths)):
        if archives.is_archive(path):
            progress("Unpacking", 0, 0)
            (into := scratch / str(number)).mkdir()
            try:
                members = archives.unpack(path, into)
            except ImageError as error:
                notes.append(f"Skipped {path}: {error}.")
                continue
            # An archive is a folder of its own name, whose members' own folders are what was imported.
            folder = path.with_suffix("")
            for unpacked, member in members.items():
                top = folder.joinpath(*member.parts[:-1][:1])
                listed[unpacked] = file_paths.source(folder / member, top), True
        elif not path.is_relative_to(scratch):
            listed[path] = file_paths.source(path, root), copy or folders.is_removable(path)
    found = []
    described = in_threads(_describe, list(listed), "Importing images", progress)
    for (source, passing), file in zip(listed.values(), described, strict=True):
        if isinstance(file, str):
            notes.append(f"Skipped {Path(source)}: {file}.")
        else:
            found.append(
                _Found(replace(file, patient=file.patient or chexpert_patient(source)), source, passing)
            )
    return sorted(found, key=lambda each: _precedence(each.file))


def _describe(path: Path) -> ImageFile | str:
    """The file, or why it is no image."""
    try:
        return files.describe(path)
    except ImageError as error:
        return str(error)


def _copy_in(project: Project, found: list[_Found], progress: Progress) -> list[_Found]:
    passing = {each.file.sha256: Path(each.file.path) for each in found if each.passing}
    in_threads(
        lambda digest: copies.copy_in(project, passing[digest], digest), list(passing), "Copying", progress
    )
    return [
        each._replace(file=replace(each.file, path=str(copies.place(project, each.file.sha256))))
        if each.passing
        else each
        for each in found
    ]


def _precedence(file: ImageFile) -> int:
    """Which of a study's images is scored, and names the case."""
    return 0 if file.frontal else 2 if file.lateral else 1


@dataclass(eq=False)
class _Group:
    """The images of one case. A new group has no `case` until all the files have been seen."""

    case: Candidate | None
    identities: list[str | None] = field(default_factory=list)
    found: list[_Found] = field(default_factory=list)


class _Library:
    """The project's images, and which case each further one belongs to."""

    def __init__(
        self, project: Project, tx: Tx, found: list[_Found], layout: Layout, result: ImportedImages
    ) -> None:
        self._project, self._tx, self._result = project, tx, result
        self._index = matching.Index.of(tx)
        self._stored = {row.file.sha256: row for row in cases.load_images(tx)}
        self._by_hash: dict[str, _Group] = {}
        self._by_uid: dict[str, list[ImageFile]] = defaultdict(list)
        self._by_study: dict[tuple[str, str], list[_Group]] = defaultdict(list)
        self._moved: dict[int, str] = {}
        self._new: list[tuple[_Group, ImageFile]] = []
        groups = {case.key: _Group(case) for case in self._index.by_name.values() if case.has_image}
        for row in self._stored.values():
            self._register(groups[row.case], row.file)
        self._touched = list(dict.fromkeys(map(self._add, found)))
        self._name([group for group in self._touched if group.case is None], layout)
        self._note_twins()
        result.added, result.known = len(self._new), len(found) - len(self._new)

    def save(self) -> None:
        tx, meant = self._tx, {group: group.case for group in self._touched if group.case}
        keys = cases.ensure(tx, [case.name for case in meant.values()], self._project.task.seed)
        key = {group: keys[case.name] for group, case in meant.items()}
        cases.relink(tx, self._moved)
        sources.add(tx, (sources.SourceRow(key[g], each.source, False) for g in meant for each in g.found))
        self._result.cases = list(key.values())
        if not self._new:
            return
        owners = {
            key[group]: file.patient
            for group, file in self._new
            # A header's run of zeros is a placeholder too, though a table may well count from 0.
            if patients.is_placeholder(meant[group].patient) and file.patient.strip("0")
        }
        with upkeep.changing(self._project, tx, sorted({key[group] for group, _ in self._new})):
            cases.add_images(tx, [(key[group], file) for group, file in self._new])
            cases.set_patients(tx, owners)
            self._choose_scored([key[group] for group, _ in self._new])

    def _add(self, found: _Found) -> _Group:
        file, stored = found.file, self._stored.get(found.file.sha256)
        if stored and stored.file.path != file.path and _is_gone(stored.file):
            self._moved[stored.key] = file.path
        namesakes = [] if file.sha256 in self._by_hash else self._by_uid[file.uid]
        twin = next((other for other in namesakes if _same_pixels(file, other)), file)
        if (group := self._by_hash.get(twin.sha256)) is None:
            # A UID that is reused for other pixels cannot be trusted to name the study either.
            studies = [] if namesakes else self._by_study[file.study, file.patient]
            same_patient = (study for study in studies if patients.agree([*study.identities, file.identity]))
            group = next(same_patient, _Group(None))
            self._register(group, file)
            self._new.append((group, file))
        group.found.append(found)
        return group

    def _register(self, group: _Group, file: ImageFile) -> None:
        self._by_hash[file.sha256] = group
        group.identities.append(file.identity)
        if file.uid:
            self._by_uid[file.uid].append(file)
        if file.study:
            self._by_study[file.study, file.patient].append(group)

    def _name(self, groups: list[_Group], layout: Layout) -> None:
        """A group takes the case that a table named after its file, if each fits the other best."""
        suitors: dict[Candidate, dict[_Group, Fit]] = defaultdict(dict)
        wanted: dict[_Group, list[Candidate]] = {}
        for group in groups:
            for each in group.found:
                fits = matching.awaiting(self._index, each.source, each.file, layout)
                for case, fit in fits.items():
                    suitors[case][group] = max(fit, suitors[case].get(group, Fit.NO))
                wanted[group] = wanted.get(group) or _best(fits)
        taken, next_number = set(self._index.by_name), dict[str, int]()
        for group in groups:
            if len(wanted[group]) == 1 and _best(suitors[wanted[group][0]]) == [group]:
                group.case = wanted[group][0]
                suitors[group.case] = {}
                self._result.awaited += 1
                continue
            stem = split_name(group.found[0].source)[0].strip() or "image"
            names = enumerate(matching.free_names(stem, first := next_number.get(stem, 1)), start=first)
            next_number[stem], name = next((at, name) for at, name in names if fold(name) not in taken)
            taken.add(fold(name))
            group.case = Candidate(None, name, "", True, [])
            self._result.new_cases += 1
        if waiting := [case.name for case, found in suitors.items() if found]:
            self._result.notes.append(
                f"{count(len(waiting), 'case')} from tables ({listing(waiting)}) did not get an image of the same "
                "name: its folder, ending or patient is another, or several images fit. If those are their images, "
                "import the table again with the images' own paths."
            )

    def _note_twins(self) -> None:
        new = {id(file) for _, file in self._new}
        for group in self._touched:
            for each in group.found:
                fresh = id(each.file) in new or each.file.sha256 in self._stored
                if group.case and not fresh and fold(split_name(each.source)[0]) != fold(group.case.name):
                    self._result.notes.append(
                        f'{Path(each.source)} is the same image as case "{group.case.name}".'
                    )

    def _choose_scored(self, keys: list[int]) -> None:
        studies = defaultdict(list)
        for row in cases.load_images(self._tx, keys):
            studies[row.case].append(row)
        best = {min(rows, key=lambda row: _precedence(row.file)).key for rows in studies.values()}
        changed = [row for rows in studies.values() for row in rows if row.scored != (row.key in best)]
        cases.mark_scored(self._tx, {row.key: not row.scored for row in changed})
        outputs.forget_image_outputs(self._tx, [row.case for row in changed if row.scored])


def _best(fits: dict[T, Fit]) -> list[T]:
    level = max(fits.values(), default=Fit.NO)
    return [each for each, fit in fits.items() if fit == level != Fit.NO]


def _is_gone(file: ImageFile) -> bool:
    there = _describe(Path(file.path))
    return isinstance(there, str) or there.sha256 != file.sha256


def _same_pixels(one: ImageFile, other: ImageFile) -> bool:
    try:
        return files.as_shown(one) == files.as_shown(other)
    except ImageError:
        return False
