"""Contenders take turns on the same stream, so a noisy machine slows them all alike."""

import contextlib
import importlib.util
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from benchmarks import contender
from benchmarks.contender import SLICES, Slice


@dataclass(frozen=True)
class Work:
    benchmark: str
    contenders: tuple[str, ...]
    settings: dict[str, Any] = field(default_factory=dict)
    passes: int = 1
    eager_every: int = 1  # its cost per step is flat, so a sample of the batches will do


SHORT_SLEEPS = {"sleep_vae_steps": 4, "sleep_classifier_steps": 1}  # in the defaults' proportion
REPLAY = ("eager", "reservoir", "reservoir@pytorch", "avalanche")


def each_path(benchmark: str, method: str, **settings: Any) -> Work:
    return Work(benchmark, (f"{method}@pytorch", method, f"{method}@unpinned"), settings)


WORKS = {
    "mnist-replay": Work("split-mnist", REPLAY, {"samples_per_task": 3000}),
    "cifar10-replay": Work(
        "split-cifar10", (*REPLAY, "reservoir@bfloat16"), {"samples_per_task": 400}
    ),
    "mnist-oddl": each_path("split-mnist", "oddl-s", samples_per_task=3000),
    "cifar10-oddl": each_path("split-cifar10", "oddl-s", samples_per_task=600, memory=300),
    "cifar10-mir": each_path("split-cifar10", "mir", samples_per_task=100),
    "cifar10-cope": each_path("split-cifar10", "cope", samples_per_task=200),
    "cifar10-gmed": each_path("split-cifar10", "er-gmed", samples_per_task=100),
    "cifar10-gem": each_path("split-cifar10", "gem", samples_per_task=100, memory=500),
    "cifar10-gss": each_path("split-cifar10", "gss", samples_per_task=100, memory=100),
    "cifar10-cn-dpm": each_path(
        "split-cifar10", "cn-dpm", samples_per_task=20, memory=20, **SHORT_SLEEPS
    ),
    "cifar10-full-width": each_path(
        "split-cifar10", "reservoir", samples_per_task=30, network="resnet"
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
        for turn in range(work.passes * SLICES):
            last = turn == work.passes * SLICES - 1
            for name, worker in workers.items():
                every = work.eager_every if name == "eager" else 1
                slices[name].append(
                    worker.submit(contender.advance, turn % SLICES, every, last).result()
                )
    return slices


def step_ms(slices: list[Slice]) -> float:
    return 1000 * sum(s.cpu_seconds for s in slices) / sum(s.steps for s in slices)


def summary(work: Work, slices: dict[str, list[Slice]]) -> dict[str, Any]:
    """The ratios named `eager` are to the first contender."""
    first = next(iter(slices))

    def per_pass(name: str) -> list[list[Slice]]:
        return [slices[name][i * SLICES : (i + 1) * SLICES] for i in range(work.passes)]

    return {
        name: {
            "ms_per_step": round(step_ms(own), 3),
            "times_eager": round(step_ms(own) / step_ms(slices[first]), 3),
            "times_fastest": round(step_ms(own) / min(map(step_ms, slices.values())), 2),
            "peak_mb": round(own[-1].peak_mb),
            "times_eager_per_pass": [
                round(step_ms(ours) / step_ms(theirs), 2)
                for ours, theirs in zip(per_pass(name), per_pass(first), strict=True)
            ],
            "components_per_pass": [part[-1].components for part in per_pass(name)],
        }
        for name, own in slices.items()
    }
