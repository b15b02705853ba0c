"""A worked example of a method of your own: replay, with noise on the replayed images."""

import torch
from torch import Tensor

import oddl


class NoisySettings(oddl.Settings):
    noise: float = 0.1
    """Standard deviation of the noise."""


class NoisyReplay(oddl.Learner[NoisySettings]):
    def build(self) -> None:
        self.net = self.new_classifier()
        self.optimizer = self.sgd(self.net)
        self.memory = self.new_memory(oddl.Reservoir)

    def observe(self, x: Tensor, y: Tensor) -> None:
        old_x, old_y = self.memory.sample(10)
        noise = torch.randn(old_x.shape, generator=self.random).to(x.device)
        old_x = old_x + self.settings.noise * noise
        self.optimizer.fit(torch.cat([x, old_x]), torch.cat([y, old_y]))
        self.memory.offer(x, y)

    def predict(self, x: Tensor) -> Tensor:
        return self.net.labels(x)
