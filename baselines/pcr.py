"""Proxy-based contrastive replay (Lin et al. 2023): a class competes as often as it is present."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from oddl.learning.learner import Learner
from oddl.learning.memory import Reservoir

from .passes import forward_apart
from .settings import ContrastiveSettings, view_defaults
from .views import second_view


class Pcr(Learner[ContrastiveSettings]):
    passes = 4

    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        return view_defaults(data) | {"temperature": 0.09}

    def build(self) -> None:
        self.net = self.new_classifier()
        width = self.net.drop_head()
        self.proxies = self.new_net(lambda: nn.Linear(width, self.setup.classes, bias=False))
        self.optimizer = self.sgd(nn.ModuleList([self.net, self.proxies]))
        self.memory = self.new_memory(Reservoir)
        self.seen = torch.zeros(self.setup.classes, dtype=torch.bool, device=self.setup.device)

    def observe(self, x: Tensor, y: Tensor) -> None:
        self.seen[y] = True
        for _ in range(self.settings.iterations if len(self.memory) else 0):
            old_x, old_y = self.memory.sample(self.settings.replay_batch)
            new, old = (
                torch.cat([part, second_view(part, self.settings.view, self.random)])
                for part in (x, old_x)
            )
            cosines = self.cosines(torch.cat([*forward_apart(self.net, new, old)]))
            labels = torch.cat([y, y, old_y, old_y])
            self.optimizer.step(
                proxy_loss(cosines / self.settings.temperature, labels), len(labels)
            )
        self.memory.offer(x, y)

    def cosines(self, features: Tensor) -> Tensor:
        return F.normalize(features) @ F.normalize(self.proxies.weight).T

    def image_features(self, x: Tensor) -> Tensor:
        return self.net.logits(x)

    def class_scores(self, x: Tensor) -> Tensor:
        return self.cosines(self.image_features(x)).masked_fill(~self.seen, -math.inf)

    def predict(self, x: Tensor) -> Tensor:
        return self.class_scores(x).argmax(dim=1)


def proxy_loss(similarities: Tensor, y: Tensor) -> Tensor:
    """Cross-entropy against the proxy of every image in the batch, its own included."""
    to_each_image = similarities @ F.one_hot(y, similarities.shape[1]).T.float()
    return (to_each_image.logsumexp(dim=1) - to_each_image.diagonal()).mean()
