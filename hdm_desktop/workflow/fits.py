"""Calibrations and the team's fit as the store keeps them: plain facts and named arrays."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np

from hdm_desktop.decide.calibration import Calibration, Scored
from hdm_desktop.decide.deferral import Rejector
from hdm_desktop.decide.fusion import Fusion
from hdm_desktop.decide.head import Head
from hdm_desktop.decide.policy import NEVER
from hdm_desktop.decide.profiles import Judge
from hdm_desktop.decide.scope import Scope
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


@dataclass(frozen=True, eq=False)
class Fit:
    calibration: Calibration
    fusion: Fusion
    rejector: Rejector
    provenance: Provenance


@dataclass(frozen=True, eq=False)
class TeamFit:
    """The judge has one row more than there were readers, which serves those who join later."""

    judge: Judge
    copying: float | None
    cut: float = -NEVER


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
    facts = {"copying": team.copying, "cut": team.cut, "trust": team.judge.trust}
    derived.save_fit(
        tx, "team", facts, {"confusion": team.judge.confusion, "base_rates": team.judge.base_rates}
    )


def load_team(project: Project, tx: Tx, readers: int) -> TeamFit:
    def build(facts: dict[str, Any], arrays: derived.Arrays) -> TeamFit:
        return TeamFit(
            Judge(arrays["confusion"], arrays["base_rates"], facts["trust"]), facts["copying"], facts["cut"]
        )

    team = _cached(project, tx, "team", build)
    assert team, "a project is rebuilt when it is made"
    rows = np.minimum(np.arange(readers), len(team.judge.confusion) - 1)
    return replace(team, judge=replace(team.judge, confusion=team.judge.confusion[rows]))


def _cached(
    project: Project, tx: Tx, name: str, build: Callable[[dict[str, Any], derived.Arrays], T]
) -> T | None:
    if (version := derived.fit_version(tx, name)) is None:
        return None
    entry: tuple[str, T] | None = project.cache.get(name)
    if entry is None or entry[0] != version:
        entry = project.cache[name] = version, build(*derived.load_fit(tx, name))
    return entry[1]
