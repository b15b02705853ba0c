"""The discrepancy of the class of half-spaces, which needs no labels and lies in 0–1."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from oddl.base.state import Stateful

DIRECTIONS = 256
STANDARD_ERRORS = 4  # a gap must also be this far beyond chance, however short the window


class Shift(NamedTuple):
    discrepancy: float
    is_beyond_chance: bool
    start: int  # the first row of the window that is after the change


class Reference(Stateful):
    """Running sums of what the newest component has learned, whitened, in two halves."""

    def __init__(self, device: torch.device) -> None:
        self.whitening = self.sums = self.products = torch.zeros(0, device=device)
        self.counts = [0, 0]

    def fit(self, z: Tensor) -> None:
        """The leading directions of `z`, which is centred."""
        values, vectors = torch.linalg.eigh((z @ z.T).double())
        kept = slice(-max(1, min(DIRECTIONS, len(z) // 2, z.shape[1])), None)
        values = values[kept].clamp(min=1e-6 * float(values[-1]) + 1e-12)
        self.whitening = z.T @ (vectors[:, kept] * math.sqrt(len(z)) / values).to(z)
        self.clear()

    def clear(self) -> None:
        size = self.whitening.shape[1]
        self.counts = [0, 0]
        self.sums = self.whitening.new_zeros(2, size)
        self.products = self.whitening.new_zeros(size, size)  # of the second half

    def add(self, whitened: Tensor) -> None:
        start = sum(self.counts) % 2
        halves = whitened[start::2], whitened[1 - start :: 2]
        for index, half in enumerate(halves):
            self.counts[index] += len(half)
            self.sums[index] += half.sum(dim=0)
        self.products.addmm_(halves[1].T, halves[1])

    def compare(self, window: Tensor) -> Shift:
        """One half of each side finds the direction, and the other half measures the gap."""
        direction = window[::2].mean(dim=0) - self.sums[0] / self.counts[0]
        along = window @ direction
        held_out, count = along[1::2], self.counts[1]
        mean = self.sums[1] @ direction / count
        variance = direction @ self.products @ direction / count - mean.square()
        spread = ((variance + held_out.var(correction=0)) / 2).clamp(min=1e-12).sqrt()
        gap = max(0.0, float((held_out.mean() - mean) / spread))
        # Up to the change, projections lie below the midpoint of the two sides.
        midpoint = (mean + along[len(along) * 3 // 4 :].mean()) / 2
        below = torch.cat([along.new_zeros(1), (along - midpoint).cumsum(dim=0)[:-1]])
        return Shift(
            discrepancy=math.erf(gap / (2 * math.sqrt(2))),
            is_beyond_chance=gap >= STANDARD_ERRORS * math.sqrt(1 / count + 1 / len(held_out)),
            start=int(below.argmin()),
        )
