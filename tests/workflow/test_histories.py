"""Random histories of a project, against a small model of the rules on decisions, trust, ranks and identity."""

import os
import random
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np
import pytest

from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Answer, Origin
from hdm_desktop.domain.worklist import Query, Which
from hdm_desktop.imaging import files
from hdm_desktop.workflow import (
    adjudicating,
    advising,
    changes,
    erasing,
    handing_out,
    importing_tables,
    keeping,
    merging,
    opening,
    queues,
    reading,
    signing,
    team,
)
from hdm_desktop.workflow.importing_images import import_images
from tests import worlds

READERS = ("ana", "bo", "cy")
SITES, FILMS, STEPS = ("north", "south"), 8, 45
IMPORTED, ENTERED, CONFIRMED = range(3)  # a signed read and an adjudication are both entered


@dataclass
class Lineage:
    """One case's references, or one reader's reads of it. An answer is a set of label numbers."""

    standing: list = field(default_factory=list)  # (rank, answer)
    last_import: frozenset | None = None
    entered: list = field(default_factory=list)

    def add(self, rank, answer):
        self.standing = [(other, kept) for other, kept in self.standing if other > rank] + [(rank, answer)]
        if rank == IMPORTED:
            self.last_import = answer
        else:
            self.entered.append(answer)

    @property
    def top(self):
        highest = max((rank for rank, _ in self.standing), default=None)
        return {answer for rank, answer in self.standing if rank == highest}

    @property
    def in_conflict(self):
        return len({answer for _, answer in self.standing}) > 1


@dataclass
class Film:
    path: str
    person: tuple
    truth: frozenset
    digest: str
    imported: bool = False
    known: bool = False  # to the project, by its image or by a row
    references: Lineage = field(default_factory=Lineage)
    reads: dict = field(default_factory=lambda: defaultdict(Lineage))

    @property
    def in_conflict(self):
        lineages = [self.references] if self.references.standing else self.reads.values()
        return any(lineage.in_conflict for lineage in lineages)


