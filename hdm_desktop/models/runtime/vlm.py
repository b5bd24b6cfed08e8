"""A vision-language model that answers several prompts about one image at once."""

import copy
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForImageTextToText, AutoProcessor

from hdm_desktop.domain.records import ImageFile
from hdm_desktop.imaging.files import as_shown
from hdm_desktop.models.messages import Written
from hdm_desktop.models.runtime.device import best_device

REPEATED = 6  # a run of this many tokens that has occurred before ends the answer
_MARK = "\N{OBJECT REPLACEMENT CHARACTER}"


class Vlm:
    """Greedy decoding from one cached encoding of the image."""

    def __init__(self, folder: Path) -> None:
        self._device = device = best_device()
        # Half precision overflows in Gemma's activations.
        dtype = torch.float32 if device.dtype == torch.float16 else device.dtype
        self._model = AutoModelForImageTextToText.from_pretrained(folder, dtype=dtype, use_safetensors=True)
        self._model.to(device.name).eval()
        self._processor = AutoProcessor.from_pretrained(folder)
        if hasattr(self._processor.image_processor, "do_image_splitting"):
            # One tile, not seventeen: the first token comes many times sooner.
            self._processor.image_processor.do_image_splitting = False
            self._processor.image_processor.size = self._processor.image_processor.max_image_size
        self._tokenizer = self._processor.tokenizer
        ends = self._model.generation_config.eos_token_id
        self._ends = {self._tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        turn = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": _MARK}]}]
        self._before, self._after = self._processor.apply_chat_template(
            turn, add_generation_prompt=True
        ).split(_MARK)
        self._seen: tuple[str, Any] | None = None

    def write(self, image: ImageFile, prompts: Sequence[str], most_tokens: int) -> Iterator[Written]:
        """Every answer so far, after each step.

        Prompts differ in length. Rather than pad them, the longer ones go on feeding their own tokens
        while the shorter ones already write, so that every row keeps the positions it would have alone.
        """
        rows = [self._tokens(prompt) for prompt in prompts]
        cache, fed = copy.deepcopy(self._encoded(image)), min(map(len, rows))
        cache.batch_repeat_interleave(len(rows))
        step = [row[:fed] for row in rows]
        written: list[list[int]] = [[] for _ in rows]
        live = set(range(len(rows)))
        while live:
            ids = torch.tensor(step, device=self._device.name)
            logits = self._model(input_ids=ids, cache=cache, use_cache=True, logits_to_keep=1).logits
            best = logits[:, -1].argmax(dim=-1).tolist()
            for at in [at for at in live if fed >= len(rows[at])]:
                ended = best[at] in self._ends
                written[at] += [] if ended else [best[at]]
                if ended or len(written[at]) >= most_tokens or _repeats(written[at]):
                    live.remove(at)
            step = [[row[fed] if fed < len(row) else token] for row, token in zip(rows, best, strict=True)]
            fed += 1
            texts = self._tokenizer.batch_decode(written, skip_special_tokens=True)
            yield Written(tuple(texts), tuple(map(len, written)))

    def _tokens(self, prompt: str) -> list[int]:
        def encode(text: str, as_text: bool) -> list[int]:
            return list(self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=as_text))

        # Labels are the user's text, and must not be read as the model's control tokens.
        return encode(prompt, True) + encode(self._after, False)

    def _encoded(self, image: ImageFile) -> Any:
        """The cache after the image, kept for the next label of the same case."""
        if self._seen is None or self._seen[0] != image.sha256:
            pixels = as_shown(image).convert("RGB")
            inputs = self._processor(
                text=self._before, images=[pixels], add_special_tokens=False, return_tensors="pt"
            )
            inputs = inputs.to(self._device.name, dtype=self._model.dtype)
            self._seen = image.sha256, self._model(**inputs, use_cache=True, logits_to_keep=1).past_key_values
        return self._seen[1]


def _repeats(tokens: list[int]) -> bool:
    tail = tokens[-REPEATED:]
    return any(tokens[start : start + REPEATED] == tail for start in range(len(tokens) - REPEATED))
