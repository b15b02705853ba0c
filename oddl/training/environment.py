"""Where a run happens: recorded, but no part of its name."""

import contextlib
import functools
import hashlib
import os
import platform
import re
import subprocess
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import torch

from oddl import baselines
from oddl.base.errors import UserError, warn
from oddl.base.version import SOURCE, commit
from oddl.learning.fast import ARITHMETIC_VERSION
from oddl.learning.kernels import compiled
from oddl.learning.kernels.process import keep_freed_memory, processor_fields
from oddl.results.records import Environment
from oddl.training.portability import pin_pytorch

TRAINING_CODE = ("base", "data", "streams", "learning", "methods", "training")
GENERATION = {
    "cpu family": "family",
    "model": "model",
    "CPU implementer": "maker",
    "CPU part": "part",
}
# Of a checkpoint that does not say where it was made.
UNRECORDED = Environment(
    commit=None, versions={}, hardware="unknown", device="unknown", threads=0, precision="unknown"
)


def prepare_process() -> None:
    """One thread unless asked otherwise, as the number of threads changes the rounding."""
    if "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(1)
    # Apple's matrix library has threads of its own.
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", str(torch.get_num_threads()))
    keep_freed_memory()
    pin_pytorch()


@contextlib.contextmanager
def reproducibly(device: torch.device) -> Iterator[None]:
    """On a GPU: make it the current one, with deterministic kernels and no TF32 for float32."""
    if device.type != "cuda":
        yield
        return
    with torch.cuda.device(device), exact_kernels():
        yield


@contextlib.contextmanager
def exact_kernels() -> Iterator[None]:
    """Through `fp32_precision` alone: once a user has set that, reading `allow_tf32` raises."""
    backends = torch.backends
    wanted = [
        (backends.cuda.matmul, "fp32_precision", "ieee"),
        (backends.cudnn.conv, "fp32_precision", "ieee"),  # type: ignore[attr-defined]
        (backends.cudnn.rnn, "fp32_precision", "ieee"),
        (backends.cudnn, "deterministic", True),
        (backends.cudnn, "benchmark", False),
        (torch.utils.deterministic, "fill_uninitialized_memory", False),  # which only costs time
    ]
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # cuBLAS repeats only with this
    with contextlib.ExitStack() as undo:
        for owner, name, value in wanted:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        if not torch.are_deterministic_algorithms_enabled():
            undo.callback(torch.use_deterministic_algorithms, False)
            torch.use_deterministic_algorithms(True, warn_only=True)
        yield


@contextlib.contextmanager
def explaining_device_errors(device: torch.device) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if isinstance(error, torch.OutOfMemoryError) or "CUDA error: out of memory" in str(error):
            raise UserError(
                f"{device} ran out of memory. Let fewer runs share it (jobs_per_gpu, or --jobs), "
                "or use device=cpu."
            ) from error
        if "no kernel image" in str(error):
            raise UserError(
                f"This PyTorch was not built for the GPU {device}: it has kernels for "
                f"{', '.join(torch.cuda.get_arch_list())}. Install one that is, or use device=cpu."
            ) from error
        raise


def choose_device(typed: str | torch.device = "auto") -> torch.device:
    if typed != "cpu" and torch.cuda.device_count() and not torch.cuda.is_available():
        problem = (
            f"There is a GPU, but PyTorch {torch.__version__} cannot use it. "
            f"Its driver is probably too old for CUDA {torch.version.cuda}: "
            "update the driver, or install a PyTorch that was built for it."
        )
        if str(typed).startswith("cuda"):
            raise UserError(problem)
        if typed == "auto":
            warn(f"{problem} The CPU is used.")
    if typed == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if not isinstance(typed, torch.device) and not re.fullmatch(r"cpu|cuda(:\d+)?", str(typed)):
        raise UserError(f"Unknown device {typed!r}. Use auto, cpu, cuda or cuda:N.")
    device = torch.device(typed)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise UserError(f"No device {typed}: PyTorch sees {torch.cuda.device_count()} GPUs.")
    return device


def describe(device: torch.device, precision: str, portable: bool = False) -> Environment:
    versions = {name: metadata.version(name) for name in ("torch", "numpy")}
    with contextlib.suppress(metadata.PackageNotFoundError):  # only GEM needs it
        versions["scipy"] = metadata.version("scipy")
    return Environment(
        commit=commit(),
        versions={
            "python": platform.python_version(),
            **versions,
            "arithmetic": str(ARITHMETIC_VERSION),
        },
        hardware=hardware(device),
        device=device.type,
        threads=torch.get_num_threads(),
        precision=precision,
        source=source_digest(),
        kernels="compiled" if device.type == "cpu" and compiled.in_use() else "pytorch",
        portable=portable,
    )


def hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    fields = processor_fields()
    name = fields.get("model name") or _apple_processor() or platform.machine()
    # Virtual machines give whole generations of processors the same name, and Arm gives none.
    numbers = [f"{word} {fields[key]}" for key, word in GENERATION.items() if key in fields]
    # PyTorch's own answer is what it has been pinned to.
    wide = "avx512f" in fields.get("flags", "").split()
    vectors = "AVX512" if wide else torch.backends.cpu.get_cpu_capability()
    return f"{name} ({', '.join(filter(None, [' '.join(numbers), vectors]))})"


def _apple_processor() -> str | None:
    if platform.system() != "Darwin":
        return None
    return subprocess.check_output(["sysctl", "-n", "machdep.cpu.brand_string"], text=True).strip()


@functools.cache
def source_digest() -> str:
    """Of the files that train, the same in a checkout and in a wheel."""
    digest = hashlib.sha256()
    for folder in (*(SOURCE / "oddl" / name for name in TRAINING_CODE), Path(*baselines.__path__)):
        for file in sorted(path for kind in ("py", "[ch]") for path in folder.rglob(f"*.{kind}")):
            digest.update(file.read_text(encoding="utf-8").encode())
    return digest.hexdigest()[:16]
