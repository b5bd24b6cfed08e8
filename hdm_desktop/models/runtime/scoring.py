"""Feeding images to a scorer."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from threading import Lock

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from hdm_desktop.domain.errors import ImageError
from hdm_desktop.domain.records import ImageFile
from hdm_desktop.imaging.files import as_shown
from hdm_desktop.models.messages import Scored, Scorer
from hdm_desktop.models.runtime import scorers
from hdm_desktop.models.runtime.device import best_device

Pixels = NDArray[np.uint8]
Output = NDArray[np.float32]


class Scoring:
    def __init__(self, scorer: Scorer) -> None:
        self._device, self._forward = best_device(), scorers.build(scorer)
        self._turn = nullcontext() if self._device.name == "cpu" else Lock()
        self._batch, config = (
            self._device.batch,
            transformers.AutoImageProcessor.from_pretrained(scorer.folder, trust_remote_code=False).to_dict(),
        )
        # The size that it was trained at, but from the whole image: a crop would cut off the apices.
        size = config["crop_size"] if config.get("do_center_crop") else config["size"]
        size = {"shortest_edge": size} if isinstance(size, int) else size
        self._size = tuple(size.get(side) or size["shortest_edge"] for side in ("width", "height"))
        self._resample = Image.Resampling(config.get("resample", Image.Resampling.BICUBIC))
        scale = config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 1
        mean, std = (
            (config["image_mean"], config["image_std"]) if config.get("do_normalize", True) else (0, 1)
        )
        self._mean, self._std = (
            torch.tensor(value, device=self._device.name) / scale for value in (mean, std)
        )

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
        return np.asarray(as_shown(file).resize(self._size, self._resample, reducing_gap=3).convert("RGB"))

    def _run(self, pixels: list[Pixels]) -> list[Output]:
        """If memory runs out, this and all later batches are halved."""
        outputs: list[Output] = []
        while len(outputs) < len(pixels):
            part = pixels[len(outputs) : len(outputs) + self._batch]
            try:
                batch = (torch.from_numpy(np.stack(part)).to(self._device.name) - self._mean) / self._std
                outputs += list(self._forward(batch.permute(0, 3, 1, 2).to(self._device.dtype)).cpu().numpy())
            except RuntimeError as error:  # only CUDA has an error type of its own for this
                if len(part) == 1 or "memory" not in str(error):
                    raise
                self._batch = len(part) // 2
        return outputs
