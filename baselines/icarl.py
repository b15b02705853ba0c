"""iCaRL (Rebuffi et al. 2017) in the single-pass form that De Lange & Tuytelaars ran.

Old classes are kept by distillation, and images go to the nearest mean of exemplars. As in that
form, an image's features are its logits.
"""

import math
import sys
from typing import Any

import torch
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn import functional as F

from oddl.base.errors import UserError
from oddl.learning.kernels.distances import distances
from oddl.learning.learner import Learner
from oddl.learning.memory import Memory

from .passes import forward_apart
from .settings import IteratedSettings, optimiser_defaults


class IcarlSettings(IteratedSettings):
    distillation: NonNegativeFloat = 1
    """Weight of the loss that holds the exemplars' predictions in place."""


class Icarl(Learner[IcarlSettings]):
    uses_boundaries = True
    needs_consolidation = True

    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        return optimiser_defaults(data, cifar100=(0.01, 5)) | {"consolidate_midstream": True}

    def build(self) -> None:
        classes = self.setup.classes
        if self.settings.memory < classes:
            raise UserError(
                f"iCaRL needs an exemplar of each of the {classes} classes, so memory="
                f"{self.settings.memory} is too small. Set memory to {classes} or more."
            )
        self.net = self.new_classifier()
        self.optimizer = self.sgd(self.net)
        self.exemplars = self.new_memory(Memory)  # class by class, each in herding order
        self.sizes: list[int] = []  # exemplars of each old class
        self.current_task = self.new_memory(Memory, sys.maxsize)  # beyond the budget
        self.labels = torch.zeros(1, dtype=torch.long, device=self.setup.device)
        self.means = torch.zeros(1, classes, device=self.setup.device)  # one row per label

    def begin_task(self, task: int, tasks: int) -> None:
        self.consolidate()

    def observe(self, x: Tensor, y: Tensor) -> None:
        self.current_task.append(x, y)
        for _ in range(self.settings.iterations):
            if self.sizes:
                self.optimizer.step(self.loss(x, y), len(y) + len(self.sizes))
            else:
                self.optimizer.fit(x, y)

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        slots = self.one_exemplar_per_class()
        logits, old_logits = forward_apart(self.net, x, self.exemplars.x[slots])
        stored = self.exemplars["logits"][slots].log_softmax(dim=1)
        drift = F.kl_div(old_logits.log_softmax(dim=1), stored, reduction="none", log_target=True)
        return F.cross_entropy(logits, y) + self.settings.distillation * drift.mean()

    def one_exemplar_per_class(self) -> Tensor:
        sizes = torch.tensor(self.sizes)
        luck = torch.rand(len(sizes), generator=self.random, dtype=torch.float64)
        slots = sizes.cumsum(dim=0) - sizes + (luck * sizes).long()
        return slots.to(self.setup.device, non_blocking=True)

    def consolidate(self) -> None:
        """Close the current task: choose its exemplars, and store every exemplar's logits."""
        if not len(self.current_task):
            return
        labels = torch.cat([self.exemplars.y, self.current_task.y]).unique()
        quota = self.settings.memory // len(labels)
        chosen = [self.choose_exemplars(label, quota) for label in labels]
        self.exemplars.clear()
        self.current_task.clear()
        logits = [self.net.logits(x) for x in chosen]
        for label, x, stored in zip(labels, chosen, logits, strict=True):
            self.exemplars.append(x, label.expand(len(x)), logits=stored)
        self.sizes = [len(x) for x in chosen]
        self.labels = labels
        self.means = torch.stack([stored.mean(dim=0) for stored in logits])

    def choose_exemplars(self, label: Tensor, quota: int) -> Tensor:
        """If a class returns in a later task, its exemplars compete with its new samples."""
        old, new = (store.x[store.y == label] for store in (self.exemplars, self.current_task))
        if not len(new):
            return old[:quota]
        x = torch.cat([old, new])
        return x[herd(self.net.logits(x), quota)]

    def predict(self, x: Tensor) -> Tensor:
        return self.class_scores(x).argmax(dim=1)

    def class_scores(self, x: Tensor) -> Tensor:
        apart = distances(self.net.logits(x).double(), self.means.double())
        unseen = apart.new_full((len(x), self.setup.classes), -math.inf)
        return unseen.index_copy(1, self.labels, -apart)


def herd(features: Tensor, count: int) -> Tensor:
    """Rows chosen one by one, each bringing the mean of the chosen nearest to the mean of all."""
    offsets = features - features.mean(dim=0)
    # ‖offset + sum of the chosen offsets‖², less a term that all rows share.
    costs = offsets.square().sum(dim=1)
    chosen = []
    for _ in range(min(count, len(features))):
        best = costs.argmin(dim=0, keepdim=True)
        costs.addmv_(offsets, offsets[best][0], alpha=2).index_fill_(0, best, math.inf)
        chosen.append(best)
    return torch.cat(chosen)
