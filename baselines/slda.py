"""Streaming linear discriminant analysis (Hayes & Kanan 2020), here on raw pixels.

Sums over the stream give the class means and their shared covariance, in whatever order it comes.
"""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar

import torch
from pydantic import Field, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from oddl.base.settings import Settings
from oddl.learning import moments
from oddl.learning.learner import Learner, Workload
from oddl.learning.memory import Memory

# Each addition reads the whole D×D matrix, so samples wait in the memory until there are this many.
WAITING_ROOM = 500
# Of a feature's mean square. Rounding in the sums would outweigh a smaller shrinkage.
LEAST_SHRINKAGE = 1e-11


class LdaSettings(Settings):
    shrinkage: float = Field(default=1e-4, gt=0, le=1)
    """ε: the share of the identity matrix in the covariance."""
    max_side: PositiveInt = 32
    """Larger images are averaged down to this height and width."""


LdaSettingsT = TypeVar("LdaSettingsT", bound=LdaSettings)


class Discriminant(Learner[LdaSettingsT]):
    needs_consolidation = True
    ignores = ("network", "mlp_width", "ema")
    passes = 3
    dtype: ClassVar[torch.dtype] = torch.float64

    @classmethod
    def cost(cls, settings: Mapping[str, Any], load: Workload) -> float:
        return load.samples * cls.passes * (2e-4 if load.colour else 5e-5)  # it has no network

    @property
    def precision(self) -> str:
        return "float32"  # or more: it has no network for the setting to apply to

    def build(self) -> None:
        classes, size = self.setup.classes, self.feature_count
        self.counts = torch.zeros(classes, dtype=self.dtype, device=self.setup.device)
        self.sums = self.counts.new_zeros(classes, size)
        self.products = self.counts.new_zeros(size, size)  # Σzzᵀ, up to the diagonal
        self.waiting = self.new_memory(Memory, min(WAITING_ROOM, self.settings.memory))

    @property
    def sides(self) -> list[int]:
        return [min(side, self.settings.max_side) for side in self.setup.shape[1:]]

    @property
    def pixel_count(self) -> int:
        return self.setup.shape[0] * math.prod(self.sides)

    @property
    def feature_count(self) -> int:
        return self.pixel_count

    def embed(self, x: Tensor) -> Tensor:
        if list(x.shape[2:]) != self.sides:
            x = F.interpolate(x, self.sides, mode="area")
        return x.flatten(1).to(self.dtype)

    def observe(self, x: Tensor, y: Tensor) -> None:
        if len(y) <= self.waiting.room:
            self.waiting.append(x, y)
        else:
            self.add(torch.cat([self.waiting.x, x]), torch.cat([self.waiting.y, y]))
            self.waiting.clear()

    def add(self, x: Tensor, y: Tensor) -> None:
        z = self.embed(x)
        members = F.one_hot(y, self.setup.classes).to(z)
        self.counts += members.sum(dim=0)
        self.sums.addmm_(members.T, z)
        moments.add_products(self.products, z)

    def consolidate(self) -> None:
        if len(self.waiting):
            self.add(self.waiting.x, self.waiting.y)
            self.waiting.clear()
        least = LEAST_SHRINKAGE * self.products.diagonal() / self.counts.sum().clamp(min=1)
        means = moments.to_covariance(self.products, self.sums, self.counts)
        self.shrink(self.products)
        self.products.diagonal().add_((least - self.settings.shrinkage).clamp(min=0))
        self.weights, self.biases = moments.discriminants(self.products, means)

    def shrink(self, covariance: Tensor) -> None:
        covariance.mul_(1 - self.settings.shrinkage).diagonal().add_(self.settings.shrinkage)

    def class_scores(self, x: Tensor) -> Tensor:
        scores = torch.addmm(self.biases, self.embed(x), self.weights)
        return scores.masked_fill(self.counts == 0, -math.inf)

    def image_features(self, x: Tensor) -> Tensor:
        return self.embed(x)

    def predict(self, x: Tensor) -> Tensor:
        return self.class_scores(x).argmax(dim=1)

    def parameter_counts(self) -> dict[str, int]:
        """The class means and the distinct entries of the covariance."""
        return {"total": self.sums.numel() + math.comb(self.feature_count + 1, 2)}


class StreamingLda(Discriminant[LdaSettings]):
    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        return {"consolidate_midstream": True}

    @classmethod
    def presets(cls, data: str) -> dict[str, dict[str, Any]]:
        return {"tiny": {"max_side": 8}}
