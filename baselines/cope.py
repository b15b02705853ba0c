"""Continual prototype evolution (De Lange & Tuytelaars 2021).

A network embeds images on the unit sphere, and each class has a slowly moving prototype there.
"""

import math
from typing import Any

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from oddl.learning.learner import Learner

from .augment import is_photographs
from .balanced import ClassReservoirs
from .settings import RehearsalSettings


class CopeSettings(RehearsalSettings):
    embedding: PositiveInt = 100
    """d: dimensions of the embedding."""
    temperature: PositiveFloat = 0.1
    """τ: divides every similarity in the loss."""
    prototype_momentum: float = Field(default=0.99, ge=0, le=1)
    """α: the share of a prototype that survives an update."""


class Cope(Learner[CopeSettings]):
    passes = 3

    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        if not is_photographs(data):
            return {"lr": 0.01}
        many_classes = {"iterations": 5, "temperature": 0.05, "prototype_momentum": 0.9}
        return {"lr": 0.005, "embedding": 256} | ({} if data == "cifar10" else many_classes)

    @classmethod
    def presets(cls, data: str) -> dict[str, dict[str, Any]]:
        return {"tiny": {"iterations": 2}}

    def build(self) -> None:
        classes, device = self.setup.classes, self.setup.device
        self.net = self.new_classifier(self.settings.embedding)
        self.optimizer = self.sgd(self.net)
        self.memory = self.new_memory(ClassReservoirs)
        draws = torch.rand(classes, self.settings.embedding, generator=self.random)
        self.prototypes = F.normalize(draws).to(device)
        self.seen = torch.zeros(classes, dtype=torch.bool, device=device)

    def observe(self, x: Tensor, y: Tensor) -> None:
        self.seen[y] = True
        has_rivals = bool(self.seen.sum() > 1)
        embedded, labels = [], []
        for iteration in range(self.settings.iterations):
            old_x, old_y = self.memory.sample(self.settings.replay_batch)
            features = F.normalize(self.net(torch.cat([x, old_x])))
            targets = torch.cat([y, old_y])
            if has_rivals:
                self.optimizer.step(self.loss(features, targets), len(targets))
            # The new batch moves the prototypes once, with its last embeddings.
            first = 0 if iteration == self.settings.iterations - 1 else len(y)
            embedded.append(features.detach()[first:])
            labels.append(targets[first:])
        self.move_prototypes(torch.cat(embedded), torch.cat(labels))
        self.memory.offer(x, y)

    def loss(self, features: Tensor, y: Tensor) -> Tensor:
        """The pseudo-prototypical proxy loss. Entry (i, j) of each matrix concerns sample i and
        the class of sample j, whose embedding serves as one more prototype of that class."""
        scaled = features / self.settings.temperature
        to_prototypes = scaled @ self.prototypes.T
        present, position = y.unique(return_inverse=True)
        no_rival = F.one_hot(present, self.setup.classes).bool() | ~self.seen
        rivals = to_prototypes[:, None].masked_fill(no_rival, -math.inf).logsumexp(2)[:, position]
        # Log-odds against the other classes' prototypes: a sigmoid gives the paper's P.
        for_prototype = to_prototypes[:, y] - rivals
        for_sample = scaled @ features.T - rivals
        for_fixed_sample = scaled @ features.detach().T - rivals

        same_class = y[:, None] == y
        attractors = for_fixed_sample.diagonal_scatter(for_prototype.diagonal())
        log_p = F.logsigmoid(attractors).masked_fill(~same_class, -math.inf)
        attraction = same_class.sum(dim=1).log() - log_p.logsumexp(dim=1)
        log_not_p = torch.logaddexp(F.logsigmoid(-for_sample), F.logsigmoid(-for_prototype))
        repulsion = (math.log(2) - log_not_p).masked_fill(same_class, 0)
        return (attraction.sum() + repulsion.sum()) / len(y)

    def move_prototypes(self, features: Tensor, y: Tensor) -> None:
        """Not scaled back to unit length, as in the runs behind the published scores."""
        members = F.one_hot(y, self.setup.classes).T.float()
        counts = members.sum(dim=1, keepdim=True)
        means = members @ features / counts.clamp(min=1)
        self.prototypes.lerp_(means, (counts > 0) * (1 - self.settings.prototype_momentum))

    def predict(self, x: Tensor) -> Tensor:
        return self.class_scores(x).argmax(dim=1)

    def class_scores(self, x: Tensor) -> Tensor:
        similarities = self.net.logits(x) @ self.prototypes.T
        return similarities.masked_fill(~self.seen, -math.inf)
