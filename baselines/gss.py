"""GSS-greedy (Aljundi et al. 2019): replay from a memory of samples with diverse gradients."""

from typing import Annotated, Any, Literal

import torch
from torch import Tensor

from oddl.base.settings import AddedLater
from oddl.learning.gss import GradientMemory
from oddl.learning.learner import Learner

from .gss_buzzega import BuzzegaMemory
from .settings import RehearsalSettings, optimiser_defaults


class GssSettings(RehearsalSettings):
    joined: Annotated[bool, AddedLater(False)] = False
    """One step on the new and the replayed samples together, as Buzzega et al. ran it."""
    scoring: Annotated[Literal["aljundi", "buzzega"], AddedLater("aljundi")] = "aljundi"
    """Whose code the memory follows in scoring and replacing samples."""


class Gss(Learner[GssSettings]):
    passes = 13

    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        return optimiser_defaults(data, cifar100=(0.05, 5))

    def build(self) -> None:
        self.net = self.new_classifier()
        self.optimizer = self.sgd(self.net)
        is_original = self.settings.scoring == "aljundi"
        self.memory = (
            self.new_memory(GradientMemory) if is_original else self.new_memory(BuzzegaMemory)
        )

    def observe(self, x: Tensor, y: Tensor) -> None:
        iterations, size = self.settings.iterations, self.settings.replay_batch
        draws = self.memory.draw(iterations * size).split(size)
        for iteration in range(iterations):
            old_x, old_y = self.memory.take(draws[iteration % len(draws)])
            if self.settings.joined:
                self.optimizer.fit(torch.cat([x, old_x]), torch.cat([y, old_y]))
                continue
            self.optimizer.fit(x, y)
            if len(old_y):
                self.optimizer.fit(old_x, old_y)
        self.memory.offer(x, y, self.net)

    def predict(self, x: Tensor) -> Tensor:
        return self.net.labels(x)
