"""All that is known of some cases, as arrays whose rows follow the cases' keys."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hdm_desktop.decide import profiles
from hdm_desktop.decide.arrays import Bools, Floats, Ints, as_answers, as_ticks, question_shape
from hdm_desktop.decide.votes import Votes
from hdm_desktop.domain.records import Origin
from hdm_desktop.store import answers, cases, pairs, sql
from hdm_desktop.workflow import opinions
from hdm_desktop.workflow.state import State


@dataclass
class Ledger:
    """Each part is loaded when first used, within the state's transaction."""

    state: State
    only: sql.Keys = None

    def __post_init__(self) -> None:
        if (
            self.only is None
        ):  # a server would show a reader a part of the answers, which passes for the whole
            self.state.project.need_lead()

    @cached_property
    def cases(self) -> list[cases.CaseRow]:
        return cases.load(self.state.tx, self.only)

    @cached_property
    def keys(self) -> Ints:
        return np.array([case.key for case in self.cases], int)

    def rows(self, keys: list[int]) -> Ints:
        return np.searchsorted(self.keys, keys)

    @cached_property
    def audit(self) -> Bools:
        return np.array([case.audit_rank is not None for case in self.cases], bool)

    @cached_property
    def opinions(self) -> opinions.Opinions:
        return opinions.load(self.state, self.cases)

    @cached_property
    def reads(self) -> list[answers.ReadRow]:
        return answers.load_reads(self.state.tx, self.only)

    @cached_property
    def read_ticks(self) -> Ints:
        return self.state.project.ticks(self.reads)

    @cached_property
    def history(self) -> Votes:
        """One vote for each of `reads`."""
        return Votes(
            self.rows([read.case for read in self.reads]),
            self.state.reader_rows([read.reader for read in self.reads]),
            as_answers(self.read_ticks, self.state.project.task.single),
            np.array([read.aided for read in self.reads], bool),
        )

    @cached_property
    def _codes(self) -> Ints:
        return self.history.case * len(self.state.readers) + self.history.reader

    @cached_property
    def _ranks(self) -> Ints:
        return np.array([read.rank for read in self.reads], np.int64)

    @cached_property
    def latest(self) -> Ints:
        """The place in `reads` of each reader's latest read of each case."""
        return _last_of_each(self._codes, self._ranks)

    @cached_property
    def counted(self) -> Ints:
        """The places of the reads that profiles count: the latest unaided one and the latest aided one."""
        return _last_of_each(2 * self._codes + self.history.aided, self._ranks)

    @cached_property
    def unaided(self) -> Ints:
        """The places of each reader's latest unaided read of each case."""
        return self.counted[~self.history.aided[self.counted]]

    @cached_property
    def votes(self) -> Votes:
        """Each reader's current answer. One that advice did not change is still unaided."""
        current, unaided = self.history[self.latest], self.unaided
        at = np.searchsorted(self._codes[self.latest], self._codes[unaided])
        current.aided[at] &= (current.answers[at] != self.history.answers[unaided]).any(axis=1)
        return current

    @cached_property
    def unaided_tally(self) -> Floats:
        """(N, Q, C) unaided votes."""
        task, votes = self.state.project.task, self.history[self.unaided]
        return votes.tally(len(self.cases), question_shape(len(task.labels), task.single)[1])

    @cached_property
    def agreed(self) -> Ints:
        """(N, L) ticks where a case's unaided reads agree on every label asked; else -1 throughout.

        That takes two readers and a majority, or the one read of a person who works alone.
        """
        task, ranked = self.state.project.task, np.sort(self.unaided_tally, axis=-1)
        asked, clear = (
            ranked[..., -1] > 0,
            (ranked[..., -1] > ranked[..., -2]) & (ranked[..., -1] >= self.state.reads_to_agree),
        )
        ticks = as_ticks(self.unaided_tally.argmax(axis=-1), len(task.labels), task.single)
        return np.where(asked & (clear | ~asked).all(axis=1, keepdims=True), ticks, -1)

    @cached_property
    def reference_rows(self) -> list[answers.ReferenceRow]:
        """At most one for a case, and none where a merge has left two that differ.

        A reference that restates reads stands only while they bear it out, which one person's own
        reading does only while they work alone.
        """
        rows = answers.load_references(self.state.tx, self.only)
        entered = [row for row in rows if row.origin not in (Origin.SOLO, Origin.AUDIT)]
        chosen: dict[int, answers.ReferenceRow | None] = {}
        for row in sorted(entered, key=lambda row: (row.origin, row.id)):
            same = (first := chosen.get(row.case, row)) and (first.asked, first.present) == (
                row.asked,
                row.present,
            )
            chosen[row.case] = row if same else None
        if restated := [
            row for row in rows if row.case not in chosen and (self.state.alone or row.origin == Origin.AUDIT)
        ]:
            reads = Ledger(self.state, [row.case for row in restated])
            holds = (
                reads.agreed[reads.rows([row.case for row in restated])] == self.state.project.ticks(restated)
            ).all(axis=1)
            chosen |= {row.case: row for row, stands in zip(restated, holds, strict=True) if stands}
        return [row for row in chosen.values() if row]

    @cached_property
    def origins(self) -> list[str | None]:
        origin = {row.case: row.origin for row in self.reference_rows}
        return [origin.get(case.key) for case in self.cases]

    @cached_property
    def references(self) -> Ints:
        """(N, L) ticks, -1 throughout where there is no reference."""
        project = self.state.project
        ticks = np.full((len(self.cases), len(project.label_keys)), -1, np.int8)
        ticks[self.rows([row.case for row in self.reference_rows])] = project.ticks(self.reference_rows)
        return ticks

    @cached_property
    def truth(self) -> Ints:
        """(N, Q) references."""
        return as_answers(self.references, self.state.project.task.single)

    def independent_truth(self, votes: Votes) -> Ints:
        """(M, Q): each vote's reference, unless that rests on the same reader's read."""
        current, readers = {row.key for row in self.reference_rows}, len(self.state.readers)
        resting = [
            (case, reader)
            for key, case, reader in answers.dependent_readers(self.state.tx, self.only)
            if key in current
        ]
        codes = self.rows([case for case, _ in resting]) * readers + self.state.reader_rows(
            [r for _, r in resting]
        )
        # Every unaided read of an audit case has a say in its reference, whenever it came.
        voted = np.array([origin == Origin.AUDIT for origin in self.origins], bool)[votes.case]
        return np.where(
            (voted | np.isin(votes.case * readers + votes.reader, codes))[:, None], -1, self.truth[votes.case]
        )

    def paired(self, kind: pairs.Kind) -> Bools:
        """(N, R) stored pairs of case and reader."""
        found, matrix = (
            pairs.load(self.state.tx, kind, self.only),
            np.zeros((len(self.cases), len(self.state.readers)), bool),
        )
        matrix[
            self.rows([case for case, _ in found]), self.state.reader_rows([reader for _, reader in found])
        ] = True
        return matrix

    def reads_by_reader(self) -> Ints:
        """(R, 2): how many of these cases each has read, and how many with advice."""
        aided = self.counted[self.history.aided[self.counted]]
        return np.stack(
            [
                np.bincount(self.history.reader[at], minlength=len(self.state.readers))
                for at in (self.latest, aided)
            ],
            axis=1,
        )

    def counts(self) -> Floats:
        """What these cases add to the profiles."""
        votes = self.history[self.counted]
        return profiles.tabulate(
            votes, self.independent_truth(votes), self.opinions.beliefs, self.state.team.judge
        )


def _last_of_each(groups: Ints, ranks: Ints) -> Ints:
    """The place of the highest rank in each group, in order of group."""
    order = np.lexsort((ranks, groups))
    last: Ints = order[np.diff(groups[order], append=-1) != 0]
    return last
