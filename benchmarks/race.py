"""Contenders take turns on the same stream, so a noisy machine slows them all alike."""

import contextlib
import importlib.util
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from benchmarks import commits, contender
from benchmarks.contender import SLICES, Slice


@dataclass(frozen=True)
class Work:
    benchmark: str
    contenders: tuple[str, ...]
    settings: dict[str, Any] = field(default_factory=dict)
    passes: int = 1
    eager_every: int = 1  # its cost per step is flat, so a sample of the batches will do


REPLAY = ("eager", "reservoir", "avalanche")
WORKS = {
    "mnist-replay": Work("split-mnist", REPLAY, {"samples_per_task": 3000}),
    "mnist-oddl": Work("split-mnist", ("eager", "reservoir", "oddl-s")),
    "cifar10-replay": Work("split-cifar10", REPLAY, {"samples_per_task": 400}),
    "cifar10-precision": Work(
        "split-cifar10", ("eager", "float32", "bfloat16"), {"samples_per_task": 400}
    ),
    "cifar10-oddl": Work(
        "split-cifar10", ("eager", "oddl-s"), {"samples_per_task": 2000}, eager_every=5
    ),
    "long-stream": Work(
        "split-mnist",
        ("eager", "reservoir", "oddl-s"),
        {"samples_per_task": 1200, "memory": 500},
        passes=10,
    ),
}

RELEASED = "ec5723f"
SHORT_SLEEPS = {"sleep_vae_steps": 4, "sleep_classifier_steps": 1}  # in the defaults' proportion
DEAR: dict[tuple[str, str], dict[str, Any]] = {
    ("cifar10", "gss"): {"samples_per_task": 100, "memory": 100},
    ("cifar100", "gss"): {"tasks": 4, "samples_per_task": 100, "memory": 100},
    ("cifar10", "oddl-gss"): {"samples_per_task": 40, "memory": 200, "final_vae_updates": 0},
    ("cifar10", "gem"): {"samples_per_task": 40, "memory": 200},
    ("cifar100", "gem"): {"tasks": 5, "samples_per_task": 20, "memory": 100},
    ("cifar10", "cn-dpm"): {"samples_per_task": 20, "memory": 20} | SHORT_SLEEPS,
    ("cifar100", "cn-dpm"): {"tasks": 5, "samples_per_task": 20, "memory": 20} | SHORT_SLEEPS,
    ("cifar10", "mir"): {"samples_per_task": 50},
}
WORKS |= {
    f"{data}-{method}": Work(f"split-{data}", (f"{method}@{RELEASED}", method), settings)
    for (data, method), settings in DEAR.items()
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
            method, _, commit = name.partition("@")
            if commit:
                folder = stack.enter_context(tempfile.TemporaryDirectory())
                commits.unpack(commit, folder)
                worker.submit(commits.import_from, folder).result()
            worker.submit(contender.start, method, work.benchmark, work.settings).result()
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
