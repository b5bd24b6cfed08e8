"""Finding and running the published DenseNets."""

import hashlib
import math
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from hdm_desktop.plugin import HdmError, Model, ModelKind, Network, Question, model_folders
from hdm_xrv import library

PREFIX, SIZE, RANGE = "densenet121-res224-", 224, 1024
SYNONYMS = {"Pleural Effusion": "Effusion"}


def find(spec: str) -> Model:
    name = PREFIX + (spec.lower().removeprefix(PREFIX) or "all")
    if not (file := _file(name)).exists():
        try:
            library.models().get_weights(name, str(file.parent))
        except OSError as error:
            raise HdmError(
                f"The weights could not be downloaded. With no network, put {file.name} from torchxrayvision's "
                f"releases into {model_folders()[0] / library.PACKAGE}."
            ) from error
    heads = _trained_heads(name)
    return Model(
        ModelKind.CLASSIFIER, name, _digest(file), "whole image, grey, -1024 to 1024", classes=tuple(heads)
    )


def load(question: Question, device: str) -> Network:
    name, xrv = question.model.source, library.models()
    if not (file := _file(name)).exists() or _digest(file) != question.model.revision:
        raise HdmError(f"The weights of {name} are missing here, or have changed. Choose the model again.")
    model = xrv.DenseNet(weights=name, cache_dir=str(file.parent)).to(
        device, memory_format=torch.channels_last
    )
    columns = [_trained_heads(name)[label] for label in question.labels]

    def run(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        grey = torch.from_numpy(pixels).to(device).float().mean(dim=3)[:, None]
        features = model.features((2 * grey / 255 - 1) * RANGE).relu().mean(dim=(2, 3))
        # 0.5 is each finding's operating point. These are no probabilities; the project's calibration makes those.
        scores = xrv.op_norm(model.classifier(features).sigmoid(), model.op_threshs)
        return torch.cat([scores[:, columns], features], dim=1).cpu().numpy()

    return Network((SIZE, SIZE), run)


def _file(name: str) -> Path:
    """The weights are pickles, which can run code. So a name is only ever one of the library's own, never a path."""
    xrv = library.models()
    published = [known for known in xrv.model_urls if known.startswith(PREFIX)]
    if name not in published:
        raise HdmError(
            f"xrv has only its published weights: {', '.join(n.removeprefix(PREFIX) for n in published)}."
        )
    file_name = xrv.model_urls[name]["weights_url"].rpartition("/")[2]
    offline = (folder / library.PACKAGE / file_name for folder in model_folders())
    return Path(next((file for file in offline if file.exists()), Path(xrv.utils.get_cache_dir(), file_name)))


def _trained_heads(name: str) -> dict[str, int]:
    """An untrained head answers 0.5 to everything, so it is left out."""
    about = library.models().model_urls[name]
    pairs = enumerate(zip(about["labels"], about["op_threshs"], strict=True))
    heads = {label: at for at, (label, point) in pairs if label and not math.isnan(point)}
    return heads | {synonym: heads[label] for synonym, label in SYNONYMS.items() if label in heads}


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()[:40]