class History:
    """Does each step to the project and to the model, and compares them."""

    def __init__(self, project, root, seed):
        self.project, self.root, self.rng, self.numbers = project, root, random.Random(seed), count()
        self.labels = range(len(project.task.labels))
        self.films, self.names, self.team = [], {reader: reader for reader in READERS}, set()
        self.packages, self.backups, self.settled, self.done = [], [], defaultdict(set), set()
        for number, (site, stem) in enumerate((site, stem) for site in SITES for stem in range(FILMS)):
            person = (f"id{stem // 2}", f"{site}^{stem // 2}")  # the sites give the same ids to other people
            pixels = np.full((4, 4), number, np.uint8)
            file = worlds.dicom(
                root / site / f"{stem}.dcm", pixels, PatientID=person[0], PatientName=person[1]
            )
            self.films.append(
                Film(f"{site}/{stem}.dcm", person, self.any_answer(), files.describe(file).sha256)
            )

    def any_answer(self):
        size = 1 if self.project.task.single else self.rng.choice([0, 1, 1, 2])
        return frozenset(self.rng.sample(self.labels, size))

    def answer_for(self, film):
        return film.truth if self.rng.random() < 0.75 else self.any_answer()

    def words(self, answer):
        return tuple(self.project.task.labels[at] for at in sorted(answer))

    def cases(self, project=None):
        """Each film's key and name, by the image's content alone."""
        project = project or self.project
        entries = queues.list_cases(project, Query(Which.ALL)).entries
        return {image.sha256: e for e in entries for image in reading.case_images(project, e.key)}

    def pick(self):
        present = [film for film in self.films if film.imported]
        return self.rng.choice(present) if present else None

    def import_images(self):
        waiting = [film for film in self.films if not film.imported]
        if chosen := self.rng.sample(waiting, min(len(waiting), 7)):
            import_images(
                self.project, [self.root / film.path for film in chosen], copy=self.rng.random() < 0.5
            )
        for film in chosen:
            film.imported = film.known = True

    def import_reads(self):
        self._import(self.rng.choice(READERS))

    def import_references(self):
        self._import(None)

    def _import(self, reader):
        lineages = [(film, film.reads[reader] if reader else film.references) for film in self.films]
        chosen = self.rng.sample(lineages, self.rng.randint(1, len(lineages) if reader else 3))
        # Ranks matter only where somebody has entered an answer.
        chosen += [
            pair for pair in lineages if pair[1].entered and pair not in chosen and self.rng.random() < 0.5
        ]
        rows = []
        for film, lineage in chosen:
            answer = (
                self.any_answer() if lineage.entered and self.rng.random() < 0.5 else self.answer_for(film)
            )
            if not (reader and answer in lineage.entered[:-1]):  # which may be an export coming back
                rows.append((film, lineage, answer))
        if not rows:
            return
        typed = [self.rng.choice([film.path, f"D:/{film.path}".replace("/", "\\")]) for film, *_ in rows]
        first = rows[0][0]
        namesakes = [f for f in self.films if f.known and f.path.split("/")[1] == first.path.split("/")[1]]
        vague = len(rows) == 1 and first.known and self.rng.random() < 0.7
        if vague:
            typed[0] = first.path.split("/")[1]
        cells = [
            [name, "|".join(self.words(row[2])) or "No finding"]
            for name, row in zip(typed, rows, strict=True)
        ]
        if reader:
            paths = worlds.table(
                self.project, ["reader", "case", "label"], [[self.names[reader], *c] for c in cells]
            )
        else:
            paths = worlds.table(self.project, ["case", "label"], cells)
        what = "reads" if reader else "references"
        if vague and len(namesakes) > 1:
            with pytest.raises(HdmError, match="could be"):
                importing_tables.import_table(self.project, what, paths)
            return
        foreseen = importing_tables.foresee(self.project, what, paths)
        assert importing_tables.import_table(self.project, what, paths).plan == foreseen.plan
        assert foreseen.new_cases == sum(not film.known for film, *_ in rows)
        assert foreseen.with_image == sum(film.imported for film, *_ in rows)
        for film, lineage, answer in rows:
            only_repeats_a_signature = reader and lineage.last_import is None and lineage.top == {answer}
            if answer != lineage.last_import and not only_repeats_a_signature:
                lineage.add(IMPORTED, answer)
            film.known = True
        self.team |= {reader} - {None}

    def sign(self):
        if film := self.pick():
            self._sign(film, self.rng.choice(READERS))

    def amend(self):
        signed = [
            (f, r) for f in self.films for r, lineage in f.reads.items() if f.imported and lineage.standing
        ]
        if signed:
            self._sign(*self.rng.choice(signed))

    def _sign(self, film, reader):
        answer, signer = self.answer_for(film), self.project.acting_as(self.names[reader])
        signing.sign(signer, self.cases()[film.digest].key, Answer(self.words(answer)))
        if signer.shared:
            signer.close()
        film.reads[reader].add(ENTERED, answer)
        self.team.add(reader)

    def adjudicate(self):
        disputed = [film for film in self.films if film.imported and film.references.standing]
        if not (film := self.rng.choice(disputed) if disputed and self.rng.random() < 0.6 else self.pick()):
            return
        rank, answer = self.rng.choice([ENTERED, ENTERED, CONFIRMED]), self.answer_for(film)
        origin = Origin.CONFIRMED if rank == CONFIRMED else Origin.ADJUDICATED
        arguments = self.project, self.cases()[film.digest].key, Answer(self.words(answer)), origin
        if any(other > rank and kept != answer for other, kept in film.references.standing):
            with pytest.raises(HdmError, match="confirmed"):
                adjudicating.set_reference(*arguments)
        else:
            adjudicating.set_reference(*arguments)
            film.references.add(rank, answer)

    def rename_label(self):
        old = self.project
        self.project = opening.rename_label(
            old, self.rng.choice(old.task.labels), f"label {next(self.numbers)}"
        )
        old.close()

    def rename_reader(self):
        if self.team:
            reader, name = self.rng.choice(sorted(self.team)), f"reader{next(self.numbers)}"
            team.change_reader(self.project, self.names[reader], name=name)
            self.names[reader] = name

    def package(self):
        if not self.team:
            return
        reader, folder = self.rng.choice(sorted(self.team)), self.root / f"package{next(self.numbers)}"
        try:
            handing_out.hand_out(self.project, self.names[reader], folder, 3, identified=True)
        except HdmError as error:
            if "nothing to hand out" not in str(error):
                raise
            return
        signed = []
        with closing(opening.open_project(folder)) as package:
            for digest, entry in self.cases(package).items():
                film = next(film for film in self.films if film.digest == digest)
                signed.append((film, answer := self.answer_for(film)))
                signing.sign(package, entry.key, Answer(self.words(answer)))
        self.packages.append((folder, reader, signed))

    def merge(self):
        if self.packages:
            folder, reader, signed = self.packages.pop(0)
            for _ in range(2):
                merging.merge(self.project, folder)
            for film, answer in signed:  # it was signed in ignorance of whatever came here meanwhile
                film.reads[reader].standing.append((ENTERED, answer))
                film.reads[reader].entered.append(answer)
        elif self.backups:
            merging.merge(self.project, self.rng.choice(self.backups))
        self.backups.append(keeping.back_up(self.project, self.root / f"backup{next(self.numbers)}.sqlite"))

    def erase(self):
        if len(self.films) > FILMS and (film := self.pick()):
            erasing.erase(self.project, erasing.plan(self.project, self.cases()[film.digest].name, "case"))
            self.films = [f for f in self.films if not (f.imported and f.person == film.person)]

    def check(self):
        keeping.look_after(self.project)
        cases, advice = self.cases(), {found.case: found for found in advising.advise(self.project)}
        assert cases.keys() == {film.digest for film in self.films if film.imported}
        assert len(advice) == sum(film.known for film in self.films)
        reported = {(change.key, change.was.labels) for change in changes.since(self.project)}
        for film in self.films:
            if film.imported:
                entry = cases[film.digest]
                self._check_case(film, entry.key, advice[entry.name], reported)

    def _check_case(self, film, key, found, reported):
        settled = found.route.action is Action.SETTLED
        decided = found.decision and frozenset(map(self.project.task.labels.index, found.decision.labels))
        votes = {reader: lineage.top for reader, lineage in film.reads.items() if lineage.standing}
        if film.in_conflict:
            assert found.route.action is Action.ADJUDICATE
            self.done.add("conflict")
        if film.references.standing:
            assert ({decided}, settled) == (film.references.top, not film.in_conflict)
        elif len(self.team) == 1 and votes and not film.in_conflict:
            assert (settled, [{decided}]) == (True, list(votes.values()))
        elif settled:
            self._check_support(decided, {reader: answer for reader, (answer,) in votes.items()})
        for earlier in self.settled[film.digest] - {decided if settled else None}:
            assert (key, self.words(earlier)) in reported
        if settled:
            self.settled[film.digest].add(decided)

    def _check_support(self, decided, votes):
        questions = [set(self.labels)] if self.project.task.single else [{label} for label in self.labels]
        for question in questions:
            supporters = [
                reader for reader, answer in votes.items() if answer & question == decided & question
            ]
            assert 2 * len(supporters) >= len(votes) > 0
            if len(supporters) == 1:
                assert self._has_shown_skill(supporters[0])
        self.done.add("settled by reads")

    def _has_shown_skill(self, reader):
        """No more than this: ten cases beside a reference or a colleague, and findings shared on three."""
        shared = []
        for film in self.films:
            own = film.reads[reader]
            answers = {*own.top, *own.entered, own.last_import} - {None}
            others = [film.references, *(lineage for name, lineage in film.reads.items() if name != reader)]
            witnessed = [answer for lineage in others for answer in (*lineage.top, *lineage.entered)]
            if answers and witnessed:
                shared.append(any(mine & theirs for mine in answers for theirs in witnessed))
        return len(shared) >= 10 and sum(shared) >= 3


WEIGHTS = {
    "import_images": 2,
    "import_reads": 4,
    "import_references": 3,
    "sign": 6,
    "amend": 3,
    "adjudicate": 3,
    "rename_label": 1,
    "rename_reader": 1,
    "package": 3,
    "merge": 2,
    "erase": 1,
}


@pytest.mark.parametrize("seed", range(int(os.environ.get("HDM_HISTORIES", 4))))
def test_any_history_keeps_the_rules(make, tmp_path, seed):
    task = replace([worlds.CHEST, worlds.CELLS][seed % 2], audit=0.3 * (seed // 2 % 2))
    history = History(make(task), tmp_path, seed)
    steps = history.rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS - len(WEIGHTS)) + list(WEIGHTS)
    history.rng.shuffle(steps)
    try:
        for step in ["import_images", *steps, "import_images", "import_images", "merge"]:
            getattr(history, step)()
            history.check()
        assert keeping.check(history.project).faults == []
        assert history.done, "it met neither a conflict nor a case settled by reads"
    finally:
        with suppress(HdmError):
            history.project.close()
