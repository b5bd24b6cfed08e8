"""The best device here, and the fast precision that it has."""

from dataclasses import dataclass
from functools import cache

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
    return Device("cpu", torch.bfloat16 if native else torch.float32, 8)
