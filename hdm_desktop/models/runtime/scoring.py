"""Feeding images to a scorer."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from threading import Lock

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from hdm_desktop.domain.errors import HdmError, ImageError
from hdm_desktop.domain.records import ImageFile
from hdm_desktop.hooks import registry
from hdm_desktop.hooks.parts import Question
from hdm_desktop.imaging.files import as_shown
from hdm_desktop.models.messages import Scored
from hdm_desktop.models.runtime.device import best_device

Pixels = NDArray[np.uint8]
Output = NDArray[np.float32]


class Scoring:
    def __init__(self, question: Question) -> None:
        device, (scorer, model) = best_device(), registry.owner(registry.plugins().scorers, question.model)
        # A plugin is asked only about the labels that it knows. The others get a constant, which says nothing.
        self._known = np.array([bool(label) for label in question.labels], bool)
        asked = replace(question, model=model, labels=tuple(filter(None, question.labels)))
        self._network, self._batch = scorer.load(asked, device.name), device.batch
        self._turn = nullcontext() if device.name == "cpu" else Lock()

    def score(self, images: dict[int, ImageFile]) -> Iterator[Scored]:
        """A reply for each batch, in order.

        Each thread decodes and runs its own batch. On a CPU that is faster than all cores on one batch,
        and does not stall when the window takes a core. A GPU runs one batch while the others are decoded.
        """
        items, threads = list(images.items()), torch.get_num_threads()
        batches = [dict(items[start : start + self._batch]) for start in range(0, len(items), self._batch)]
        running: deque[Future[Scored]] = deque()
        try:
            with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
                for batch in batches:
                    running.append(pool.submit(self._score_batch, batch))
                    if len(running) > threads:
                        yield running.popleft().result()
                yield from (future.result() for future in running)
        finally:
            torch.set_num_threads(threads)

    def _score_batch(self, images: dict[int, ImageFile]) -> Scored:
        pixels, failures = {}, {}
        for key, file in images.items():
            try:
                pixels[key] = self._prepare(file)
            except ImageError as error:
                failures[key] = str(error)
        with torch.inference_mode(), self._turn:
            outputs = dict(zip(pixels, self._run(list(pixels.values())), strict=True))
        failures |= {
            k: "the model's output is not finite" for k, v in outputs.items() if not np.isfinite(v).all()
        }
        return Scored({key: value for key, value in outputs.items() if key not in failures}, failures)

    def occlude(self, image: ImageFile, grid: int) -> Iterator[list[Output]]:
        """The output for the image as it is, then with each square of a grid blurred out, a row at a time."""
        whole = self._prepare(image)
        blurred = np.asarray(Image.fromarray(whole).filter(ImageFilter.GaussianBlur(len(whole) / grid / 2)))
        rows, columns = (np.arange(length) * grid // length for length in whole.shape[:2])
        yield self._run([whole])
        for down in range(grid):
            masks = [(rows == down)[:, None, None] & (columns == across)[:, None] for across in range(grid)]
            yield self._run([np.where(mask, blurred, whole) for mask in masks])

    def _prepare(self, file: ImageFile) -> Pixels:
        small = as_shown(file).resize(self._network.size, self._network.resample, reducing_gap=3)
        return np.asarray(small.convert("RGB"))

    def _forward(self, pixels: Pixels) -> Output:
        found, asked = np.asarray(self._network.run(pixels), np.float32), int(self._known.sum())
        if found.ndim != 2 or len(found) != len(pixels) or found.shape[1] < max(asked, 1):
            raise HdmError(
                f"It gave shape {found.shape}, where {len(pixels)} rows of at least {max(asked, 1)} numbers were due."
            )
        scores = np.zeros((len(found), len(self._known)), np.float32)
        scores[:, self._known] = found[:, :asked]
        return np.hstack([scores, found[:, asked:]])

    def _run(self, pixels: list[Pixels]) -> list[Output]:
        """If memory runs out, this and all later batches are halved."""
        outputs: list[Output] = []
        while len(outputs) < len(pixels):
            part = pixels[len(outputs) : len(outputs) + self._batch]
            try:
                outputs += list(self._forward(np.stack(part)))
            except RuntimeError as error:  # only CUDA has an error type of its own for this
                if len(part) == 1 or "memory" not in str(error):
                    raise
                self._batch = len(part) // 2
        return outputs
