"""Readers' profiles as people read them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hdm_desktop.decide.arrays import Floats
from hdm_desktop.decide.profiles import Basis as Basis
from hdm_desktop.decide.profiles import competence
from hdm_desktop.domain.records import Reader
from hdm_desktop.domain.task import Task
from hdm_desktop.domain.trust import Trust
from hdm_desktop.domain.words import share
from hdm_desktop.store import derived
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State

HEADER = (
    "reader",
    "reads",
    "with reference",
    "estimated",
    "unaided accuracy",
    "aided accuracy",
    "agrees with model",
    "findings found",
)


@dataclass(frozen=True)
class Competence:
    """Beta(a + correct, b + wrong): its mean and central 95%."""

    correct: float
    total: float
    mean: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Record:
    """Confusion counts of shape (Q, C, C), as [question, truth, answer]."""

    counts: Floats
    single: bool
    rating: float | None = None

    @property
    def cases(self) -> float:
        return float(self.counts.sum(axis=(1, 2)).max())

    @property
    def accuracy(self) -> float | None:
        """The share of answers that were right; per label if the task is multi-label."""
        return float(np.einsum("qcc->", self.counts) / self.counts.sum()) if self.cases > 0.5 else None

    @property
    def sensitivity(self) -> float | None:
        """The share of true findings that were ticked, which accuracy hides where findings are rare."""
        present = self.counts[:, 1]
        return None if self.single or present.sum() < 0.5 else float(present[:, 1].sum() / present.sum())

    def competence(self, present: bool = True) -> list[Competence]:
        """For each label, how often it was given when true; or left out when not, in a multi-label task."""
        from scipy.special import betaincinv  # slow to import

        prior = np.array(self.rating, float)
        a, b = (side[0] if self.single else side[:, int(present)] for side in competence(self.counts, prior))
        correct = np.diagonal(self.counts, axis1=1, axis2=2)
        seen = [
            side[0] if self.single else side[:, int(present)] for side in (correct, self.counts.sum(axis=2))
        ]
        columns = *seen, a / (a + b), betaincinv(a, b, 0.025), betaincinv(a, b, 0.975)
        return [Competence(*row) for row in np.stack(columns, axis=1).round(4).tolist()]


@dataclass(frozen=True, eq=False)
class Profile:
    reader: Reader
    reads: int
    aided_reads: int
    counts: Floats
    task: Task
    trust: Trust

    @property
    def warning(self) -> str:
        return self.trust.warning(self.reader.name)

    @property
    def sensitivity(self) -> float | None:
        """Over unaided and aided reads together."""
        return Record(self.record(False).counts + self.record(True).counts, self.task.single).sensitivity

    def record(self, aided: bool, *bases: Basis) -> Record:
        """Counts against references and colleagues together, or on the bases named."""
        chosen = list(bases or (Basis.REFERENCE, Basis.ESTIMATED))
        return Record(self.counts[int(aided), chosen].sum(axis=0), self.task.single, self.reader.rating)

    @property
    def model_agreement(self) -> float | None:
        return Record(self.counts[:, Basis.MODEL].sum(axis=0), self.task.single).accuracy

    def cells(self) -> list[object]:
        """Under `HEADER`."""
        return [
            self.reader.name + " (simulated)" * self.reader.simulated,
            self.reads,
            *(round(self.record(False, basis).cases) for basis in (Basis.REFERENCE, Basis.ESTIMATED)),
            *map(share, (self.record(False).accuracy, self.record(True).accuracy, self.model_agreement)),
            share(self.sensitivity),
        ]

    def as_json(self) -> dict[str, Any]:
        """The top level and `labels` describe unaided reads; `aided` has the same layout."""
        head = {"reader": self.reader.name, "reads": self.reads, "simulated": self.reader.simulated}
        head |= {"proven": self.trust.proven, "set_aside": self.trust.blank + self.trust.hasty}
        head |= {"warning": self.warning}
        aided = {"reads": self.aided_reads} | self._layout(aided=True)
        return head | self._layout(aided=False) | {"aided": aided, "model_agreement": self.model_agreement}

    def _layout(self, aided: bool) -> dict[str, Any]:
        record, labels = self.record(aided), {}
        found, cleared = record.competence(), record.competence(present=False)
        for at, label in enumerate(self.task.labels):
            counts = record.counts[0, at] if self.task.single else record.counts[at]
            labels[label] = {"competence": vars(found[at]), "confusion": counts.round(3).tolist()}
            labels[label] |= {} if self.task.single else {"specificity": vars(cleared[at])}
        scored, estimated = (
            round(self.record(aided, basis).cases) for basis in (Basis.REFERENCE, Basis.ESTIMATED)
        )
        accuracy = record.accuracy and round(record.accuracy, 6)
        return {"accuracy": accuracy, "scored": scored, "estimated": estimated, "labels": labels}


def profiles(project: Project) -> list[Profile]:
    """Everyone who is on the team or has read, by name."""
    with project.reading() as tx:
        state, reads = State(project, tx), derived.count_reads(tx)
        found = [
            Profile(reader, *reads.get(reader.key, (0, 0)), counts, project.task, state.team.trust_in(reader))
            for reader, counts in zip(state.readers, state.counts, strict=True)
            if reader.active or reader.key in reads
        ]
    return sorted(found, key=lambda profile: profile.reader.name.casefold())
