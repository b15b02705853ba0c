"""The method of examples/study.yaml: replay that corrects for how common each class is now."""

import torch
from torch import Tensor
from torch.nn import functional as F

import oddl


class AdjustedSettings(oddl.Settings):
    strength: float = 1
    """Weight of the classes' recent log-frequencies in the training logits."""


class AdjustedReplay(oddl.Learner[AdjustedSettings]):
    def build(self) -> None:
        self.net = self.new_classifier()
        self.optimizer = self.sgd(self.net)
        self.memory = self.new_memory(oddl.Reservoir)
        self.recent = torch.ones(self.setup.classes, device=self.setup.device)

    def observe(self, x: Tensor, y: Tensor) -> None:
        old_x, old_y = self.memory.sample(10)
        inputs, labels = torch.cat([x, old_x]), torch.cat([y, old_y])
        self.recent = 0.9 * self.recent + F.one_hot(labels, self.setup.classes).sum(dim=0)
        logits = self.net(inputs) + self.settings.strength * (self.recent + 0.1).log()
        self.optimizer.step(F.cross_entropy(logits, labels), len(labels))
        self.memory.offer(x, y)

    def predict(self, x: Tensor) -> Tensor:
        return self.net.labels(x)
