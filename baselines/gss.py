"""GSS-greedy (Aljundi et al. 2019): replay from a memory of samples with diverse gradients."""

from typing import Any

from torch import Tensor

from oddl.learning.gss import GradientMemory
from oddl.learning.learner import Learner

from .settings import RehearsalSettings, optimiser_defaults


class Gss(Learner[RehearsalSettings]):
    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        return optimiser_defaults(data, cifar100=(0.05, 5))

    def build(self) -> None:
        self.net = self.new_classifier()
        self.optimizer = self.sgd(self.net)
        self.memory = self.new_memory(GradientMemory)

    def observe(self, x: Tensor, y: Tensor) -> None:
        iterations, size = self.settings.iterations, self.settings.replay_batch
        draws = self.memory.draw(iterations * size).split(size)
        for iteration in range(iterations):
            self.optimizer.fit(x, y)
            if len(self.memory):
                self.optimizer.fit(*self.memory.take(draws[iteration % len(draws)]))
        self.memory.offer(x, y, self.net)

    def predict(self, x: Tensor) -> Tensor:
        return self.net.labels(x)
