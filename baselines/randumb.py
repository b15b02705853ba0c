"""RanDumb (Prabhu et al. 2024): streaming LDA on fixed random Fourier features of the pixels."""

import math
from typing import Any

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from .augment import is_photographs
from .slda import Discriminant, LdaSettings

PIXEL_DEVIATION = {"cifar10": 0.25, "cifar100": 0.27, "miniimagenet": 0.28}


class RandumbSettings(LdaSettings):
    features: PositiveInt = 8000
    """D: random features. Time and memory grow with its square; the paper uses 25,000."""
    pixel_deviation: PositiveFloat | None = 0.31
    """Of the inputs, which sets the kernel's width; none measures it on the first samples."""
    flip: bool = False
    """Learn each image's mirror too."""


class Randumb(Discriminant[RandumbSettings]):
    passes = 13
    dtype = torch.float32

    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        if data == "permuted-mnist":  # or features, of any scale
            return {"pixel_deviation": None}
        if not is_photographs(data):
            return {}
        return {"pixel_deviation": PIXEL_DEVIATION[data], "flip": True}

    @classmethod
    def presets(cls, data: str) -> dict[str, dict[str, Any]]:
        return {
            "own-data": {"pixel_deviation": None},
            "quick": {"features": 1000},
            "tiny": {"features": 64, "flip": True},
        }

    @property
    def feature_count(self) -> int:
        return self.settings.features

    def build(self) -> None:
        super().build()
        random, device = self.initialisation_random, self.setup.device
        # An RBF kernel with γ = 1/pixels on standardised images. It ignores their mean.
        spread = math.sqrt(2 / self.pixel_count) / (self.settings.pixel_deviation or 1)
        draws = torch.randn(self.pixel_count, self.feature_count, generator=random)
        self.frequencies = draws.mul_(spread).to(device)
        self.phases = (math.tau * torch.rand(self.feature_count, generator=random)).to(device)

    def embed(self, x: Tensor) -> Tensor:
        angles = torch.addmm(self.phases, super().embed(x), self.frequencies)
        return angles.cos_().mul_(math.sqrt(2 / self.feature_count))

    def add(self, x: Tensor, y: Tensor) -> None:
        if self.settings.pixel_deviation is None and not self.counts.any():
            values = super().embed(x)
            # One sample, or equal ones, have no spread around their mean, but have a size.
            spread = values.var(dim=0, correction=0).mean().sqrt()
            self.frequencies /= float(spread) or float(values.square().mean().sqrt()) or 1
        super().add(x, y)
        if self.settings.flip:
            super().add(x.flip(3), y)

    def shrink(self, covariance: Tensor) -> None:
        """Oracle approximating shrinkage (Chen et al. 2010), then that of streaming LDA."""
        size, samples = len(covariance), float(self.counts.sum())
        variance = float(covariance.diagonal().mean())
        mean_square = float(covariance.norm(dim=1).square().mean()) / size
        dispersion = (samples + 1) * (mean_square - variance**2 / size)
        share = min(1, (mean_square + variance**2) / dispersion) if dispersion > 0 else 1
        covariance.mul_(1 - share).diagonal().add_(share * variance)
        super().shrink(covariance)
