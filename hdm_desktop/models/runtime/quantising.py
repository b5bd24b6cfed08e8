"""Loading a VLM in 4 or 8 bits."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
import transformers

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.models.runtime.device import load

# What sees the image is a small share of the weights, and all that the model knows of the case.
_VISION = (
    "model.vision_model",  # idefics3 and smolvlm
    "model.connector",
    "model.vision_tower",  # gemma3
    "model.multi_modal_projector",
    "model.visual",  # qwen3_vl, whose projectors are inside it
)
_OUTPUT = "lm_head"  # transformers spares it by itself only when it is given no list
_PACKED_ROWS = 32


def load_quantised(folder: Path, dtype: torch.dtype, bits: int) -> Any:
    """Eight bits suit every layer but the last. Four are for the language model's layers alone."""
    if not (find_spec("bitsandbytes") and find_spec("accelerate")):
        raise HdmError('Loading in 4 or 8 bits needs an extra: pip install ".[quantise]"')
    if bits == 8:
        config = transformers.BitsAndBytesConfig(load_in_8bit=True)
    else:
        config = transformers.BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_compute_dtype=dtype,
            llm_int8_skip_modules=[*_VISION, _OUTPUT],  # despite its name, it holds for 4 bits too
        )
    model = load(transformers.AutoModelForImageTextToText, folder, dtype, quantization_config=config)
    for layer in model.modules():
        if getattr(layer, "support_avx512bf16_for_cpu", False):
            layer.support_avx512bf16_for_cpu = _fits_packed_kernel(layer)
    return model


def _fits_packed_kernel(layer: Any) -> bool:
    """With AVX512-BF16, bitsandbytes repacks every 4-bit layer for a kernel that takes only whole blocks.

    It does not check the shape first. A layer that is kept from that kernel uses the one of other CPUs.
    """
    blocksize = layer.weight.quant_state.blocksize
    return bool(layer.out_features % _PACKED_ROWS == 0 and layer.in_features % blocksize == 0)
