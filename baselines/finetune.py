"""Fine-tuning: one SGD step on each batch, and no memory."""

from typing import Any

from torch import Tensor

from oddl.base.settings import Settings
from oddl.learning.learner import Learner

GMED_LR = {"cifar10": 0.1, "cifar100": 0.03, "miniimagenet": 0.1}


class Finetune(Learner[Settings]):
    passes = 1

    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        return {"lr": GMED_LR.get(data, 0.05) if protocol == "gmed" else 0.05}

    def build(self) -> None:
        self.net = self.new_classifier()
        self.optimizer = self.sgd(self.net)

    def observe(self, x: Tensor, y: Tensor) -> None:
        self.optimizer.fit(x, y)

    def predict(self, x: Tensor) -> Tensor:
        return self.net.labels(x)
