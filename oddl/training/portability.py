"""Runs that give the same record on every x86-64 processor with AVX2 (docs/records.md).

The compiled layers round alike everywhere. PyTorch's other operations must be told to, through
variables that it reads once, when it first computes. Even so, MKL's `sqrt` and oneDNN's
convolutions depend on the processor, so portable methods use `rsqrt` and the compiled layers.
"""

import ctypes
import os
from pathlib import Path

import torch

from oddl.base.code import is_own
from oddl.learning.kernels import build, compiled
from oddl.learning.nets.classifier import RESNET_WIDTHS
from oddl.training.runs import Run

# GEM calls SciPy, which has kernels of its own. The others' large products in MKL would be
# several times slower.
UNPORTABLE_METHODS = {"gem", "oddl-plus", "randumb", "slda"}
MKL_CBWR_BRANCH, MKL_CBWR_COMPATIBLE = 1, 3  # from mkl_types.h


def pin_pytorch() -> None:
    """For every run, since PyTorch's own kernels gain little from wider vectors."""
    if compiled.target in build.X86:
        os.environ.setdefault("ATEN_CPU_CAPABILITY", "avx2")


def pin_mkl() -> None:
    os.environ.setdefault("MKL_CBWR", "COMPATIBLE")


def can_be_portable(run: Run, device: torch.device) -> bool:
    """Whether nearly all of its arithmetic is compiled, so that pinning the rest costs little."""
    settings = run.settings
    return (
        (device.type, torch.get_num_threads()) == ("cpu", 1)
        and compiled.target in build.X86
        and not (is_own(run.method.name) or run.method.name in UNPORTABLE_METHODS)
        and settings["network"] in ("mlp", *RESNET_WIDTHS)
        and settings["precision"] != "bfloat16"
        and settings.get("recipe") != "cifar-scripts"
        and not settings["encoder"]
    )


def is_portable(run: Run, device: torch.device) -> bool:
    """The libraries are asked, as a process that computed before it was pinned stays as it was."""
    return (
        can_be_portable(run, device)
        and torch.backends.cpu.get_cpu_capability() == "AVX2"
        and _mkl_is_pinned()
    )


def _mkl_is_pinned() -> bool:
    try:
        mkl = ctypes.CDLL(str(Path(torch.__file__).parent / "lib" / "libtorch_cpu.so"))
        return mkl.mkl_serv_cbwr_get(MKL_CBWR_BRANCH) == MKL_CBWR_COMPATIBLE
    except (OSError, AttributeError):  # a build of PyTorch whose MKL cannot be asked
        return False
