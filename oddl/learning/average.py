"""A moving average of a network's weights (Soutif-Cormerais et al. 2023)."""

import torch
from torch import Tensor, nn

from oddl.base.state import Stateful


class Average(Stateful):
    """BatchNorm's statistics are averaged too. Training never reads it."""

    not_state = ("net",)

    def __init__(self, net: nn.Module, decay: float) -> None:
        self.net = net
        self.decay = decay
        self.values = [tensor.clone() for tensor in self._live()]

    def update(self) -> None:
        for average, tensor in zip(self.values, self._live(), strict=True):
            average.lerp_(tensor, 1 - self.decay)

    def replace_weights(self) -> None:
        torch._foreach_copy_(self._live(), self.values)

    def _live(self) -> list[Tensor]:
        tensors = (*self.net.parameters(), *self.net.buffers())
        return [tensor.data for tensor in tensors if tensor.is_floating_point()]
