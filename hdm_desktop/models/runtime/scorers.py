"""The kinds of scorer. Each maps a batch of pixels to its scores, if it has any, then its embedding."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from hdm_desktop.domain.records import ModelKind
from hdm_desktop.hooks.parts import BICUBIC, Network, Question
from hdm_desktop.models.catalogue import locate
from hdm_desktop.models.runtime.device import best_device, load

Forward = Callable[[torch.Tensor], torch.Tensor]


def network(question: Question) -> Network:
    folder, device = locate(question.model), best_device()
    kinds = {ModelKind.ENCODER: _encoder, ModelKind.ZERO_SHOT: _zero_shot, ModelKind.CLASSIFIER: _classifier}
    forward = kinds[question.model.kind](folder, question)
    config = transformers.AutoImageProcessor.from_pretrained(folder, trust_remote_code=False).to_dict()
    # The size that it was trained at, but from the whole image: a crop would cut off the apices.
    size = config["crop_size"] if config.get("do_center_crop") else config["size"]
    size = {"shortest_edge": size} if isinstance(size, int) else size
    width, height = (size.get(side) or size["shortest_edge"] for side in ("width", "height"))
    scale = config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 1
    moments = (config["image_mean"], config["image_std"]) if config.get("do_normalize", True) else (0, 1)
    mean, std = (torch.tensor(value, device=device.name) / scale for value in moments)

    def run(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        batch = (torch.from_numpy(pixels).to(device.name) - mean) / std
        return forward(batch.permute(0, 3, 1, 2).to(device.dtype)).cpu().numpy()

    return Network((width, height), run, config.get("resample", BICUBIC))


def _encoder(folder: Path, question: Question) -> Forward:
    """The class token and the mean patch token."""
    model = load(transformers.AutoModel, folder)
    first_patch = 1 + getattr(model.config, "num_register_tokens", 0)

    def forward(pixels: torch.Tensor) -> torch.Tensor:
        tokens = model(pixel_values=pixels).last_hidden_state.float()
        return torch.cat([tokens[:, 0], tokens[:, first_patch:].mean(dim=1)], dim=1)

    return forward


def _zero_shot(folder: Path, question: Question) -> Forward:
    """Each label's text against its negative, as CheXzero does, or against the other labels' texts."""
    model, tokenizer = (
        load(transformers.AutoModel, folder),
        transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False),
    )
    # SigLIP reads its last position, and was trained on lower-case text padded to full length with no mask.
    length = model.config.text_config.max_position_embeddings
    texts = [text.lower() for text in (*question.labels, *question.negatives)]
    ids = tokenizer(
        texts, padding="max_length", max_length=length, truncation=True, return_tensors="pt"
    ).input_ids
    words = _unit(model.get_text_features(input_ids=ids.to(model.device))) * model.logit_scale.float().exp()
    del model.text_model

    def forward(pixels: torch.Tensor) -> torch.Tensor:
        image = _unit(model.get_image_features(pixel_values=pixels))
        present, absent = (image @ words.T).tensor_split([len(question.labels)], dim=1)
        return torch.cat(
            [present.softmax(dim=1) if question.single else (present - absent).sigmoid(), image], dim=1
        )

    return forward


def _classifier(folder: Path, question: Question) -> Forward:
    """The task's labels among the model's own, and the input of its last layer."""
    model = load(transformers.AutoModelForImageClassification, folder)
    columns = [
        {name: int(at) for at, name in model.config.id2label.items()}[label] for label in question.labels
    ]
    features = threading.local()  # batches run side by side
    last = [module for module in model.modules() if isinstance(module, torch.nn.Linear)][-1]
    last.register_forward_pre_hook(lambda _, inputs: setattr(features, "last", inputs[0]))

    def forward(pixels: torch.Tensor) -> torch.Tensor:
        logits = model(pixel_values=pixels).logits.float()[:, columns]
        scores = logits.softmax(dim=1) if question.single else logits.sigmoid()
        return torch.cat([scores, features.last.float().flatten(1)], dim=1)

    return forward


def _unit(output: Any) -> torch.Tensor:
    return torch.nn.functional.normalize(output.pooler_output.float(), dim=1)
