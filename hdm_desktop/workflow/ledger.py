"""All that is known of some cases, as arrays whose rows follow the cases' keys."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hdm_desktop.decide import profiles
from hdm_desktop.decide.arrays import Bools, Floats, Ints, as_answers, as_ticks, question_shape
from hdm_desktop.decide.votes import Votes
from hdm_desktop.domain import ranks
from hdm_desktop.domain.records import Origin, Outcome
from hdm_desktop.store import answers, cases, pairs, sql
from hdm_desktop.workflow import conflicts, opinions
from hdm_desktop.workflow.state import State

AGREEING = 0.75  # the share of an audit case's unaided reads that make its reference
_OF_READS = ("keys", "reads", "read_ticks", "history", "_codes", "_ranks", "latest", "counted", "unaided")
_SIGNED_FIRST = 1 << 62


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

    def afresh(self, state: State) -> "Ledger":
        """The same cases after a change that left their reads as they were, which are not loaded again."""
        ledger = Ledger(state, self.only)
        vars(ledger).update({name: value for name, value in vars(self).items() if name in _OF_READS})
        return ledger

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
        return np.array(
            [read.rank | _SIGNED_FIRST if read.origin == ranks.SIGNED else read.rank for read in self.reads],
            np.int64,
        )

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

    def pair_rows(self, places: Ints) -> Ints:
        """For each of these reads, the row in `latest` of the same case and reader."""
        return np.searchsorted(self._codes[self.latest], self._codes[places])

    @cached_property
    def votes(self) -> Votes:
        """Each reader's current answer. One that advice did not change is still unaided."""
        current, unaided = self.history[self.latest], self.unaided
        at = self.pair_rows(unaided)
        current.aided[at] &= (current.answers[at] != self.history.answers[unaided]).any(axis=1)
        return current

    @cached_property
    def abnormal(self) -> Bools:
        """For each of `reads`, whether it has a label or an other finding."""
        return np.array([bool(read.present or read.other) for read in self.reads], bool)

    @cached_property
    def blank(self) -> Bools:
        """For each of `reads`, whether it was asked every label and found nothing."""
        return np.asarray((self.read_ticks == 0).all(axis=1) & ~self.abnormal)

    @cached_property
    def set_aside(self) -> Bools:
        """For each of `reads`, whether it was signed without looking, and so settles nothing."""
        state, votes = self.state, self.history
        if not self.reads:
            return np.zeros(0, bool)
        known = [state.team.trust_in(reader) for reader in state.readers]
        if not any(trust.blank or trust.hasty for trust in known):
            return np.zeros(len(votes), bool)
        lapsing = np.array([trust.lapsing for trust in known])[votes.reader]
        since_fit = np.array([read.key for read in self.reads]) > state.team.last_read
        pair = self.pair_rows(np.arange(len(votes)))
        hasty = np.array([read.seconds for read in self.reads], float) < state.project.task.min_seconds
        hasty &= np.bincount(pair)[pair] == 1  # a revision may well be quick
        hasty &= np.array([bool(trust.hasty) for trust in known])[votes.reader]
        blank = self.blank & np.array([bool(trust.blank) for trust in known])[votes.reader]
        found: Bools = self.paired("set_aside")[votes.case, votes.reader] | lapsing & since_fit & (
            blank | hasty
        )
        return found

    @cached_property
    def rows_set_aside(self) -> set[int]:
        return set(self.history.case[self.set_aside].tolist())

    @cached_property
    def outdated_reads(self) -> Ints:
        """(N,) current reads that name a retired label."""
        outdated = self.state.project.outdated([self.reads[at] for at in self.latest])
        return np.bincount(self.history.case[self.latest[outdated]], minlength=len(self.cases))

    @property
    def heeded_votes(self) -> Votes:
        """Those of `votes` that are not set aside."""
        return self.votes[~self.set_aside[self.latest]]

    @property
    def unaided_votes(self) -> Votes:
        """Without those that are set aside."""
        return self.history[self.unaided[~self.set_aside[self.unaided]]]

    @cached_property
    def unaided_tally(self) -> Floats:
        """(N, Q, C) unaided votes that are not set aside."""
        task, votes = self.state.project.task, self.unaided_votes
        return votes.tally(len(self.cases), question_shape(len(task.labels), task.single)[1])

    @cached_property
    def agreed(self) -> Ints:
        """(N, L) ticks where a case's unaided reads agree on every label asked; else -1 throughout.

        That takes two readers, or a person who works alone. One in four may differ, but not on a critical label.
        """
        task, tally = self.state.project.task, self.unaided_tally
        most, reads = tally.max(axis=-1), tally.sum(axis=-1)
        asked = reads > 0
        clear = (most >= AGREEING * reads) & (most >= self.state.reads_to_agree)
        ticked = tally[:, 0] if task.single else tally[..., 1]
        contested = np.isin(task.labels, task.critical) & (ticked > 0) & (ticked < reads)
        agree = (clear | ~asked).all(axis=1) & ~contested.any(axis=1) & (self.outdated_reads == 0)
        ticks = as_ticks(tally.argmax(axis=-1), len(task.labels), task.single)
        return np.where(asked & agree[:, None], ticks, -1)

    @cached_property
    def _current_references(self) -> list[answers.ReferenceRow]:
        return answers.load_references(self.state.tx, self.only)

    @cached_property
    def _entered(self) -> dict[int, answers.ReferenceRow | None]:
        """By case, the reference of the highest rank that someone entered; None where two such differ."""
        by_case = defaultdict(list)
        for row in self._current_references:
            if row.origin not in ranks.RESTATED:
                by_case[row.case].append(row)
        chosen: dict[int, answers.ReferenceRow | None] = {}
        for case, rows in by_case.items():
            top = sorted(conflicts.highest(rows), key=lambda row: row.id) if len(rows) > 1 else rows
            chosen[case] = None if conflicts.in_conflict(self.state.project, top) else top[0]
        return chosen

    @cached_property
    def entered_ticks(self) -> Ints:
        """Like `references`, without those that restate reads."""
        return self._ticks_of([row for row in self._entered.values() if row])

    @cached_property
    def reference_rows(self) -> list[answers.ReferenceRow]:
        """At most one for a case.

        A reference that restates reads stands only while they bear it out, which one person's own
        reading does only while they work alone.
        """
        chosen = dict(self._entered)
        if restated := [
            row
            for row in self._current_references
            if row.case not in chosen and (self.state.alone or row.origin == Origin.AUDIT)
        ]:
            reads = Ledger(self.state, [row.case for row in restated])
            holds = (
                reads.agreed[reads.rows([row.case for row in restated])] == self.state.project.ticks(restated)
            ).all(axis=1)
            chosen |= {row.case: row for row, stands in zip(restated, holds, strict=True) if stands}
        return [row for row in chosen.values() if row]

    @cached_property
    def other_findings(self) -> dict[int, str]:
        """By row: those of the current reads, unless a reference was asked for one and says otherwise."""
        said: dict[int, dict[str, None]] = defaultdict(dict)
        for at in self.latest[self.abnormal[self.latest]].tolist():
            if self.reads[at].other and self.reads[at].outcome == Outcome.ANSWERED:
                said[self.reads[at].case][self.reads[at].other] = None
        found = {case: "; ".join(sorted(texts)) for case, texts in said.items()}
        found |= {case: row.other for case, row in self._entered.items() if row and row.other is not None}
        for case, names in self._retired_findings().items():
            texts = [*found.get(case, "").split("; "), *names]
            found[case] = "; ".join(dict.fromkeys(filter(None, texts)))
        found = {case: text for case, text in found.items() if text}
        return dict(zip(self.rows(list(found)).tolist(), found.values(), strict=True))

    def _retired_findings(self) -> dict[int, list[str]]:
        """By case, the retired labels that its reference has, or else at least half of its reads.

        They are findings that no label names, and taking one out of the task makes no case normal.
        """
        project = self.state.project
        if project.task.single or not (retired := self.state.retired_labels):
            return {}
        given = defaultdict(list)
        for read in map(self.reads.__getitem__, self.latest[~self.set_aside[self.latest]]):
            if read.asked:
                given[read.case].append(project.stored_keys(read.present))
        given.update({case: [project.stored_keys(row.present)] for case, row in self._entered.items() if row})
        return {
            case: [
                f"{name} (retired)"
                for key, name in retired.items()
                if 2 * sum(key in k for k in keys) >= len(keys)
            ]
            for case, keys in given.items()
        }

    @cached_property
    def origins(self) -> list[str | None]:
        origin = {row.case: row.origin for row in self.reference_rows}
        return [origin.get(case.key) for case in self.cases]

    @cached_property
    def referenced(self) -> Bools:
        """Whose decision is a reference. A person's own calibrates, but their last word may be a revision."""
        return np.array([origin not in (None, Origin.SOLO) for origin in self.origins], bool)

    @cached_property
    def references(self) -> Ints:
        """(N, L) ticks, -1 throughout where there is no reference."""
        return self._ticks_of(self.reference_rows)

    def _ticks_of(self, rows: list[answers.ReferenceRow]) -> Ints:
        project = self.state.project
        ticks = np.full((len(self.cases), len(project.label_keys)), -1, np.int8)
        ticks[self.rows([row.case for row in rows])] = project.ticks(rows)
        return ticks

    @cached_property
    def truth(self) -> Ints:
        """(N, Q) references."""
        return as_answers(self.references, self.state.project.task.single)

    def independent_truth(self, votes: Votes) -> Ints:
        """(M, Q): each vote's reference, unless that rests on the same reader's read."""
        # Every unaided read of an audit case has a say in its reference, whenever it came.
        voted = np.array([origin == Origin.AUDIT for origin in self.origins], bool)[votes.case]
        dependent = voted | self._resting_on(votes, self.reference_rows)
        return np.where(dependent[:, None], -1, self.truth[votes.case])

    def entered_truth(self, votes: Votes) -> Ints:
        """Like `independent_truth`, without the references that restate reads."""
        truth = as_answers(self.entered_ticks, self.state.project.task.single)
        dependent = self._resting_on(votes, [row for row in self._entered.values() if row])
        return np.where(dependent[:, None], -1, truth[votes.case])

    def _resting_on(self, votes: Votes, references: list[answers.ReferenceRow]) -> Bools:
        """(M,): whether one of these references rests on a read by the vote's reader."""
        keys = {row.key for row in references}
        resting = [(case, reader) for key, case, reader in self._dependent_readers if key in keys]
        rows = self.rows([case for case, _ in resting])
        reader_rows = self.state.reader_rows([reader for _, reader in resting])
        readers = len(self.state.readers)
        return np.isin(votes.case * readers + votes.reader, rows * readers + reader_rows)

    @cached_property
    def _dependent_readers(self) -> list[tuple[int, int, int]]:
        return answers.dependent_readers(self.state.tx, self.only)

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
        truth, judge = self.independent_truth(votes), self.state.team.judge
        return profiles.tabulate(votes, truth, self.opinions.beliefs, judge, self.set_aside[self.counted])


def _last_of_each(groups: Ints, ranks: Ints) -> Ints:
    """The place of the highest rank in each group, in order of group."""
    order = np.lexsort((ranks, groups))
    last: Ints = order[np.diff(groups[order], append=-1) != 0]
    return last
