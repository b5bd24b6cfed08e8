"""nih from no references and no profiles to the last label, through the workflow that the window calls.

The two independent radiologists give their real reads. An adjudicator gives the data's reference.
"""

import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import datasets
from benchmarks.datasets import Dataset
from benchmarks.report import arguments, mean, table
from hdm_desktop.domain.records import Answer
from hdm_desktop.store import cases, outputs, settings
from hdm_desktop.workflow import (
    adjudicating,
    advising,
    calibrating,
    modelling,
    opening,
    queues,
    signing,
    team,
    upkeep,
)
from hdm_desktop.workflow.importing_images import import_images
from hdm_desktop.workflow.project import Project

READERS = datasets.INDEPENDENT["nih"]
ROUND = 25  # reads by each reader between the lead's visits


def _fill(project: Project, dataset: Dataset) -> None:
    """The cases, with the embeddings that `hdm score` would give them."""
    modelling.choose_model(project, "dinov2-small")
    import_images(project, [dataset.folder / "images"])
    with project.writing() as tx:
        keys = list(cases.ensure(tx, dataset.names, project.task.seed).values())
        cases.set_patients(tx, dict(zip(keys, map(str, dataset.sample.patients), strict=True)))
        outputs.save_scores(
            tx, settings.load(tx)["scorer"], dict(zip(keys, dataset.sample.outputs, strict=True))
        )
        upkeep.rebuild(project, tx)
    team.add_readers(project, READERS)


def _run(project: Project, dataset: Dataset, answers: np.ndarray) -> tuple[float, ...]:
    _fill(project, dataset)
    row, reads, adjudications, audit_reads = {name: at for at, name in enumerate(dataset.names)}, 0, 0, 0
    while True:
        before = reads + adjudications
        for number, reader in enumerate(map(project.acting_as, READERS)):
            for entry in list(queues.list_cases(reader).entries)[:ROUND]:
                advice = signing.sign(
                    reader, entry.key, Answer(project.names(answers[number, row[entry.name]]))
                )
                reads, audit_reads = reads + 1, audit_reads + advice.audit
        for key, name in adjudicating.disputes(project):
            adjudicating.set_reference(
                project, key, Answer(project.names(dataset.sample.ticks[row[name]] == 1))
            )
            adjudications += 1
        if calibrating.is_due(project):
            calibrating.calibrate(project, by_hand=False)
        elif reads + adjudications == before:
            break
    final = np.array(
        [project.mask(advice.decision.labels) for advice in advising.advise(project, dataset.names)]
    )
    return reads, audit_reads, adjudications, reads + adjudications, (final != dataset.sample.ticks).mean()


def main(data: Path, splits: int) -> None:
    dataset, found = datasets.load(data, "nih"), []
    votes, truth = dataset.votes(), dataset.sample.ticks
    answers = np.zeros((len(READERS), *truth.shape), bool)
    answers[votes.reader, votes.case] = votes.answers
    for seed in range(splits):
        with (
            tempfile.TemporaryDirectory() as folder,
            closing(opening.create(Path(folder), replace(dataset.task, seed=seed))) as project,
        ):
            found.append(_run(project, dataset, answers))
    *costs, errors = np.transpose(found)
    differ, twice = (answers[0] != answers[1]).any(axis=1), 2 * len(truth)
    left = ((answers[0] != truth) & ~differ[:, None]).mean()
    rows = [
        ["The program", *(mean(cost, 0, False) for cost in costs), mean(errors, 2)],
        [
            "Everything twice, any difference adjudicated",
            twice,
            0,
            differ.sum(),
            twice + differ.sum(),
            f"{left:.2%}",
        ],
        ["Everything twice, differences by a coin", twice, 0, 0, twice, f"{(answers != truth).mean():.2%}"],
    ]
    table(
        "810 nih films from nothing",
        ["Way", "Reads", "Of those, audits", "Adjudications", "In all", "Error per label"],
        rows,
    )


if __name__ == "__main__":
    chosen = arguments(__doc__, ["nih"], splits=10)
    main(chosen.data, chosen.splits)
