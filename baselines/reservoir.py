"""Experience replay from a reservoir (Chaudhry et al. 2019), and the base of its relatives."""

from typing import Any, Literal, TypeVar

import torch
from pydantic import PositiveInt
from torch import Tensor

from oddl.base.settings import Settings
from oddl.learning.learner import Learner
from oddl.learning.memory import Reservoir
from oddl.learning.optim import Optimizer
from oddl.methods.oddl.settings import OddlSettings
from oddl.methods.oddl.settings import defaults as oddl_defaults

from .finetune import Finetune

STREAM_BATCH = 10
SMALLEST_STEP = 32  # samples, so that most of them are replayed ones


class ReplaySettings(Settings):
    replay_batch: PositiveInt = 10
    """Stored samples in each step."""
    iterations: PositiveInt = 1
    """Steps per incoming batch, each with a fresh replay draw."""
    replay_loss: Literal["pooled", "summed"] = "pooled"
    """The mean over all samples, or the new batch's mean plus the replayed batch's."""


ReplaySettingsT = TypeVar("ReplaySettingsT", bound=ReplaySettings)


class Replay(Learner[ReplaySettingsT]):
    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        return Finetune.defaults(data, protocol) | {
            "iterations": 3 if data == "miniimagenet" else 1,
            "replay_loss": "summed" if protocol == "gmed" else "pooled",
        }

    def build(self) -> None:
        self.net = self.new_classifier()
        self.optimizer = self.new_optimizer()
        self.memory = self.new_memory(Reservoir)

    def new_optimizer(self) -> Optimizer:
        return self.sgd(self.net)

    def observe(self, x: Tensor, y: Tensor) -> None:
        for _ in range(self.settings.iterations):
            self.step(x, y, *self.retrieve(x, y))
        self.memory.offer(x, y)

    def retrieve(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """The stored samples to replay with this batch."""
        return self.memory.sample(self.settings.replay_batch)

    def step(self, x: Tensor, y: Tensor, old_x: Tensor, old_y: Tensor) -> None:
        """One forward pass over both batches, so that BatchNorm sees both."""
        weights = None
        if self.settings.replay_loss == "summed":
            parts = [x.new_full((n,), 1 / n) for n in (len(y), len(old_y)) if n]
            weights = torch.cat(parts)
        self.optimizer.fit(torch.cat([x, old_x]), torch.cat([y, old_y]), weights)

    def predict(self, x: Tensor) -> Tensor:
        return self.net.labels(x)


class ReservoirSettings(ReplaySettings):
    optimizer: Literal["sgd", "adam"] = "sgd"
    """Adam serves the comparison with ODDL at equal budget."""


class ReservoirReplay(Replay[ReservoirSettings]):
    @classmethod
    def presets(cls, data: str) -> dict[str, dict[str, Any]]:
        """`oddl-budget`: the optimiser of ODDL's classifier, and about as many passes of images."""
        oddl = OddlSettings.parse(oddl_defaults(data))
        step = max(oddl.train_batch, SMALLEST_STEP)
        passes = oddl.updates_per_sample * oddl.train_batch
        passes += oddl.final_epochs * (1 / 5 if data == "cifar10" else 1)  # the memories' share
        budget = {
            "optimizer": "adam",
            "lr": oddl.lr,
            "replay_batch": step - STREAM_BATCH,
            "iterations": max(1, round(passes * STREAM_BATCH / step)),
        }
        return {"oddl-budget": budget}

    def new_optimizer(self) -> Optimizer:
        return self.adam(self.net) if self.settings.optimizer == "adam" else self.sgd(self.net)
