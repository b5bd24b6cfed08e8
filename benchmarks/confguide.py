"""ConfGuide's experiment on nih, with any VLM as the simulated reader of the flagged labels.

The reader sees the image and a flagged label (CRC++), or those and the guidance (ConfGuide). The control
repeats ConfGuide on a blank image: whatever it scores there does not come from the radiograph.
"""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.metrics import f1_score, recall_score

from benchmarks import datasets
from benchmarks.report import table
from hdm_desktop.domain.records import ImageFile, Model
from hdm_desktop.exchange import prompt_file
from hdm_desktop.imaging import files
from hdm_desktop.models import catalogue
from hdm_desktop.models.messages import Write
from hdm_desktop.models.worker import Worker
from hdm_desktop.workflow.guiding import whole_sentences

SUBJECT = "chest radiograph"
QUESTION = "This is a chest radiograph. {arguments}Is {label} present? Answer yes or no."


def _ask(worker: Worker, model: Model, image: ImageFile, prompts: list[str], length: int) -> list[str]:
    *_, last = worker.ask(Write(model, image, tuple(prompts), length))
    return [text.strip() for text in last.texts]


def _arguments(worker: Worker, model: Model, image: ImageFile, labels: list[str]) -> list[str]:
    texts = prompt_file.parse_prompts("")
    prompts = [
        prompt_file.fill(side, SUBJECT, label)
        for label in labels
        for side in (texts.in_favour, texts.against)
    ]
    written = list(map(whole_sentences, _ask(worker, model, image, prompts, texts.most_tokens)))
    return [f"For: {pro} Against: {con} " for pro, con in zip(written[::2], written[1::2], strict=True)]


def _read(
    worker: Worker, model: Model, image: ImageFile, labels: list[str], arguments: list[str]
) -> list[bool]:
    prompts = [
        QUESTION.format(arguments=text, label=label) for label, text in zip(labels, arguments, strict=True)
    ]
    return [answer.lower().startswith("yes") for answer in _ask(worker, model, image, prompts, 3)]


def main(data: Path, guide: str, reader: str, cases: int, alpha: float) -> None:
    dataset = datasets.load(data, "nih")
    known, labels = dataset.split(0, 0.7), list(dataset.task.labels)
    made, rows = (
        dataset.calibrate(known, 0),
        np.random.default_rng(0).permutation(np.flatnonzero(~known))[:cases],
    )
    flagged = made.predict(
        dataset.task, dataset.sample.outputs[rows]
    ).probabilities >= made.held_out.thresholds(dataset.task, alpha)
    guide_model, reader_model = (catalogue.fetch(spec) for spec in (guide, reader))
    alone, guided = np.zeros_like(flagged), np.zeros_like(flagged)
    with closing(Worker()) as worker, tempfile.TemporaryDirectory() as work:
        Image.new("L", (512, 512), 128).save(Path(work, "blank.png"))
        blank = files.describe(Path(work, "blank.png"))
        control = flagged & _read(
            worker, reader_model, blank, labels, _arguments(worker, guide_model, blank, labels)
        )
        for at in np.flatnonzero(flagged.any(axis=1)):
            image = files.describe(dataset.folder / "images" / f"{dataset.names[rows[at]]}.jpg")
            asked = np.array(labels)[flagged[at]].tolist()
            guided[at, flagged[at]] = _read(
                worker, reader_model, image, asked, _arguments(worker, guide_model, image, asked)
            )
            alone[at, flagged[at]] = _read(worker, reader_model, image, asked, [""] * len(asked))
    truth = dataset.sample.ticks[rows]
    ways = {
        "Sets alone": flagged,
        "With a reader (CRC++)": alone,
        "With guidance": guided,
        "Control: blank image": control,
    }
    lines = [
        [f"{a.title()} F1", *(f"{f1_score(truth, v, average=a, zero_division=0):.2f}" for v in ways.values())]
        for a in ("micro", "macro")
    ]
    lines.append(["Flags kept", *(f"{v.sum() / flagged.sum():.0%}" for v in ways.values())])
    recalls = np.transpose([recall_score(truth, v, average=None, zero_division=0) for v in ways.values()])
    lines += [
        [f"Recall, {label} ({n})", *(f"{r:.0%}" for r in row)]
        for label, n, row in zip(labels, truth.sum(axis=0), recalls, strict=True)
        if n
    ]
    table(f"{len(rows)} held-back nih films, alpha {alpha}, simulated reader {reader}", ["", *ways], lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--guide", default=catalogue.DEMO_VLM)
    parser.add_argument("--reader", default=catalogue.DEMO_VLM)
    parser.add_argument("--cases", type=int, default=24)
    parser.add_argument("--alpha", type=float, default=0.45)
    main(**vars(parser.parse_args()))
