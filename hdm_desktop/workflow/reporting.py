"""What the quality report says. It names readers, and no case or patient."""

from collections.abc import Iterator

import numpy as np

from hdm_desktop.domain.exports import Chart, Section, Table
from hdm_desktop.domain.words import share
from hdm_desktop.workflow import changes, comparing, overview, profiling, promise
from hdm_desktop.workflow.project import Project


def quality(project: Project) -> list[Section]:
    progress = overview.overview(project)
    counts = Table(["route", "cases"], [[action.value, f"{n:,}"] for action, n in progress.actions.items()])
    text = f"{progress} {changes.summary(progress.changes, named=False)}".strip()
    return [Section("Progress", text, counts), *_sets(project), *_readers(project)]


def _sets(project: Project) -> Iterator[Section]:
    task, made, found = project.task, promise.promise(project), promise.gather_evidence(project)
    if not (found and made.misses):
        yield Section("Prediction sets", made.sentence)
        return
    curve, seen, misses = found.held_out, found.observed, made.misses
    alphas, tolerated = curve.alphas.tolist(), "Tolerated miss rate (alpha)"
    charts = [
        Chart(tolerated, "Miss rate", alphas, curve.risks.tolist(), diagonal=True, mark=task.alpha),
        Chart(tolerated, "Labels in a set", alphas, curve.sizes.tolist(), mark=task.alpha),
    ]
    yield Section("Prediction sets", f"{made.sentence} {made.watch} {made.warning}", charts=charts)
    enough = misses.count >= promise.fewest(task.alpha)
    rows = [
        [label, int(misses.count[at]), share(misses.share[at]) if enough[at] else "never ruled out"]
        for at, label in enumerate(task.labels)
    ]
    spans, named = (misses.low[enough].tolist(), misses.high[enough].tolist()), project.names(enough)
    yield Section(
        "Misses by label",
        "How often a calibration patient's set left out a label that they had, with 95% intervals. The dashed line "
        "is alpha, which binds only the average and the critical labels.",
        Table(["label", "patients with it", "missed"], rows),
        [Chart("Miss rate", "", named, misses.share[enough].tolist(), spans, mark=task.alpha)] * bool(named),
    )
    spans = seen.low.tolist(), seen.high.tolist()
    yield Section(
        "Reliability",
        "On the dashed line, a stated 30% comes true 30% of the time.",
        charts=[
            Chart(
                "Stated probability", "Share present", found.stated.tolist(), seen.share.tolist(), spans, True
            )
        ],
    )


def _readers(project: Project) -> Iterator[Section]:
    found = profiling.profiles(project)
    about = "Accuracy is against references that do not rest on the read, or estimated from colleagues' unaided reads."
    table = Table(profiling.HEADER, [profile.cells() for profile in found])
    warnings = filter(None, (profile.warning for profile in found))
    yield Section("Readers", " ".join([about, comparing.routing_verdict(found), *warnings]), table)
    if scored := [profile for profile in found if profile.record(False).accuracy is not None]:
        betas = np.array([[(c.mean, c.low, c.high) for c in p.record(False).competence()] for p in scored])
        names = [profile.reader.name for profile in scored]
        charts = [
            Chart(f"{label}: found when present", "", names, mean, (low, high))
            for label, (mean, low, high) in zip(
                project.task.labels, betas.transpose(1, 2, 0).tolist(), strict=True
            )
        ]
        yield Section("Competence by label", "From unaided reads, with 95% intervals.", charts=charts)
