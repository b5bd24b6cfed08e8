"""A frozen image encoder."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from transformers import AutoModel

from hdm_desktop.domain.errors import ImageError
from hdm_desktop.domain.records import ImageFile
from hdm_desktop.imaging.files import as_shown
from hdm_desktop.models.catalogue import read_config
from hdm_desktop.models.messages import Scored
from hdm_desktop.models.runtime.device import best_device


class Encoder:
    """Embeds an image as its class token and its mean patch token."""

    def __init__(self, folder: Path) -> None:
        self._device = device = best_device()
        self._batch = device.batch
        self._model = AutoModel.from_pretrained(folder, dtype=device.dtype, use_safetensors=True)
        self._model.to(device.name).eval()
        config = read_config(folder, "preprocessor_config.json")
        # The size that it was trained at, but from the whole image: a crop would cut off the apices.
        size = config["crop_size"] if config.get("do_center_crop") else config["size"]
        self._side: int = size if isinstance(size, int) else max(size.values())
        mean, std = (torch.tensor(config[key], device=device.name) for key in ("image_mean", "image_std"))
        self._mean, self._std = 255 * mean, 255 * std

    def score(self, images: dict[int, ImageFile]) -> Iterator[Scored]:
        """A reply for each batch. The next batch is decoded while this one runs."""
        keys, size = list(images), self._batch
        batches = [keys[start : start + size] for start in range(0, len(keys), size)]
        with ThreadPoolExecutor(min(size, torch.get_num_threads())) as pool:
            ahead = pool.map(self._prepare, [images[key] for key in batches[0]])
            for batch, following in zip(batches, [*batches[1:], []], strict=True):
                prepared = dict(zip(batch, ahead, strict=True))
                ahead = pool.map(self._prepare, [images[key] for key in following])
                pixels = {key: value for key, value in prepared.items() if not isinstance(value, str)}
                outputs = dict(zip(pixels, self._embed(list(pixels.values())), strict=True))
                failures = {key: value for key, value in prepared.items() if isinstance(value, str)}
                failures |= {
                    k: "the model's output is not finite"
                    for k, v in outputs.items()
                    if not np.isfinite(v).all()
                }
                yield Scored({key: value for key, value in outputs.items() if key not in failures}, failures)

    def _prepare(self, file: ImageFile) -> NDArray[np.uint8] | str:
        """Pixels, or why there are none."""
        try:
            image = as_shown(file)
        except ImageError as error:
            return str(error)
        return np.asarray(image.resize((self._side, self._side), Image.Resampling.BICUBIC).convert("RGB"))

    def _embed(self, pixels: list[NDArray[np.uint8]]) -> list[NDArray[np.float32]]:
        if not pixels:
            return []
        try:
            batch = (torch.from_numpy(np.stack(pixels)).to(self._device.name) - self._mean) / self._std
            tokens = self._model(
                pixel_values=batch.permute(0, 3, 1, 2).to(self._device.dtype)
            ).last_hidden_state
        except torch.OutOfMemoryError:
            if len(pixels) == 1:
                raise
        else:
            patches = tokens[:, 1 + getattr(self._model.config, "num_register_tokens", 0) :]
            return list(torch.cat([tokens[:, 0].float(), patches.float().mean(dim=1)], dim=1).cpu().numpy())
        half = self._batch = len(pixels) // 2
        return self._embed(pixels[:half]) + self._embed(pixels[half:])
