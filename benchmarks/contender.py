"""One contender in a process of its own, advanced a slice of the stream at a time."""

import resource
import sys
import time
import warnings
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from oddl.base.state import CPU
from oddl.data import load_dataset
from oddl.learning.kernels import compiled
from oddl.learning.kernels.process import keep_freed_memory
from oddl.learning.learner import Setup
from oddl.streams import Stream, build_stream
from oddl.training.environment import prepare_process
from oddl.training.portability import can_be_portable, pin_mkl
from oddl.training.runs import Run, define_run

SLICES = 50
PEERS = {"eager": "plain PyTorch replay", "avalanche": "Avalanche replay"}
# A contender is a peer, a method as the suite runs it, or METHOD@VARIANT.
VARIANTS = {"pytorch": "through PyTorch", "bfloat16": "in bfloat16", "unpinned": "not portable"}


@dataclass(frozen=True)
class Slice:
    steps: int
    cpu_seconds: float
    peak_mb: float


class SuiteMethod:
    def __init__(self, run: Run, stream: Stream) -> None:
        self.learner = run.method.learner(run.learner, Setup(stream.shape, stream.classes))

    def learn(self, batches: list[tuple[Tensor, Tensor]]) -> None:
        for x, y in batches:
            self.learner.learn(x, y)


class Contender:
    def __init__(self, name: str, benchmark: str, settings: dict[str, Any]) -> None:
        torch.set_num_threads(1)
        warnings.showwarning = lambda *_, **__: None  # Avalanche warns at every step, past filters
        method, _, variant = name.partition("@")
        if variant in ("pytorch", "bfloat16"):
            compiled.target = compiled.library = None
        if variant == "bfloat16":
            settings = settings | {"precision": variant}
        if variant == "unpinned":
            keep_freed_memory()
        elif name not in PEERS:
            prepare_process()
        run = define_run("reservoir" if name in PEERS else method, benchmark, 0, settings)
        if not variant and name not in PEERS and can_be_portable(run, CPU):
            pin_mkl()
        self.stream = build_stream(load_dataset(run.stream.dataset), run.stream, run.seed)
        self.batches = [batch for _, batch in self.stream.batches()]
        self.task_starts = {start: task for task, start in enumerate([0, *self.stream.task_ends])}
        self.method = _kind(name)(run, self.stream)

    def advance(self, index: int) -> Slice:
        """Loading is left out of the time, and a method's final training is in it."""
        start, stop = (len(self.batches) * i // SLICES for i in (index, index + 1))
        places = self.batches[start:stop]
        batches = [self.stream.train[place] for place in places]
        learner = getattr(self.method, "learner", None)
        started = time.process_time()
        if learner and learner.uses_boundaries:
            for place, batch in zip(places, batches, strict=True):
                if place.start in self.task_starts:
                    learner.begin_task(self.task_starts[place.start], len(self.stream.task_ends))
                self.method.learn([batch])
        else:
            self.method.learn(batches)
        if index == SLICES - 1 and learner:
            learner.predictor()
        seconds = time.process_time() - started
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
        return Slice(len(batches), seconds, megabytes)


def _kind(name: str) -> Any:
    """Imported here, so that no contender's memory includes another's libraries."""
    if name == "eager":
        from benchmarks.eager import EagerReplay

        return EagerReplay
    if name == "avalanche":
        from benchmarks.peer import AvalancheReplay

        return AvalancheReplay
    return SuiteMethod


_here: list[Contender] = []  # the one of this worker process


def start(name: str, benchmark: str, settings: dict[str, Any]) -> None:
    _here.append(Contender(name, benchmark, settings))


def advance(index: int) -> Slice:
    return _here[0].advance(index)
