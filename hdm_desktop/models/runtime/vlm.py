"""A vision-language model that answers several prompts about one image at once."""

import copy
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

from hdm_desktop.domain.records import ImageFile
from hdm_desktop.hooks.parts import Written
from hdm_desktop.imaging.files import as_shown
from hdm_desktop.models.runtime.device import best_device, load, pack_for_few_rows
from hdm_desktop.models.runtime.processors import load_processor
from hdm_desktop.models.runtime.quantising import load_quantised

REPEATED = 6  # a run of this many tokens that has occurred before ends the answer
MOST_ROWS = 32
_MARK = "\N{OBJECT REPLACEMENT CHARACTER}"


class Vlm:
    """Greedy decoding from one cached encoding of the image and of the words that all prompts share."""

    def __init__(self, folder: Path, bits: int = 0) -> None:
        device = best_device()
        # Half precision overflows in Gemma's activations.
        dtype = torch.float32 if device.dtype == torch.float16 else device.dtype
        if bits:
            self.model = load_quantised(folder, dtype, bits)
        else:
            self.model = load(transformers.AutoModelForImageTextToText, folder, dtype)
            pack_for_few_rows(self.model.get_decoder(), self.model.get_output_embeddings())
        self.processor = load_processor(folder)
        self._tokenizer, ends = self.processor.tokenizer, self.model.generation_config.eos_token_id
        self._ends = {self._tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        turn = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": _MARK}]}]
        self._before, self._after = self.processor.apply_chat_template(
            turn, add_generation_prompt=True
        ).split(_MARK)
        self._seen: tuple[str, Any] | None = None
        self._rows = MOST_ROWS

    def write(
        self, image: ImageFile, prompts: Sequence[str], most_tokens: int, exactly: bool = False
    ) -> Iterator[Written]:
        """Every answer so far, after each step. `exactly` writes `most_tokens` whatever comes, for timing."""
        rows, done = [self._tokens(prompt) for prompt in prompts], 0
        written: list[list[int]] = [[] for _ in rows]
        while done < len(rows):
            part = slice(done, done + self._rows)
            try:
                for _ in self._decode(image, rows[part], written[part], most_tokens, exactly):
                    texts = self._tokenizer.batch_decode(written, skip_special_tokens=True)
                    yield Written(tuple(texts), tuple(map(len, written)))
                done = part.stop
            except RuntimeError as error:
                if len(rows[part]) == 1 or "memory" not in str(error):
                    raise
                self._rows, written[part] = len(rows[part]) // 2, [[] for _ in rows[part]]

    def forget(self) -> None:
        """Let go of the last image's cache."""
        self._seen = None

    def _decode(
        self, image: ImageFile, rows: list[list[int]], written: list[list[int]], most: int, exactly: bool
    ) -> Iterator[None]:
        """Grow `written`, yielding after each step.

        Prompts differ in length. Rather than pad them, the longer ones go on feeding their own tokens while
        the shorter ones already write, so every row has the positions and the window that it would alone.
        """
        cache, fed = copy.deepcopy(self._encoded(image)), min(map(len, rows))
        shared = next(at for at in range(fed) if at == fed - 1 or len({row[at] for row in rows}) > 1)
        if shared:
            self._next([rows[0][:shared]], cache)
        cache.batch_repeat_interleave(len(rows))
        live, step = list(range(len(rows))), [row[shared:fed] for row in rows]
        while live:
            going, tokens, step = [], self._next(step, cache), []
            for place, (at, token) in enumerate(zip(live, tokens, strict=True)):
                if fed < len(rows[at]):
                    token = rows[at][fed]
                elif token in self._ends and not exactly:
                    continue
                else:
                    written[at].append(token)
                    if len(written[at]) >= most or (_repeats(written[at]) and not exactly):
                        continue
                going.append(place)
                step.append([token])
            if 0 < len(going) < len(live):
                cache.batch_select_indices(torch.tensor(going, device=self.model.device))
            live, fed = [live[place] for place in going], fed + 1
            yield

    def _next(self, step: list[list[int]], cache: Any) -> list[int]:
        ids = torch.tensor(step, device=self.model.device)
        return list(
            self.model(input_ids=ids, cache=cache, use_cache=True, logits_to_keep=1)
            .logits[:, -1]
            .argmax(dim=-1)
            .tolist()
        )

    def _tokens(self, prompt: str) -> list[int]:
        def encode(text: str, as_text: bool) -> list[int]:
            return list(self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=as_text))

        # Labels are the user's text, and must not be read as the model's control tokens.
        return encode(prompt, True) + encode(self._after, False)

    def _encoded(self, image: ImageFile) -> Any:
        """The cache after the image, kept for further labels of the same case."""
        if self._seen is None or self._seen[0] != image.sha256:
            self.forget()
            pixels = as_shown(image).convert("RGB")
            inputs = self.processor(
                text=self._before, images=[pixels], add_special_tokens=False, return_tensors="pt"
            )
            inputs = inputs.to(self.model.device, dtype=self.model.dtype)
            self._seen = image.sha256, self.model(**inputs, use_cache=True, logits_to_keep=1).cache
        return self._seen[1]


def _repeats(tokens: list[int]) -> bool:
    tail = tokens[-REPEATED:]
    return any(tokens[start : start + REPEATED] == tail for start in range(len(tokens) - REPEATED))
