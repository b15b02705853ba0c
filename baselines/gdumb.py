"""GDumb (Prabhu et al. 2020): only store samples, and train a new network on them when asked."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from pydantic import Field, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from oddl.base.errors import UserError
from oddl.learning.learner import Learner, Workload

from .augment import AugmentationSettings, augment, crop_and_flip, is_photographs
from .balanced import GreedyMemory

MOMENTUM, WEIGHT_DECAY, LARGEST_GRADIENT_NORM = 0.9, 1e-6, 10
WARM_UP_RATE, LOWEST_RATE = 0.1, 0.01  # as shares of `lr`


class GdumbSettings(AugmentationSettings):
    epochs: PositiveInt = 256
    """Passes over the memory. A power of two ends on the lowest learning rate."""
    train_batch: PositiveInt = 16
    """Stored samples in each step."""
    cutmix: float = Field(default=0, ge=0, le=1)
    """The chance that a batch's images get a patch of one another."""


class Gdumb(Learner[GdumbSettings]):
    passes = 13
    needs_consolidation = True

    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        if is_photographs(data):
            return crop_and_flip(data) | {"cutmix": 0.5}
        return {"epochs": 128} | (crop_and_flip(data) if data == "mnist" else {})

    @classmethod
    def presets(cls, data: str) -> dict[str, dict[str, Any]]:
        return {
            "tiny": {"epochs": 4, "cutmix": 0.5},
            "quick": {"epochs": 32, "crop_padding": 1},
        }

    @classmethod
    def cost(cls, settings: Mapping[str, Any], load: Workload) -> float:
        """It trains on the memory alone, however long the stream is."""
        passes = min(settings["memory"], load.samples) * settings["epochs"]
        return passes * load.seconds_per_pass

    def build(self) -> None:
        if not self.settings.memory:
            raise UserError("GDumb learns from its memory alone. Set memory to 1 or more.")
        self.net = self.new_classifier()
        self.memory = self.new_memory(GreedyMemory)

    def observe(self, x: Tensor, y: Tensor) -> None:
        self.memory.offer(x, y)

    def consolidate(self) -> None:
        if not len(self.memory):
            return
        optimizer = self.sgd(self.net, momentum=MOMENTUM, weight_decay=WEIGHT_DECAY)
        for epoch in range(self.settings.epochs):
            optimizer.lr = self.settings.lr * rate_in_epoch(epoch)
            for slots in self.memory.draw(len(self.memory)).split(self.settings.train_batch):
                x, targets = self.training_batch(slots)
                gradients = optimizer.gradients(F.cross_entropy(self.net(x), targets), len(x))
                norm = torch.nn.utils.get_total_norm(gradients)
                torch._foreach_mul_(gradients, (LARGEST_GRADIENT_NORM / norm).clamp(max=1))
                optimizer.apply(gradients)

    def training_batch(self, slots: Tensor) -> tuple[Tensor, Tensor]:
        x, y = self.memory.take(slots)
        x = augment(x, self.settings, self.random)
        if torch.rand((), generator=self.random) < self.settings.cutmix:
            return cutmix(x, F.one_hot(y, self.setup.classes).float(), self.random)
        return x, y

    def predict(self, x: Tensor) -> Tensor:
        return self.net.labels(x)


def rate_in_epoch(epoch: int) -> float:
    """One epoch of warm-up, then cosine decays that last 1, 2, 4, … epochs."""
    if not epoch:
        return WARM_UP_RATE
    period = 1 << (epoch.bit_length() - 1)
    height = (1 + math.cos(math.pi * (epoch - period) / period)) / 2
    return LOWEST_RATE + (1 - LOWEST_RATE) * height


def cutmix(x: Tensor, targets: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Paste one random box from another image into each, and mix the targets by area."""
    area, *centre = torch.rand(3, generator=generator).tolist()
    inside = torch.zeros_like(x[0, 0], dtype=torch.bool)
    box = []
    for middle, side in zip(centre, inside.shape, strict=True):
        reach = math.sqrt(area) / 2
        box.append(slice(max(0, round((middle - reach) * side)), round((middle + reach) * side)))
    inside[tuple(box)] = True
    donors = torch.randperm(len(x), generator=generator).to(x.device, non_blocking=True)
    return torch.where(inside, x[donors], x), targets.lerp(targets[donors], inside.float().mean())
