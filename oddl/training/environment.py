"""Where a run happens: recorded, but no part of its name."""

import functools
import os
import platform
import re
import subprocess
from importlib import metadata
from pathlib import Path

import torch

from oddl.base.errors import UserError
from oddl.learning.fast import ARITHMETIC_VERSION
from oddl.learning.kernels.process import keep_freed_memory, processor_fields
from oddl.results.records import Environment

SOURCE = Path(__file__).resolve().parents[2]


def prepare_process() -> None:
    """One thread unless asked otherwise, as the number of threads changes the rounding."""
    if "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(1)
    keep_freed_memory()
    torch.backends.cudnn.deterministic = True


def choose_device(typed: str = "auto") -> torch.device:
    if typed == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if not re.fullmatch(r"cpu|cuda(:\d+)?", typed):
        raise UserError(f"Unknown device {typed!r}. Use auto, cpu, cuda or cuda:N.")
    device = torch.device(typed)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise UserError(f"No device {typed}: PyTorch sees {torch.cuda.device_count()} GPUs.")
    return device


def describe(device: torch.device, precision: str) -> Environment:
    versions = {name: metadata.version(name) for name in ("torch", "numpy", "scipy")}
    return Environment(
        commit=_commit(),
        versions={
            "python": platform.python_version(),
            **versions,
            "arithmetic": str(ARITHMETIC_VERSION),
        },
        hardware=hardware(device),
        device=device.type,
        threads=torch.get_num_threads(),
        precision=precision,
    )


def hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    fields = processor_fields()
    name = fields.get("model name") or platform.processor() or platform.machine()
    # Virtual machines give whole generations of processors the same name.
    numbered = {"cpu family", "model"} <= fields.keys()
    generation = f"family {fields['cpu family']} model {fields['model']}, " if numbered else ""
    return f"{name} ({generation}{torch.backends.cpu.get_cpu_capability()})"


@functools.cache
def _commit() -> str | None:
    if not (SOURCE / ".git").exists():
        return None

    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", "-C", SOURCE, *arguments], text=True).strip()

    try:
        edited = git("status", "--porcelain", "--", "oddl", "baselines")
        return git("rev-parse", "--short=12", "HEAD") + ("-dirty" if edited else "")
    except (OSError, subprocess.CalledProcessError):
        return None
