"""Contenders take turns on the same stream, so a noisy machine slows them all alike."""

import contextlib
import importlib.util
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from benchmarks import contender
from benchmarks.contender import SLICES, Slice
from oddl.training.portability import UNPORTABLE_METHODS


@dataclass(frozen=True)
class Work:
    benchmark: str
    contenders: tuple[str, ...]
    settings: dict[str, Any] = field(default_factory=dict)


SHORT_SLEEPS = {"sleep_vae_steps": 4, "sleep_classifier_steps": 1}  # in the defaults' proportion
REPLAY = ("eager", "reservoir", "reservoir@pytorch", "avalanche")


def each_path(benchmark: str, method: str, **settings: Any) -> Work:
    unpinned = () if method in UNPORTABLE_METHODS else (f"{method}@unpinned",)
    return Work(benchmark, (f"{method}@pytorch", method, *unpinned), settings)


WORKS = {
    "mnist-replay": Work("split-mnist", REPLAY, {"samples_per_task": 3000}),
    "cifar10-replay": Work(
        "split-cifar10", (*REPLAY, "reservoir@bfloat16"), {"samples_per_task": 300}
    ),
    "mnist-oddl": each_path("split-mnist", "oddl-s", samples_per_task=2500),
    "cifar10-oddl": each_path(
        "split-cifar10", "oddl-s", samples_per_task=400, memory=250, final_vae_updates=800
    ),
    "cifar10-mir": each_path("split-cifar10", "mir", samples_per_task=60),
    "cifar10-cope": each_path("split-cifar10", "cope", samples_per_task=100),
    "cifar10-gmed": each_path("split-cifar10", "er-gmed", samples_per_task=60),
    "cifar10-gem": each_path("split-cifar10", "gem", samples_per_task=50, memory=250),
    "cifar10-gss": each_path("split-cifar10", "gss", samples_per_task=40, memory=100),
    "cifar10-cn-dpm": each_path(
        "split-cifar10", "cn-dpm", samples_per_task=20, memory=20, **SHORT_SLEEPS
    ),
    "cifar10-full-width": each_path(
        "split-cifar10", "reservoir", samples_per_task=20, network="resnet"
    ),
    "miniimagenet-replay": each_path("split-miniimagenet", "reservoir", samples_per_task=10),
}


def measure(work: Work) -> dict[str, list[Slice]]:
    names = [n for n in work.contenders if n != "avalanche" or importlib.util.find_spec(n)]
    if len(names) < len(work.contenders):
        print('Avalanche is left out; `pip install ".[peers]"` adds it.\n')
    slices: dict[str, list[Slice]] = {name: [] for name in names}
    with contextlib.ExitStack() as stack:
        spawn = multiprocessing.get_context("spawn")
        workers = {name: stack.enter_context(ProcessPoolExecutor(1, spawn)) for name in names}
        for name, worker in workers.items():
            worker.submit(contender.start, name, work.benchmark, work.settings).result()
        for turn in range(SLICES):
            for name, worker in workers.items():
                slices[name].append(worker.submit(contender.advance, turn).result())
    return slices


def step_ms(slices: list[Slice]) -> float:
    return 1000 * sum(s.cpu_seconds for s in slices) / sum(s.steps for s in slices)


def summary(slices: dict[str, list[Slice]]) -> dict[str, Any]:
    """Speeds are multiples of the first contender's."""
    first = step_ms(next(iter(slices.values())))
    return {
        name: {
            "ms_per_step": round(step_ms(own), 3),
            "speed": round(first / step_ms(own), 3),
            "peak_mb": round(own[-1].peak_mb),
        }
        for name, own in slices.items()
    }
