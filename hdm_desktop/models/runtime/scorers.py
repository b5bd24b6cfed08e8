"""The kinds of scorer. Each maps a batch of pixels to its scores, if it has any, then its embedding."""

import threading
from collections.abc import Callable
from typing import Any

import torch
import transformers

from hdm_desktop.domain.records import ModelKind
from hdm_desktop.models.messages import Scorer
from hdm_desktop.models.runtime.device import load

Forward = Callable[[torch.Tensor], torch.Tensor]


def build(scorer: Scorer) -> Forward:
    return {ModelKind.ENCODER: _encoder, ModelKind.ZERO_SHOT: _zero_shot, ModelKind.CLASSIFIER: _classifier}[
        scorer.kind
    ](scorer)


def _encoder(scorer: Scorer) -> Forward:
    """The class token and the mean patch token."""
    model = load(transformers.AutoModel, scorer.folder)
    first_patch = 1 + getattr(model.config, "num_register_tokens", 0)

    def forward(pixels: torch.Tensor) -> torch.Tensor:
        tokens = model(pixel_values=pixels).last_hidden_state.float()
        return torch.cat([tokens[:, 0], tokens[:, first_patch:].mean(dim=1)], dim=1)

    return forward


def _zero_shot(scorer: Scorer) -> Forward:
    """Each label's text against its negative, as CheXzero does, or against the other labels' texts."""
    model, tokenizer = (
        load(transformers.AutoModel, scorer.folder),
        transformers.AutoTokenizer.from_pretrained(scorer.folder, trust_remote_code=False),
    )
    # SigLIP reads its last position, and was trained on lower-case text padded to full length with no mask.
    length = model.config.text_config.max_position_embeddings
    texts = [text.lower() for text in (*scorer.labels, *scorer.negatives)]
    ids = tokenizer(
        texts, padding="max_length", max_length=length, truncation=True, return_tensors="pt"
    ).input_ids
    words = _unit(model.get_text_features(input_ids=ids.to(model.device))) * model.logit_scale.float().exp()
    del model.text_model

    def forward(pixels: torch.Tensor) -> torch.Tensor:
        image = _unit(model.get_image_features(pixel_values=pixels))
        present, absent = (image @ words.T).tensor_split([len(scorer.labels)], dim=1)
        return torch.cat(
            [present.softmax(dim=1) if scorer.single else (present - absent).sigmoid(), image], dim=1
        )

    return forward


def _classifier(scorer: Scorer) -> Forward:
    """The task's labels among the model's own, and the input of its last layer."""
    model = load(transformers.AutoModelForImageClassification, scorer.folder)
    columns = [
        {name: int(at) for at, name in model.config.id2label.items()}[label] for label in scorer.labels
    ]
    features = threading.local()  # batches run side by side
    last = [module for module in model.modules() if isinstance(module, torch.nn.Linear)][-1]
    last.register_forward_pre_hook(lambda _, inputs: setattr(features, "last", inputs[0]))

    def forward(pixels: torch.Tensor) -> torch.Tensor:
        logits = model(pixel_values=pixels).logits.float()[:, columns]
        scores = logits.softmax(dim=1) if scorer.single else logits.sigmoid()
        return torch.cat([scores, features.last.float().flatten(1)], dim=1)

    return forward


def _unit(output: Any) -> torch.Tensor:
    return torch.nn.functional.normalize(output.pooler_output.float(), dim=1)
