"""Simulated cases with a known truth, and ways to put them into a project."""

import csv
from dataclasses import dataclass
from itertools import count

import numpy as np
from PIL import Image
from pydicom import Dataset, uid

from hdm_desktop.domain.task import Kind, Task
from hdm_desktop.workflow import advising, calibrating, importing_tables
from hdm_desktop.workflow.importing_images import import_images

CHEST = Task("Chest", Kind.MULTI, ("Effusion", "Nodule", "Pneumothorax"), ("Pneumothorax",), audit=0)
CELLS = Task("Cells", Kind.SINGLE, ("red", "white", "platelet", "blast"), audit=0)
_FILES = count()


@dataclass
class World:
    task: Task
    names: list
    scores: np.ndarray
    ticks: np.ndarray

    def labels(self, row):
        return tuple(label for label, on in zip(self.task.labels, self.ticks[row], strict=True) if on)


def draw(task, rng, cases, signal=2.5, prevalence=0.3):
    """(scores, ticks): each label's score is a noisy view of its truth."""
    labels = len(task.labels)
    if task.single:
        ticks = np.eye(labels, dtype=int)[rng.integers(labels, size=cases)]
    else:
        ticks = (rng.random((cases, labels)) < prevalence).astype(int)
    logits = signal * (ticks - 0.5) + rng.standard_normal(ticks.shape)
    scores = (
        np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
        if task.single
        else 1 / (1 + np.exp(-logits))
    )
    return scores, ticks


def world(task, cases, seed=0, **how):
    return World(
        task, [f"c{n:04}" for n in range(cases)], *draw(task, np.random.default_rng(seed), cases, **how)
    )


def misread(task, rng, ticks, error):
    if not task.single:
        return ticks ^ (rng.random(ticks.shape) < error)
    labels = ticks.shape[1]
    shift = rng.integers(1, labels, len(ticks)) * (rng.random(len(ticks)) < error)
    return np.eye(labels, dtype=int)[(ticks.argmax(axis=1) + shift) % labels]


def table(project, header, rows):
    path = project.folder.parent / f"table{next(_FILES)}.csv"
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([header, *rows])
    return [path]


def add_scores(project, names, scores, **how):
    rows = [[name, *row] for name, row in zip(names, scores, strict=True)]
    return importing_tables.import_scores(
        project, table(project, ["case", *project.task.labels], rows), **how
    )


def add_references(project, names, ticks):
    rows = [[name, *row] for name, row in zip(names, ticks, strict=True)]
    return importing_tables.import_references(project, table(project, ["case", *project.task.labels], rows))


def add_reads(project, reader, names, ticks, aided=False):
    rows = [[name, reader, int(aided), *row] for name, row in zip(names, ticks, strict=True)]
    return importing_tables.import_reads(
        project, table(project, ["case", "reader", "aided", *project.task.labels], rows)
    )


def calibrated(project, cases=400, known=300, errors=None, **how):
    """Scores for all cases; references and the team's reads for the first `known`."""
    made, rng = world(project.task, cases, **how), np.random.default_rng(1)
    add_scores(project, made.names, made.scores)
    add_references(project, made.names[:known], made.ticks[:known])
    for reader, error in ({"ana": 0.03, "bo": 0.15, "cy": 0.1} if errors is None else errors).items():
        add_reads(project, reader, made.names[:known], misread(project.task, rng, made.ticks[:known], error))
    calibrating.calibrate(project)
    return made


def add_images(project, names):
    """Only cases with an image are in queues."""
    folder = project.folder.parent / f"images{next(_FILES)}"
    for name in names:
        png(folder / f"{name}.png", [next(_FILES), 1], (8, 8))
    return import_images(project, [folder])


def advice(project, name):
    (found,) = advising.advise(project, [name])
    return found


def png(path, seed=0, size=(40, 30)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(256, size=size, dtype=np.uint8)).save(path, "PNG")
    return path


def dicom(path, pixels, photometric="MONOCHROME2", bits=None, **attributes):
    dataset = Dataset()
    dataset.SOPClassUID, dataset.Modality = uid.ComputedRadiographyImageStorage, "CR"
    dataset.StudyInstanceUID = uid.generate_uid()
    dataset.set_pixel_data(pixels, photometric, bits or 8 * pixels.itemsize)
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path
