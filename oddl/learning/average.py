"""A moving average of a network's weights (Soutif-Cormerais et al. 2023)."""

import torch
from torch import Tensor, nn

from oddl.base.state import Stateful

AVERAGE_REVISION = 2  # in the names of the runs that use it


class Average(Stateful):
    """Of the weights after each step, so the initial ones have no share in it.

    BatchNorm's statistics are averaged too. Training never reads it.
    """

    not_state = ("net",)
    steps: float = torch.inf  # for a stored average that has no count

    def __init__(self, net: nn.Module, decay: float) -> None:
        self.net = net
        self.decay = decay
        self.values: list[Tensor] = []

    def update(self) -> None:
        live = self._live()
        if len(live) != len(self.values):
            self.values, self.steps = [tensor.clone() for tensor in live], 0
        self.steps += 1
        share = (1 - self.decay) / (1 - self.decay**self.steps)
        weights = sum(parameter.is_floating_point() for parameter in self.net.parameters())
        for index, (average, tensor) in enumerate(zip(self.values, live, strict=True)):
            if average.shape != tensor.shape:
                self.values[index] = tensor.clone()
                continue
            average.lerp_(tensor, share)
            if index >= weights:  # a buffer may be a mask of infinities, which have no mean
                torch.where(average.isfinite(), average, tensor, out=average)

    def replace_weights(self) -> None:
        if len(live := self._live()) == len(self.values):
            for average, tensor in zip(self.values, live, strict=True):
                if average.shape == tensor.shape:
                    tensor.copy_(average)

    def _live(self) -> list[Tensor]:
        tensors = (*self.net.parameters(), *self.net.buffers())
        return [tensor.data for tensor in tensors if tensor.is_floating_point()]


class BatchAverage(Average):
    """For a network whose steps are not seen. It starts once the weights have moved."""

    def __init__(self, net: nn.Module, decay: float) -> None:
        super().__init__(net, decay)
        self.initial = [weight.detach().clone() for weight in net.parameters()]

    def update(self) -> None:
        is_untrained = self.initial and all(map(torch.equal, self.initial, self.net.parameters()))
        if self.values or not is_untrained:
            self.initial = []
            super().update()
