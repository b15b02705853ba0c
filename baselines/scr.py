"""Supervised contrastive replay (Mai et al. 2021), without its epoch after each task."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from oddl.base.errors import UserError
from oddl.learning.learner import Learner
from oddl.learning.memory import Reservoir
from oddl.learning.nets import MLP

from .passes import forward_apart
from .settings import ContrastiveSettings, view_defaults
from .views import second_view

PROJECTED = 128


class Scr(Learner[ContrastiveSettings]):
    needs_consolidation = True
    passes = 4

    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        return view_defaults(data) | {"replay_batch": 100, "consolidate_midstream": True}

    def build(self) -> None:
        if not self.settings.memory:
            raise UserError("SCR predicts from its memory. Set memory to 1 or more.")
        self.net = self.new_classifier()
        width = self.net.drop_head()
        self.projection = self.new_net(lambda: MLP([width, width, PROJECTED]))
        self.optimizer = self.sgd(nn.ModuleList([self.net, self.projection]))
        self.memory = self.new_memory(Reservoir)

    def observe(self, x: Tensor, y: Tensor) -> None:
        for _ in range(self.settings.iterations if len(self.memory) else 0):
            old_x, old_y = self.memory.sample(self.settings.replay_batch)
            images, labels = torch.cat([old_x, x]), torch.cat([old_y, y]).repeat(2)
            views = images, second_view(images, self.settings.view, self.random)
            z = F.normalize(self.projection(torch.cat([*forward_apart(self.net, *views)])))
            self.optimizer.step(contrastive_loss(z, labels, self.settings.temperature), len(z))
        self.memory.offer(x, y)

    def consolidate(self) -> None:
        """The mean direction of each class's stored images."""
        members = F.one_hot(self.memory.y, self.setup.classes).T.float()
        self.stored = members.sum(dim=1) > 0
        self.means = F.normalize(members @ self.image_features(self.memory.x))

    def image_features(self, x: Tensor) -> Tensor:
        return F.normalize(self.net.logits(x))

    def class_scores(self, x: Tensor) -> Tensor:
        return (self.image_features(x) @ self.means.T).masked_fill(~self.stored, -math.inf)

    def predict(self, x: Tensor) -> Tensor:
        return self.class_scores(x).argmax(dim=1)


def contrastive_loss(z: Tensor, y: Tensor, temperature: float) -> Tensor:
    """Each vector should be nearer to the others of its class than to the rest."""
    itself = torch.eye(len(y), dtype=torch.bool, device=y.device)
    log_p = (z @ z.T / temperature).masked_fill(itself, -math.inf).log_softmax(dim=1)
    positive = (y[:, None] == y) & ~itself
    return -(log_p.masked_fill(~positive, 0).sum(dim=1) / positive.sum(dim=1)).mean()
