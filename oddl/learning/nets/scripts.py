"""The two networks of the CIFAR scripts that ODDL's authors released (docs/oddl.md)."""

import itertools
import math
from collections.abc import Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from oddl.learning.nets.resnet import BatchNorm
from oddl.learning.nets.vae import VAE

LayerT = TypeVar("LayerT", nn.Conv2d, nn.Linear)


def _glorot(layer: LayerT) -> LayerT:
    nn.init.xavier_uniform_(layer.weight)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer


def _normalised(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(_glorot(nn.Conv2d(inputs, outputs, 3, stride, 1)), BatchNorm(outputs))


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first = _normalised(inputs, outputs, stride)
        self.second = _normalised(outputs, outputs)
        self.shortcut = _glorot(nn.Conv2d(inputs, outputs, 1, 2)) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return (self.second(self.first(x).relu()) + self.shortcut(x)).relu()


class ScriptResNet(nn.Module):
    def __init__(self, shape: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        self.stem = _normalised(shape[0], 16)
        blocks = []
        for inputs, width in itertools.pairwise((16, 16, 32, 64, 128)):
            blocks += [_Block(inputs, width, width // inputs), _Block(width, width, 1)]
        self.blocks = nn.Sequential(*blocks)
        whole_map = math.ceil(shape[1] / 8), math.ceil(shape[2] / 8)
        self.neck = _glorot(nn.Conv2d(128, 128, whole_map))
        self.head = _glorot(nn.Linear(128, outputs))

    def forward(self, x: Tensor) -> Tensor:
        maps = F.max_pool2d(F.pad(self.stem(x).relu(), (0, 1, 0, 1)), 2, stride=1)
        return self.head(self.neck(self.blocks(maps)).flatten(1))


def _linear(widths: Sequence[int]) -> nn.Sequential:
    pairs = itertools.pairwise(widths)
    return nn.Sequential(*(_glorot(nn.Linear(a, b, bias=False)) for a, b in pairs))


class ScriptVAE(VAE):
    """No biases and no hidden activations, so its decoder is one matrix before a sigmoid.

    The middle one of several hidden layers is sampled in training, and has no KL term.
    """

    def __init__(self, shape: tuple[int, ...], widths: Sequence[int], latent: int) -> None:
        super().__init__(shape, (), latent, "squared-error")
        del self.encoder, self.decoder
        values, middle = math.prod(shape), len(widths) // 2
        below = [values, *widths[:middle], 2 * widths[middle]] if widths else []
        self.to_sampled = _linear(below)
        self.to_posterior = _linear([*(widths[middle:] or [values]), 2 * latent])
        self.add_module("decoder", _linear([latent, *reversed(widths), values]))

    def encode(self, x: Tensor, generator: torch.Generator | None = None) -> tuple[Tensor, Tensor]:
        hidden = x.flatten(1)
        if len(self.to_sampled):
            hidden, spread = self.to_sampled(hidden).chunk(2, dim=1)
            if generator:
                noise = torch.randn(hidden.shape, generator=generator).to(x.device)
                hidden = hidden + F.softplus(spread) * noise
        mean, spread = self.to_posterior(hidden).chunk(2, dim=1)
        return mean, 2 * (F.softplus(spread) + 1e-6).log()

    def elbo(self, x: Tensor, noise: Tensor | None = None) -> Tensor:
        return self.elbo_from(*self.encode(x), x.flatten(1), noise)

    def loss(self, x: Tensor, generator: torch.Generator) -> Tensor:
        posterior = self.encode(x, generator)
        return -self.elbo_from(*posterior, x.flatten(1), self.noise(len(x), generator)).mean()
