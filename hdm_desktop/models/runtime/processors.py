"""A VLM's processor, set to take the whole image as one tile."""

from pathlib import Path
from typing import Any

import transformers

from hdm_desktop.models.catalogue import read_config

QWEN_MOST_PIXELS = 896 * 896


class StillQwenProcessor(transformers.Qwen3VLProcessor):  # type: ignore[misc]
    """Qwen3-VL's processor without its video part, which would need torchvision."""

    @classmethod
    def get_attributes(cls) -> list[str]:
        return ["image_processor", "tokenizer"]


def load_processor(folder: Path) -> Any:
    if read_config(folder)["model_type"] == "qwen3_vl":
        processor = StillQwenProcessor.from_pretrained(folder)
        size = processor.image_processor.size
        size["longest_edge"] = min(size["longest_edge"], QWEN_MOST_PIXELS)  # it counts pixels, not an edge
        return processor
    processor = transformers.AutoProcessor.from_pretrained(folder, trust_remote_code=False)
    if hasattr(processor.image_processor, "do_image_splitting"):
        # One tile, not seventeen: the first token comes many times sooner.
        processor.image_processor.do_image_splitting = False
        processor.image_processor.size = processor.image_processor.max_image_size
    return processor
