"""Calibrations and the team's fit as the store keeps them: plain facts and named arrays."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np

from hdm_desktop.decide.arrays import Floats
from hdm_desktop.decide.calibration import Calibration, Scored
from hdm_desktop.decide.deferral import Rejector
from hdm_desktop.decide.fusion import Fusion
from hdm_desktop.decide.head import Head
from hdm_desktop.decide.policy import NEVER
from hdm_desktop.decide.profiles import Judge
from hdm_desktop.decide.scope import Scope
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Reader
from hdm_desktop.domain.trust import Trust
from hdm_desktop.store import derived
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow.project import Project

T = TypeVar("T")
_SAMPLES = ("fitting", "held_out")


@dataclass(frozen=True)
class Provenance:
    """What a calibration was made for and from."""

    made_for: dict[str, Any]
    references: int
    last_reference: int
    scored: int
    patients: int  # the n of the promise
    bound: float
    own_reading: bool
    body_parts: list[str]
    laterals: bool
    carried_from: str = ""
    on_imported: bool = True  # imported references were taken to stand for the project's cases


@dataclass(frozen=True, eq=False)
class Fit:
    calibration: Calibration
    fusion: Fusion
    rejector: Rejector
    provenance: Provenance


@dataclass(frozen=True, eq=False)
class TeamFit:
    """All that decisions know of the readers. It is held still between fits, so that stored routes stay true.

    The judge and the (R, 2, Q, C, C) unaided `counts`, against references and estimated, have one row more
    than there were readers. That serves those who join later.
    """

    judge: Judge
    copying: float | None
    counts: Floats
    trust: Mapping[int, Trust]  # by the reader's key
    last_read: int
    last_reference: int
    cut: float = -NEVER

    def trust_in(self, reader: Reader) -> Trust:
        return self.trust.get(reader.key, Trust())


def save_fit(tx: Tx, fit: Fit) -> None:
    calibration = fit.calibration
    head, scope = calibration.head, calibration.scope
    arrays: dict[str, Any] = {
        "weights": head.weights,
        "bias": head.bias,
        "fusion": fit.fusion.weights,
        "rejector": fit.rejector.weights,
    }
    arrays |= {"thresholds": calibration.thresholds, "positives": calibration.positives}
    arrays |= {"examples": scope.examples} if scope else {}
    for sample in _SAMPLES:
        arrays |= {f"{sample}.{name}": array for name, array in vars(getattr(calibration, sample)).items()}
    facts = {
        "single": head.single,
        "per_label": calibration.per_label,
        "bounded": calibration.bounded,
        "limit": scope and scope.limit,
    }
    derived.save_fit(tx, "calibration", facts | {"provenance": vars(fit.provenance)}, arrays)


def load_fit(project: Project, tx: Tx) -> Fit | None:
    def build(facts: dict[str, Any], arrays: derived.Arrays) -> Fit:
        calibration = Calibration(
            Head(arrays["weights"], arrays["bias"], facts["single"]),
            facts["per_label"],
            facts["bounded"],
            Scope(arrays["examples"], facts["limit"]) if "examples" in arrays else None,
            arrays["thresholds"],
            arrays["positives"],
            *(Scored(*(arrays[f"{sample}.{field.name}"] for field in fields(Scored))) for sample in _SAMPLES),
        )
        return Fit(
            calibration,
            Fusion(arrays["fusion"]),
            Rejector(arrays["rejector"]),
            Provenance(**facts["provenance"]),
        )

    return _cached(project, tx, "calibration", build)


def save_team(tx: Tx, team: TeamFit) -> None:
    facts = {
        "copying": team.copying,
        "cut": team.cut,
        "model_trust": team.judge.trust,
        "readers": [[key, vars(trust)] for key, trust in team.trust.items()],
        "last_read": team.last_read,
        "last_reference": team.last_reference,
    }
    arrays = {"confusion": team.judge.confusion, "base_rates": team.judge.base_rates, "counts": team.counts}
    derived.save_fit(tx, "team", facts, arrays)


def has_team(tx: Tx) -> bool:
    """A migration leaves none, and a lead's program then rebuilds the project."""
    return derived.fit_version(tx, "team") is not None


def load_team(project: Project, tx: Tx, readers: int) -> TeamFit:
    def build(facts: dict[str, Any], arrays: derived.Arrays) -> TeamFit:
        return TeamFit(
            Judge(arrays["confusion"], arrays["base_rates"], facts["model_trust"]),
            facts["copying"],
            arrays["counts"],
            {key: Trust(**trust) for key, trust in facts["readers"]},
            facts["last_read"],
            facts["last_reference"],
            facts["cut"],
        )

    if (team := _cached(project, tx, "team", build)) is None:
        raise HdmError("This project is being upgraded. A lead must open it once to finish that.")
    rows = np.minimum(np.arange(readers), len(team.counts) - 1)
    judge = replace(team.judge, confusion=team.judge.confusion[rows])
    return replace(team, judge=judge, counts=team.counts[rows])


def _cached(
    project: Project, tx: Tx, name: str, build: Callable[[dict[str, Any], derived.Arrays], T]
) -> T | None:
    if (version := derived.fit_version(tx, name)) is None:
        return None
    entry: tuple[str, T] | None = project.cache.get(name)
    if entry is None or entry[0] != version:
        entry = project.cache[name] = version, build(*derived.load_fit(tx, name))
    return entry[1]
