"""Settings of the process and the processor."""

import contextlib
import ctypes
import platform
import re
from collections.abc import Iterator
from pathlib import Path

import torch

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def keep_freed_memory() -> None:
    """Stop glibc from returning each step's activations to the kernel, only to fault them back."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(M_TRIM_THRESHOLD, 1 << 30)


@contextlib.contextmanager
def denormals_flushed() -> Iterator[None]:
    """Adam's moments for unused inputs decay into denormal numbers, which CPUs handle slowly."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def processor_fields() -> dict[str, str]:
    """What Linux says of the processor; nothing on other systems."""
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    return dict(re.findall(r"^(\w[\w ]*?)\s*: (.*)$", text, re.MULTILINE))


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16, as opposed to emulating it."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    checks = ("_is_avx512_bf16_supported", "_is_amx_tile_supported")
    return device.type == "cpu" and any(getattr(torch.cpu, name, bool)() for name in checks)
