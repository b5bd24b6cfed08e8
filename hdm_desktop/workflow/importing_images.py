"""Importing images. A file is known by its content or UID, never by its path."""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count as naturals
from pathlib import Path

from hdm_desktop.domain.errors import HdmError, ImageError
from hdm_desktop.domain.names import case_name, chexpert_patient, parts, without_zeros
from hdm_desktop.domain.progress import Progress, quietly
from hdm_desktop.domain.records import ImageFile
from hdm_desktop.domain.words import fold
from hdm_desktop.imaging import archives, files, folders
from hdm_desktop.store import cases, outputs, settings
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow import upkeep
from hdm_desktop.workflow.importing_tables import Imported
from hdm_desktop.workflow.project import COPIES, Project
from hdm_desktop.workflow.threads import in_threads


@dataclass
class ImportedImages(Imported):
    cases: list[int] = field(default_factory=list)


def import_images(
    project: Project, paths: Sequence[Path], copy: bool = False, progress: Progress = quietly
) -> ImportedImages:
    """Files that are not images are listed in the notes, and the import goes on."""
    with tempfile.TemporaryDirectory(prefix=".unpacking-", dir=project.folder) as scratch:
        result, sources = ImportedImages("image"), dict[Path, Path]()
        for number, path in enumerate(folders.walk(paths)):
            if archives.is_archive(path):
                progress("Unpacking", 0, 0)
                (into := Path(scratch, str(number))).mkdir()
                try:
                    sources |= {member: path / member.name for member in archives.unpack(path, into)}
                except ImageError as error:
                    result.notes.append(f"Skipped {path}: {error}.")
            elif not path.is_relative_to(scratch):
                sources[path] = path
        found = []
        for (path, source), file in zip(
            sources.items(), in_threads(_describe, list(sources), "Importing images", progress), strict=True
        ):
            if isinstance(file, str):
                result.notes.append(f"Skipped {source}: {file}.")
            else:
                passing = copy or path != source or folders.is_removable(path)
                found.append((replace(file, path=_copy_in(project, file)) if passing else file, source))
    if not found:
        raise HdmError(" ".join(["No DICOM, PNG, JPEG or TIFF image was found.", *result.notes[:3]]))
    with project.writing() as tx:
        library = _Library(project, tx)
        for file, source in sorted(found, key=lambda pair: _precedence(pair[0])):
            library.add(file, source)
        result.cases, result.notes = library.save(), result.notes + library.notes
        result.added, result.known = len(library.new), len(found) - len(library.new)
        if result.added:
            settings.record(tx, project.actor, "import", what=result.noun, added=result.added)
            upkeep.draw(project, tx)
    return result


def _describe(path: Path) -> ImageFile | str:
    """The file, or why it is no image."""
    try:
        return files.describe(path)
    except ImageError as error:
        return str(error)


def _copy_in(project: Project, file: ImageFile) -> str:
    target = project.folder / COPIES / file.sha256
    if not target.exists():
        target.parent.mkdir(exist_ok=True)
        shutil.copyfile(file.path, target.with_suffix(".new")).replace(target)
    return str(target)


def _precedence(file: ImageFile) -> int:
    """Which of a study's images is scored, and names the case."""
    return 0 if file.frontal else 2 if file.lateral else 1


class _Library:
    """The project's images, and which case each further one belongs to."""

    def __init__(self, project: Project, tx: Tx) -> None:
        self._project, self._tx = project, tx
        self._rows = {case.key: case for case in cases.load(tx)}
        self._patients = {fold(case.name): case.patient for case in self._rows.values()}
        self._stored = {row.file.sha256: row for row in cases.load_images(tx)}
        self._by_hash: dict[str, str] = {}
        self._by_uid: dict[str, list[ImageFile]] = defaultdict(list)
        self._by_study: dict[tuple[str, str], str] = {}
        self._taken: set[str] = set()
        self._moved: dict[int, str] = {}
        self._next: dict[str, int] = {}
        self._touched: list[str] = []
        self.notes: list[str] = []
        self.new: list[tuple[str, ImageFile]] = []
        for row in self._stored.values():
            self._register(self._rows[row.case].name, row.file)

    def add(self, file: ImageFile, source: Path) -> None:
        if (
            (stored := self._stored.get(file.sha256))
            and stored.file.path != file.path
            and _is_gone(stored.file)
        ):
            self._moved[stored.key] = file.path
        namesakes = [] if file.sha256 in self._by_hash else self._by_uid[file.uid]
        twin = next((other for other in namesakes if _same_pixels(file, other)), file)
        if twin.sha256 not in self._by_hash:
            # A UID that is reused for other pixels cannot be trusted to name the study either.
            name = (not namesakes and self._by_study.get((file.study, file.patient))) or self._free_name(
                source
            )
            file = replace(file, patient=file.patient or chexpert_patient(str(source)))
            self._register(name, file)
            self.new.append((name, file))
        elif fold(case := self._by_hash[twin.sha256]) != fold(case_name(source.name)) and not stored:
            self.notes.append(f'{source} is the same image as case "{case}".')
        self._touched.append(self._by_hash[twin.sha256])

    def save(self) -> list[int]:
        """Store what was added. Returns the keys of the cases of all the files, new or not."""
        tx, keys = self._tx, cases.ensure(self._tx, self._touched, self._project.task.seed)
        cases.relink(tx, self._moved)
        if self.new:
            with upkeep.changing(self._project, tx, sorted({keys[name] for name, _ in self.new})):
                self._add_new(keys)
        return list(keys.values())

    def _add_new(self, keys: dict[str, int]) -> None:
        tx = self._tx
        cases.add_images(tx, [(keys[name], file) for name, file in self.new])
        cases.set_patients(tx, {keys[n]: f.patient for n, f in self.new if not self._patients.get(fold(n))})
        studies = defaultdict(list)
        for row in cases.load_images(tx, [keys[name] for name, _ in self.new]):
            studies[row.case].append(row)
        best = {min(rows, key=lambda row: _precedence(row.file)).key for rows in studies.values()}
        changed = [row for rows in studies.values() for row in rows if row.scored != (row.key in best)]
        cases.mark_scored(tx, {row.key: not row.scored for row in changed})
        outputs.forget_image_outputs(tx, [row.case for row in changed if row.scored])

    def _register(self, name: str, file: ImageFile) -> None:
        self._by_hash[file.sha256] = name
        self._taken.add(fold(name))
        if file.uid:
            self._by_uid[file.uid].append(file)
        if file.study:
            self._by_study.setdefault((file.study, file.patient), name)

    def _free_name(self, path: Path) -> str:
        """A case with no image that a table named after this file; else the file's name, numbered if taken."""
        text = str(path).encode(errors="replace").decode()
        stem = (case_name(text) if case_name(text) != text else parts(text)[-1]).strip() or "image"
        with_folders = ["/".join([*parts(text)[start:-1], stem]) for start in range(len(parts(text)))]
        for name in (*with_folders, without_zeros(stem)):
            if fold(name) in self._patients and fold(name) not in self._taken:
                return name
        names = (stem if number == 1 else f"{stem}~{number}" for number in naturals(self._next.get(stem, 1)))
        name = next(name for name in names if fold(name) not in self._taken)
        self._next[stem] = int(name.removeprefix(stem)[1:] or 1)
        return name


def _is_gone(file: ImageFile) -> bool:
    there = _describe(Path(file.path))
    return isinstance(there, str) or there.sha256 != file.sha256


def _same_pixels(one: ImageFile, other: ImageFile) -> bool:
    try:
        return files.as_shown(one) == files.as_shown(other)
    except ImageError:
        return False
