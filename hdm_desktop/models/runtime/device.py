"""The best device here, and the fast precision that it has."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import torch


@dataclass(frozen=True)
class Device:
    name: str
    dtype: torch.dtype
    batch: int

    def __str__(self) -> str:
        about = torch.cuda.get_device_name() if self.name == "cuda" else f"{torch.get_num_threads()} threads"
        return f"{self.name.upper()} ({about}), {str(self.dtype).removeprefix('torch.')}"


@cache
def best_device() -> Device:
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return Device("cuda", torch.bfloat16 if native else torch.float16, 64)
    if torch.backends.mps.is_available():
        return Device("mps", torch.float16, 32)
    # Without these instructions bfloat16 is emulated, and slower than float32.
    capabilities = torch.cpu.get_capabilities()
    native = capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")
    return Device("cpu", torch.bfloat16 if native else torch.float32, 4)


def load(auto: Any, folder: Path, dtype: torch.dtype | None = None, **options: Any) -> Any:
    """A model on the best device. Only safetensors are read, and no code from the folder is run."""
    device = best_device()
    safe = {"use_safetensors": True, "trust_remote_code": False}
    if options:  # a quantised model cannot be moved once it is loaded
        return auto.from_pretrained(
            folder, dtype=dtype or device.dtype, device_map=device.name, **safe, **options
        ).eval()
    return auto.from_pretrained(folder, dtype=dtype or device.dtype, **safe).to(device.name).eval()


def pack_for_few_rows(*parts: torch.nn.Module) -> None:
    """On a CPU, store linear layers' weights column by column, which multiplies a few rows much faster."""
    for part in parts:
        for layer in part.modules():
            if (
                isinstance(layer, torch.nn.Linear)
                and layer.weight.is_cpu
                and layer.weight.dtype == torch.float32
            ):
                layer.weight = torch.nn.Parameter(layer.weight.T.contiguous().T, requires_grad=False)
