"""ER_a (Jin et al. 2021): replay each stored sample together with an augmented copy."""

from typing import Any, TypeVar

import torch
from torch import Tensor

from .augment import AugmentationSettings, augment, crop_and_flip
from .reservoir import Replay, ReplaySettings


class AugmentedSettings(ReplaySettings, AugmentationSettings):
    pass


AugmentedSettingsT = TypeVar("AugmentedSettingsT", bound=AugmentedSettings)


class Augmenting(Replay[AugmentedSettingsT]):
    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        own = super().defaults(data, protocol) | Replay.defaults(data, "gmed")
        if data == "permuted-mnist":
            return own  # moving permuted pixels leaves only noise
        return own | crop_and_flip(data) | {"rotation": 10}

    def step(self, x: Tensor, y: Tensor, old_x: Tensor, old_y: Tensor) -> None:
        copies = augment(old_x, self.settings, self.random)
        super().step(x, y, torch.cat([old_x, copies]), old_y.repeat(2))


class AugmentedReplay(Augmenting[AugmentedSettings]):
    passes = 3
