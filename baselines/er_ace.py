"""Replay with asymmetric cross-entropy (Caccia et al. 2022).

New samples do not compete with the old classes, so only replay can push those down.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from oddl.learning.learner import Learner
from oddl.learning.memory import Reservoir
from oddl.learning.nets import Classifier

from .augment import AugmentationSettings, augment, crop_and_flip
from .passes import forward_apart
from .settings import RehearsalSettings

LR = {"cifar10": 0.1, "cifar100": 0.01, "miniimagenet": 0.1}
AUGMENTED_LR = {"cifar10": 0.01, "cifar100": 0.1, "miniimagenet": 0.01}
COSINE_SCALE = 10


class Cosines(nn.Linear):
    def forward(self, features: Tensor) -> Tensor:
        return COSINE_SCALE * F.linear(F.normalize(features), F.normalize(self.weight))


class CosineClassifier(Classifier):
    """The shared network on pixels in [-1, 1], with scaled cosines for logits."""

    def __init__(
        self, network: str, shape: tuple[int, ...], outputs: int, bfloat16: bool, width: int = 400
    ) -> None:
        super().__init__(network, shape, outputs, bfloat16, width=width)
        self.directions = Cosines(self.drop_head(), outputs, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.directions(super().forward(2 * x - 1))


class ErAceSettings(RehearsalSettings, AugmentationSettings):
    pass


class ErAce(Learner[ErAceSettings]):
    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        return {"lr": LR.get(data, 0.05)}

    @classmethod
    def presets(cls, data: str) -> dict[str, dict[str, Any]]:
        return {"augmented": {"lr": AUGMENTED_LR.get(data, 0.05)} | crop_and_flip(data)}

    def build(self) -> None:
        network, setup, bfloat16 = self.settings.network, self.setup, self.precision == "bfloat16"
        self.net = self.new_net(
            lambda: CosineClassifier(
                network, setup.shape, setup.classes, bfloat16, self.settings.mlp_width
            )
        )
        self.optimizer = self.sgd(self.net)
        self.memory = self.new_memory(Reservoir)
        self.seen = torch.zeros(setup.classes, dtype=torch.bool, device=setup.device)

    def observe(self, x: Tensor, y: Tensor) -> None:
        absent = self.seen.index_fill(0, y, False)
        for _ in range(self.settings.iterations):
            old_x, old_y = self.memory.sample(self.settings.replay_batch)
            views = [augment(part, self.settings, self.random) for part in (x, old_x) if len(part)]
            logits, *old_logits = forward_apart(self.net, *views)
            loss = F.cross_entropy(logits.masked_fill(absent, -math.inf), y)
            if old_logits:
                loss = loss + F.cross_entropy(old_logits[0], old_y)
            self.optimizer.step(loss, len(y) + len(old_y))
        self.seen.index_fill_(0, y, True)
        self.memory.offer(x, y)

    def predict(self, x: Tensor) -> Tensor:
        return self.net.labels(x)
