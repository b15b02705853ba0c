"""Fully connected networks."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from oddl.learning.kernels.products import affine


class Dense(nn.Module):
    """A linear layer stored as inputs × outputs, which small batches multiply faster."""

    def __init__(self, inputs: int, outputs: int, xavier: bool = False) -> None:
        super().__init__()
        bound = (6 / (inputs + outputs)) ** 0.5 if xavier else inputs**-0.5
        self.weight = nn.Parameter(torch.empty(inputs, outputs).uniform_(-bound, bound))
        bias = torch.zeros(outputs) if xavier else torch.empty(outputs).uniform_(-bound, bound)
        self.bias = nn.Parameter(bias)

    def forward(self, x: Tensor) -> Tensor:
        return affine(x, self.weight, self.bias)


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return affine(x, self.weight.T, self.bias)


class MLP(nn.Module):
    """Dense layers with ReLU between them, on the flattened input."""

    def __init__(self, widths: Sequence[int], xavier: bool = False) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Dense(a, b, xavier) for a, b in itertools.pairwise(widths))

    def forward(self, x: Tensor) -> Tensor:
        first, *rest = self.layers
        x = first(x.flatten(1))
        for layer in rest:
            x = layer(x.relu_())
        return x
