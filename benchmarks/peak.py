"""How near the compiled layers come to the most arithmetic that the core can do."""

import ctypes
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch.utils.flop_counter import FlopCounterMode

from oddl.base.errors import UserError
from oddl.learning.kernels import build, compiled
from oddl.learning.kernels.products import affine
from oddl.learning.nets import Classifier
from oddl.learning.optim import SGD, Work
from oddl.training.environment import prepare_process

TURNS = 40


def measure_peak() -> dict[str, float]:
    """GFLOP/s. A step counts the operations of direct convolution, not Winograd's fewer."""
    torch.set_num_threads(1)
    prepare_process()
    works = {
        "peak": _multiply_adds(),
        "product": _product(),
        "step": _training_step(),
    }
    rates: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(TURNS):
        for name, work in works.items():
            started = time.process_time()
            rates[name].append(work() / (time.process_time() - started) / 1e9)
    return {name: round(statistics.median(own), 1) for name, own in rates.items()}


def _multiply_adds() -> Callable[[], float]:
    if not compiled.target:
        raise UserError(f"The layers are {compiled.state()}.")
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "peak.so")
        build.compile_library(compiled.target, library, [str(Path(__file__).with_suffix(".c"))])
        function = ctypes.CDLL(str(library)).multiply_adds
    function.restype = ctypes.c_double
    return lambda: function(ctypes.c_long(2_000_000), ctypes.byref(ctypes.c_float(1e-3)))


def _product() -> Callable[[], float]:
    a, b, repeats = torch.rand(240, 784), torch.rand(784, 400), 10

    @torch.no_grad()
    def work() -> float:
        return sum(2 * affine(a, b).numel() * len(b) for _ in range(repeats))

    return work


def _training_step() -> Callable[[], float]:
    x, y = torch.rand(20, 3, 32, 32), torch.arange(20) % 10
    with FlopCounterMode(display=False) as counter:
        Classifier("slim-resnet", (3, 32, 32), 10).double()(x.double()).sum().backward()
    optimizer = SGD(Classifier("slim-resnet", (3, 32, 32), 10), 0.01, Work())

    def work() -> float:
        optimizer.fit(x, y)
        return counter.get_total_flops()

    return work
