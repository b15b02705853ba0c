"""Dark experience replay, DER++ (Buzzega et al. 2020): replay old logits as well as labels."""

from typing import Any

from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn import functional as F

from oddl.learning.learner import Learner
from oddl.learning.memory import Reservoir

from .augment import AugmentationSettings, augment, crop_and_flip, is_photographs
from .passes import forward_apart
from .settings import RehearsalSettings


class DerSettings(RehearsalSettings, AugmentationSettings):
    logit_weight: NonNegativeFloat = 0.25
    """α: weight of the squared error to the stored logits."""
    label_weight: NonNegativeFloat = 1
    """β: weight of the cross-entropy on stored labels. Zero gives plain DER."""


class DerPlusPlus(Learner[DerSettings]):
    passes = 3

    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        return {"lr": 0.01} | crop_and_flip(data) if is_photographs(data) else {"lr": 0.05}

    def build(self) -> None:
        self.net = self.new_classifier()
        self.optimizer = self.sgd(self.net)
        self.memory = self.new_memory(Reservoir)

    def observe(self, x: Tensor, y: Tensor) -> None:
        for _ in range(self.settings.iterations):
            logits = self.step(x, y)
        self.memory.offer(x, y, logits=logits)

    def step(self, x: Tensor, y: Tensor) -> Tensor:
        """Returns the logits that the batch had before the step."""
        settings, memory = self.settings, self.memory
        for_logits, for_labels = (memory.draw(settings.replay_batch) for _ in range(2))
        batches = [x, memory.x[for_logits], memory.x[for_labels]] if len(memory) else [x]
        views = [augment(batch, settings, self.random) for batch in batches]
        logits, *replayed = forward_apart(self.net, *views)
        loss = F.cross_entropy(logits, y)
        if replayed:
            drift = F.mse_loss(replayed[0], memory["logits"][for_logits])
            errors = F.cross_entropy(replayed[1], memory.y[for_labels])
            loss = loss + settings.logit_weight * drift + settings.label_weight * errors
        self.optimizer.step(loss, sum(map(len, batches)))
        return logits.detach()

    def predict(self, x: Tensor) -> Tensor:
        return self.net.labels(x)
