"""Gradient-based memory editing (Jin et al. 2021), on top of ER, ER_a and MIR.

Stored images are nudged in the direction in which the coming step would raise their loss most.
"""

from typing import Any, TypeVar

import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from oddl.learning.fast.gradients import pixel_gradient

from .er_a import AugmentedSettings, Augmenting
from .mir import CandidateSettings, InterferedReplay
from .reservoir import Replay, ReplaySettings

STRIDE_AND_LOSS_WEIGHT = {
    "mnist": (5.0, 0.01),
    "permuted-mnist": (0.05, 0.001),
    "cifar10": (0.05, 0.001),
    "cifar100": (0.01, 0.001),
    "miniimagenet": (1.0, 0.1),
}


class GmedSettings(ReplaySettings):
    edit_stride: NonNegativeFloat = 0.1
    """α: the step size of an edit. Zero gives the method without editing."""
    edit_loss_weight: float = 0.01
    """β: the weight of a sample's present loss in an edit. Negative makes it a penalty."""


GmedSettingsT = TypeVar("GmedSettingsT", bound=GmedSettings)


class Editing(Replay[GmedSettingsT]):
    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        stride, weight = STRIDE_AND_LOSS_WEIGHT[data]
        own = Replay.defaults(data, "gmed") | {"edit_stride": stride, "edit_loss_weight": weight}
        return super().defaults(data, protocol) | own

    def observe(self, x: Tensor, y: Tensor) -> None:
        self.step(x, y, *self.retrieve_and_edit(x, y))
        for _ in range(self.settings.iterations - 1):
            self.step(x, y, *self.retrieve(x, y))
        self.memory.offer(x, y)

    def retrieve_and_edit(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        slots = self.memory.draw(self.settings.replay_batch)
        self.edit(slots, x, y)
        return self.memory.take(slots)

    def edit(self, slots: Tensor, x: Tensor, y: Tensor) -> None:
        if not len(slots):
            return
        old_x, old_y = self.memory.take(slots)
        with self.optimizer.lookahead():
            before = self.pixel_gradient(old_x, old_y)
            self.optimizer.fit(x, y)
            after = self.pixel_gradient(old_x, old_y)
        direction = after - before + self.settings.edit_loss_weight * before
        self.memory.overwrite(slots, x=old_x + self.settings.edit_stride * direction)

    def pixel_gradient(self, x: Tensor, y: Tensor) -> Tensor:
        return pixel_gradient(self.net, x, y)


class ErGmed(Editing[GmedSettings]):
    passes = 7


class ErAGmedSettings(GmedSettings, AugmentedSettings):
    pass


class ErAGmed(Editing[ErAGmedSettings], Augmenting[ErAGmedSettings]):
    passes = 7


class MirGmedSettings(GmedSettings, CandidateSettings):
    pass


class MirGmed(Editing[MirGmedSettings], InterferedReplay[MirGmedSettings]):
    passes = 13

    def retrieve_and_edit(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """Edits a uniform draw, since MIR's picks would be edited again and again."""
        replayed = self.retrieve(x, y)
        # Not the memory's generator: MIR's own draws stay what they are without editing.
        slots = torch.randperm(len(self.memory), generator=self.random)
        self.edit(slots[: self.settings.replay_batch].to(x.device, non_blocking=True), x, y)
        return replayed
