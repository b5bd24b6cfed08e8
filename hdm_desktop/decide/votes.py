"""Reads as arrays."""

from dataclasses import dataclass

import numpy as np

from hdm_desktop.decide.arrays import Bools, Floats, Ints, log, one_hot


@dataclass(frozen=True, eq=False)
class Votes:
    """M reads: the row of each one's case and reader, its (M, Q) answers, and whether it was aided.

    A read that gave no answer (unsure, unreadable) has -1 throughout.
    """

    case: Ints
    reader: Ints
    answers: Ints
    aided: Bools

    def __len__(self) -> int:
        return len(self.case)

    def __getitem__(self, rows: Bools | Ints) -> "Votes":
        return Votes(self.case[rows], self.reader[rows], self.answers[rows], self.aided[rows])

    def of_cases(self, chosen: Bools) -> "Votes":
        """The votes on the (N,) chosen cases, which are numbered afresh."""
        kept = self[chosen[self.case]]
        return Votes(np.cumsum(chosen)[kept.case] - 1, kept.reader, kept.answers, kept.aided)

    def places(self, by: Floats) -> Ints:
        """Each vote's place among its case's votes, in rising order of (M,) `by`."""
        order, places = np.lexsort((by, self.case)), np.empty(len(self), int)
        places[order] = np.arange(len(self)) - np.searchsorted(self.case[order], self.case[order])
        return places

    def per_case(self, values: Floats | Bools, cases: int) -> Floats:
        """Sum (M, ...) values into (N, ...)."""
        return sum_by(self.case, values, cases)

    def tally(self, cases: int, classes: int) -> Floats:
        """(N, Q, C) votes for each answer."""
        return self.per_case(one_hot(self.answers, classes), cases)

    def likelihoods(self, confusion: Floats) -> Floats:
        """(M, Q, C) phi_i(h_i | y) for every y, from (R, Q, C, C) matrices; 1 where not asked."""
        by_answer = np.concatenate([np.ones_like(confusion[..., :1]), confusion], axis=-1).swapaxes(2, 3)
        return by_answer.reshape(-1, confusion.shape[-1]).take(self.cells(confusion.shape[-1]), axis=0)

    def cells(self, classes: int) -> Ints:
        """(M, Q) flat places in an array of shape (R, Q, 1 + C), by reader, question, and no answer or which."""
        questions = self.answers.shape[1]
        cells: Ints = (
            (self.reader[:, None] * questions + np.arange(questions)) * (1 + classes) + 1 + self.answers
        )
        return cells

    def log_likelihood(self, confusion: Floats, cases: int) -> Floats:
        """(N, Q, C) sum over each case's reads of log phi_i(h_i | y)."""
        return self.per_case(log(self.likelihoods(confusion)), cases)


def sum_by(groups: Ints, values: Floats | Bools, size: int) -> Floats:
    """Sum (M, ...) values into (size, ...) by (M,) group numbers."""
    width = int(np.prod(values.shape[1:]))
    cells = (groups[:, None] * width + np.arange(width)).ravel()
    return np.bincount(cells, values.ravel(), size * width).astype(float).reshape(size, *values.shape[1:])
