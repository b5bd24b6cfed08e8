"""The public data as arrays, read and scored by the product's own code."""

import hashlib
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from hdm_desktop.decide.arrays import Bools, Floats, Ints, as_answers
from hdm_desktop.decide.calibration import Calibration, Sample, calibrate
from hdm_desktop.decide.votes import Votes
from hdm_desktop.domain.draws import sets_thresholds
from hdm_desktop.domain.task import Task
from hdm_desktop.exchange import tables
from hdm_desktop.exchange.task_file import read_task
from hdm_desktop.hooks.parts import Question
from hdm_desktop.imaging import files
from hdm_desktop.imaging.phantom.writer import write_phantom
from hdm_desktop.models import catalogue
from hdm_desktop.models.messages import Score
from hdm_desktop.models.worker import Worker

SOURCES = {
    "nih": ("nih", "task.toml", None),
    "chexpert": ("chexpert", "task.toml", "scores-zeroshot.csv"),
    "chexpert-five": ("chexpert", "task-five.toml", "scores-five.csv"),
    "blood": ("blood", "task.toml", None),
    "imagenet16h": ("imagenet16h", "task.toml", "scores-vgg19.csv"),
    "cifar10h": ("cifar10h", "task.toml", "scores-densenet.csv"),
}
# The other readers of these two made the references.
INDEPENDENT = {"nih": ("r4343880271", "r4343882583"), "chexpert": ("bc4", "bc6", "bc8")}


@dataclass(frozen=True, eq=False)
class Dataset:
    folder: Path
    task: Task
    names: list[str]
    sample: Sample
    per_label: bool

    @property
    def truth(self) -> Ints:
        return as_answers(self.sample.ticks, self.task.single)

    def split(self, seed: int, share: float) -> Bools:
        """The cases of a random share of the patients."""
        # The extra 1 matters: default_rng(0).permutation happens to sort imagenet16h by class.
        patients = self.sample.patients.max() + 1
        return np.random.default_rng([1, seed]).permutation(patients)[self.sample.patients] < round(
            share * patients
        )

    def held(self, seed: int) -> Bools:
        """The cases that would set thresholds in a project with this seed."""
        return np.array([sets_thresholds(seed, str(patient)) for patient in self.sample.patients])

    def calibrate(self, known: Bools, seed: int) -> Calibration:
        held = self.held(seed)
        return calibrate(self.task, self.sample[known & ~held], self.sample[known & held], self.per_label)

    def votes(self) -> Votes:
        """The real reads of the readers who are independent of the references."""
        reads, row = (
            tables.read_reads(self.folder / "reads.csv", self.task),
            {n: at for at, n in enumerate(self.names)},
        )
        kept = np.isin(reads.readers, INDEPENDENT.get(self.folder.name, reads.readers))
        readers = np.unique(np.array(reads.readers)[kept], return_inverse=True)[1]
        answers = as_answers(reads.ticks[kept], self.task.single)
        return Votes(
            np.array([row[case] for case in reads.cases])[kept],
            readers,
            answers,
            np.zeros(len(readers), bool),
        )


@cache
def load(data: Path, name: str) -> Dataset:
    folder, task_file, scores_file = SOURCES[name]
    task = read_task(data / folder / task_file)
    references = tables.read_references(data / folder / "references.csv", task)
    if scores_file:
        scores = tables.read_scores(data / folder / scores_file, task)
        row = {case: at for at, case in enumerate(scores.cases)}
        outputs = scores.scores[[row[case] for case in references.cases]]
    else:
        outputs = embed([data / folder / "images" / f"{case}.jpg" for case in references.cases])
    units = [patient or case for patient, case in zip(references.patients, references.cases, strict=True)]
    sample = Sample(outputs, references.ticks, np.unique(units, return_inverse=True)[1])
    return Dataset(data / folder, task, references.cases, sample, bool(scores_file))


def embed(paths: Sequence[Path], spec: str = "dinov2-small") -> Floats:
    """Embeddings from the worker, kept in the user's cache between runs."""
    model, images = catalogue.fetch(spec), [files.describe(path) for path in paths]
    digest = hashlib.sha256(repr((model, [image.sha256 for image in images])).encode()).hexdigest()
    kept = user_cache_path("hdm-desktop", ensure_exists=True) / f"benchmark-{digest[:24]}.npy"
    if not kept.exists():
        with closing(Worker()) as worker:
            replies = worker.ask(Score(Question(model), dict(enumerate(images))))
            outputs = {key: output for reply in replies for key, output in reply.outputs.items()}
        np.save(kept, np.array([outputs[key] for key in range(len(images))]))
    return np.load(kept)


def full_size(films: Sequence[Path], folder: Path) -> list[Path]:
    """Films enlarged to 3056 x 2544 and saved as uncompressed 12-bit DICOM."""
    for film in films:
        pixels = np.asarray(files.as_shown(files.describe(film)).convert("L").resize((2544, 3056)))
        write_phantom(folder / f"{film.stem}.dcm", pixels.astype(np.uint16) * 16)
    return [folder / f"{film.stem}.dcm" for film in films]
