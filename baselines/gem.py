"""Gradient episodic memory (Lopez-Paz & Ranzato 2017), with one head for all tasks.

A step is bent, as little as possible, so that it raises the loss on no earlier task's samples.
"""

import itertools
from collections.abc import Mapping
from typing import Any

import torch
from pydantic import NonNegativeFloat
from scipy.optimize import nnls
from torch import Tensor
from torch.nn import functional as F

from oddl.base.errors import UserError
from oddl.learning.learner import Learner, Workload
from oddl.learning.memory import Memory

from .settings import IteratedSettings, optimiser_defaults

RIDGE = 1e-3  # keeps the quadratic programme strictly convex


class GemSettings(IteratedSettings):
    margin: NonNegativeFloat = 0.5
    """The least weight that each earlier task's gradient gets in a projected step."""


class Gem(Learner[GemSettings]):
    passes = 20
    uses_boundaries = True

    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        return optimiser_defaults(data, cifar10=(0.005, 1), cifar100=(0.05, 5))

    @classmethod
    def cost(cls, settings: Mapping[str, Any], load: Workload) -> float:
        """Each step also passes over the rings of the earlier tasks: half of them on average."""
        tasks = settings["tasks"]
        ring = min(settings["memory"], load.samples) // tasks
        per_sample = 1 + ring * (tasks - 1) / 2 / settings["batch_size"]
        return load.samples * settings["iterations"] * per_sample * load.seconds_per_pass

    def build(self) -> None:
        self.net = self.new_classifier()
        self.optimizer = self.sgd(self.net)
        self.memory = self.new_memory(Memory)
        self.starts: list[int] = []  # of each task's ring buffer within the memory
        self.ring_size = 0
        self.written = 0

    def begin_task(self, task: int, tasks: int) -> None:
        if self.settings.memory < tasks:
            raise UserError(
                f"GEM stores samples of each of the {tasks} tasks, so memory="
                f"{self.settings.memory} is too small. Set memory to {tasks} or more."
            )
        self.starts.append(len(self.memory))
        self.ring_size = self.settings.memory // tasks
        self.written = 0

    def observe(self, x: Tensor, y: Tensor) -> None:
        if not self.starts:
            raise UserError("GEM uses task boundaries: call begin_task before each task.")
        self.remember(x, y)
        for _ in range(self.settings.iterations):
            self.step(x, y)

    def remember(self, x: Tensor, y: Tensor) -> None:
        """The current task's ring keeps its latest samples."""
        fitting = max(0, min(len(y), self.ring_size - self.written))
        self.memory.append(x[:fitting], y[:fitting])
        first = max(fitting, len(y) - self.ring_size)
        slots = self.starts[-1] + (self.written + torch.arange(first, len(y))) % self.ring_size
        self.memory.overwrite(slots, x=x[first:], y=y[first:])
        self.written += len(y)

    def step(self, x: Tensor, y: Tensor) -> None:
        rings = [slice(start, end) for start, end in itertools.pairwise(self.starts) if start < end]
        if not rings:
            self.optimizer.fit(x, y)
            return
        batches = [*((self.memory.x[ring], self.memory.y[ring]) for ring in rings), (x, y)]
        parameters = self.optimizer.parameters
        sizes = [parameter.numel() for parameter in parameters]
        gradients = x.new_empty(len(batches), sum(sizes))
        for row, (images, labels) in zip(gradients, batches, strict=True):
            loss = F.cross_entropy(self.net(images), labels)
            torch.cat([g.flatten() for g in self.optimizer.gradients(loss, len(labels))], out=row)
        pieces = project(gradients[-1], gradients[:-1], self.settings.margin).split(sizes)
        self.optimizer.apply([g.view(p.shape) for g, p in zip(pieces, parameters, strict=True)])

    def predict(self, x: Tensor) -> Tensor:
        return self.net.labels(x)


def project(gradient: Tensor, earlier: Tensor, margin: float) -> Tensor:
    """g + Gᵀv, where v ≥ margin minimises ½vᵀGGᵀv + (Gg)ᵀv; g itself if no row of G opposes it.

    With GGᵀ = LLᵀ and v = u + margin, that is a non-negative least-squares problem in u.
    """
    products = earlier @ gradient
    if not (products < 0).any():
        return gradient
    rows = earlier.double()
    gram = (rows @ rows.T).cpu() + RIDGE * torch.eye(len(rows))
    lower = torch.linalg.cholesky(gram)
    target = torch.linalg.solve(lower, products.cpu() + margin * gram.sum(dim=1))
    excess, _ = nnls(lower.T.numpy(), -target.numpy())
    return gradient.addmv(earlier.T, torch.from_numpy(excess + margin).to(gradient))
