"""Features that need no labels and no gradient steps (after Coates, Lee and Ng 2011)."""

import functools
import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from oddl.base.state import Stateful

PATCHES_DRAWN = 100_000
WHITENING_FLOOR = 1e-3
FLATTEST_PATCH = 0.05  # standard deviation of its pixels
DEAD_ZONE = 0.5
LARGEST_SIDE = 32  # larger images are averaged down to it
RESPONSES_AT_ONCE = 1 << 19  # so that they stay in the CPU's cache


class PatchFeatures(Stateful):
    """How strongly whitened patches, and their negatives, answer in each cell of a grid.

    With `flip`, the mean over an image and its mirror.
    """

    def __init__(
        self, filters: int = 128, sides: Sequence[int] = (3,), grid: int = 3, flip: bool = False
    ) -> None:
        self.count, self.sides, self.grid, self.flip = filters, tuple(sides), grid, flip
        self.banks: list[tuple[Tensor, Tensor]] = []  # filters and biases, for each side

    def fit(self, x: Tensor, random: torch.Generator) -> None:
        images, count = _shrunk(x).cpu(), max(1, self.count // len(self.sides))
        banks = (_bank(images, min(side, *images.shape[2:]), count, random) for side in self.sides)
        self.banks = [(filters.to(x), biases.to(x)) for filters, biases in banks]

    def __call__(self, x: Tensor) -> Tensor:
        x = _shrunk(x)
        rows = len(x) if x.is_cuda else RESPONSES_AT_ONCE // (self.count * x.shape[2:].numel())
        return torch.cat([self._encode(part) for part in x.split(max(1, rows))])

    def _encode(self, x: Tensor) -> Tensor:
        views = torch.cat([x, x.flip(3)]) if self.flip else x
        z = torch.cat([self._pooled(views, *bank) for bank in self.banks], dim=1)
        return z.view(-1, len(x), z.shape[1]).mean(dim=0)

    def _pooled(self, x: Tensor, filters: Tensor, biases: Tensor) -> Tensor:
        maps = F.conv2d(x.contiguous(memory_format=torch.channels_last), filters, biases)
        cells = _cells(*maps.shape[2:], self.grid).to(x.device)
        responses = F.softshrink(maps, DEAD_ZONE).permute(0, 2, 3, 1).flatten(1, 2)
        # The positive part is (|r| + r) / 2 and the negative (|r| − r) / 2, which saves a pass.
        cells = cells.expand(len(x), -1, -1)
        signed = torch.bmm(cells, responses)
        size = torch.bmm(cells, responses.abs_())
        return torch.cat([size + signed, size - signed], dim=1).flatten(1).div_(2).relu_().sqrt_()


class RandomFeatures(Stateful):
    """Random ReLU features, for values that have no spatial order."""

    def __init__(self, features: int = 2304) -> None:
        self.count = features

    def fit(self, x: Tensor, random: torch.Generator) -> None:
        values = x.flatten(1)
        draws = torch.randn(values.shape[1], self.count, generator=random)
        self.weights = (draws / math.sqrt(values.shape[1])).to(x)
        self.biases = -values.mean(dim=0) @ self.weights

    def __call__(self, x: Tensor) -> Tensor:
        return torch.addmm(self.biases, x.flatten(1), self.weights).relu_()


def _bank(images: Tensor, side: int, count: int, random: torch.Generator) -> tuple[Tensor, Tensor]:
    """Whitened patches at unit length, with the whitening of the input folded in."""
    windows = images.unfold(2, side, 1).unfold(3, side, 1).permute(0, 2, 3, 1, 4, 5)
    drawn = max(min(PATCHES_DRAWN, windows.shape[:3].numel()), count)
    places = [torch.randint(size, (drawn,), generator=random) for size in windows.shape[:3]]
    patches = windows[tuple(places)].flatten(1).double()
    mean = patches.mean(dim=0)
    centred = patches - mean
    values, vectors = torch.linalg.eigh(centred.T @ centred / drawn)
    whitening = vectors * (values + WHITENING_FLOOR).rsqrt() @ vectors.T
    is_flat = patches.std(dim=1, correction=0) < FLATTEST_PATCH
    chosen = is_flat.byte().argsort(stable=True)[:count]
    filters = F.normalize(centred[chosen] @ whitening) @ whitening
    return filters.view(count, -1, side, side), -filters @ mean


@functools.cache
def _cells(height: int, width: int, grid: int) -> Tensor:
    return torch.kron(_windows(height, grid), _windows(width, grid))


def _shrunk(x: Tensor) -> Tensor:
    if max(x.shape[2:]) <= LARGEST_SIDE:
        return x
    return F.interpolate(x, [min(side, LARGEST_SIDE) for side in x.shape[2:]], mode="area")


def _windows(size: int, count: int) -> Tensor:
    """Count × size: the means over windows that overlap their neighbours by half."""
    starts = [size * index // (count + 1) for index in range(count)]
    ends = [math.ceil(size * (index + 2) / (count + 1)) for index in range(count)]
    inside = [[float(a <= at < b) for at in range(size)] for a, b in zip(starts, ends, strict=True)]
    return F.normalize(torch.tensor(inside), p=1)
