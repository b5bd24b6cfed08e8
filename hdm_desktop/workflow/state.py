"""What holds for the whole project, read once in a transaction and only as far as it is needed."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time
from functools import cached_property
from typing import Any

import numpy as np

from hdm_desktop.decide.arrays import Bools, Floats, Ints, question_shape
from hdm_desktop.decide.fusion import Fusion
from hdm_desktop.decide.policy import Policy
from hdm_desktop.decide.profiles import Basis
from hdm_desktop.domain.records import Model, Reader
from hdm_desktop.domain.task import Routing
from hdm_desktop.domain.words import fold
from hdm_desktop.store import answers, derived, outputs, readers, settings, sql
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow import fits
from hdm_desktop.workflow.project import Project

REFERENCE_CHECK = "reference_check"  # the setting that `sampling.check_references` gives


@dataclass
class State:
    """Make a new one after changing readers, models or fits."""

    project: Project
    tx: Tx

    @cached_property
    def settings(self) -> dict[str, Any]:
        return settings.load(self.tx)

    @cached_property
    def readers(self) -> list[Reader]:
        return readers.everyone(self.tx)

    @cached_property
    def active(self) -> Bools:
        return np.array([reader.active for reader in self.readers], bool)

    @property
    def alone(self) -> bool:
        return int(self.active.sum()) <= 1

    @property
    def reads_to_agree(self) -> int:
        """How many unaided reads make an audit case's reference."""
        return 1 if self.alone else 2

    @property
    def me(self) -> Reader | None:
        """The actor, if they are known as a reader."""
        return next((r for r in self.readers if fold(r.name) == fold(self.project.actor)), None)

    @cached_property
    def retired_labels(self) -> dict[int, str]:
        names = settings.label_names(self.tx)
        return {key: name for key, name in names.items() if key not in self.project.label_keys}

    def reader_rows(self, keys: list[int]) -> Ints:
        return np.searchsorted([reader.key for reader in self.readers], keys)

    def model(self, role: str) -> Model | None:
        """The active "scorer" or "guide"."""
        return outputs.load_model(self.tx, key) if (key := self.settings.get(role)) else None

    @property
    def wanted(self) -> dict[str, Any]:
        """What a calibration must have been made for, or else it is stale."""
        task = self.project.task
        made_for = {"model": self.settings.get("scorer"), "label list": list(self.project.label_keys)}
        critical = self.project.pack(self.project.mask(task.critical))
        return made_for | {"alpha": task.alpha, "critical labels": critical, "method": task.sets.value}

    @cached_property
    def last_fit(self) -> fits.Fit | None:
        return fits.load_fit(self.project, self.tx)

    @cached_property
    def stale(self) -> list[str]:
        """What has changed since the last calibration."""
        made_for = self.last_fit.provenance.made_for if self.last_fit else self.wanted
        return [name for name, value in self.wanted.items() if made_for[name] != value]

    @property
    def references_unlike(self) -> bool:
        """Whether the imported references were found to be no random sample of the cases."""
        return bool(self.settings.get(REFERENCE_CHECK, {}).get("unlike"))

    @property
    def withdrawn(self) -> bool:
        """Whether that leaves the project without a guarantee, until audit cases restore it."""
        made = self.last_fit and not self.stale and self.last_fit.provenance
        return self.references_unlike and not (made and (made.carried_from or not made.on_imported))

    @property
    def fit(self) -> fits.Fit | None:
        """The calibration, unless there is none or it is stale or withdrawn."""
        return None if self.stale or self.withdrawn else self.last_fit

    @cached_property
    def team(self) -> fits.TeamFit:
        return fits.load_team(self.project, self.tx, len(self.readers))

    @cached_property
    def counts(self) -> Floats:
        """(R, 2, 3, Q, C, C), as `profiles.tabulate` gives them."""
        task, stored = self.project.task, derived.load_profiles(self.tx)
        questions, classes = question_shape(len(task.labels), task.single)
        counts = np.zeros((len(self.readers), 2, len(Basis), questions, classes, classes))
        for row, reader in enumerate(self.readers):
            if reader.key in stored:
                counts[row] = stored[reader.key].reshape(counts.shape[1:])
        return counts

    @cached_property
    def reads(self) -> Ints:
        """(R, 2) cases read, and those read with advice."""
        stored = derived.count_reads(self.tx)
        return np.array([stored.get(reader.key, (0, 0)) for reader in self.readers], int).reshape(-1, 2)

    @cached_property
    def policy(self) -> Policy:
        fit, team = self.fit, self.team
        return Policy(
            task=self.project.task,
            counts=team.counts[:, Basis.REFERENCE],
            estimated=team.counts[:, Basis.ESTIMATED],
            base_rates=team.judge.base_rates,
            fusion=replace(fit.fusion if fit else Fusion(), copying=team.copying),
            rejector=fit.rejector if fit else None,
            cut=team.cut,
            ratings=np.array([reader.rating for reader in self.readers], float),
            team=self.active,
            trusted=np.array([team.trust_in(reader).proven for reader in self.readers], bool),
        )

    @cached_property
    def signed_today(self) -> dict[int, int]:
        """By key, for the readers who have a daily capacity."""
        limited = [reader.key for reader in self.readers if reader.capacity is not None]
        midnight = datetime.combine(date.today(), time())
        return answers.signed_since(self.tx, limited, sql.now(midnight)) if limited else {}

    def room_today(self, reader: Reader) -> int | None:
        """How many more cases the reader may be given today; None for any number."""
        return (
            None
            if reader.capacity is None
            else max(0, reader.capacity - self.signed_today.get(reader.key, 0))
        )

    def budget_spent(self) -> bool:
        """Whether the default method has used up the further reads that the task allows."""
        task = self.project.task
        if task.budget is None or task.routing is not Routing.DEFAULT:
            return False
        spent, cases = derived.spending(self.tx)
        return spent >= task.budget * cases
