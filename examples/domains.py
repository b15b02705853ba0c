"""The data, network and method of examples/domains.yaml."""

import torch
import torchvision
from oddl.baselines.reservoir import ReservoirReplay, ReservoirSettings
from torch import Tensor, nn
from torch.utils.data import ConcatDataset, Dataset, TensorDataset
from torchvision.transforms.functional import rotate

import oddl

ANGLES = (0, 45, 90)


def rotated_digits() -> list[Dataset[tuple[Tensor, ...]]]:
    """A training and a test set. Each angle is a task, with its own third of the images."""
    digits = oddl.load_dataset("mnist-5k")

    def domain(x: Tensor, y: Tensor, task: int) -> TensorDataset:
        x, y = x[task :: len(ANGLES)], y[task :: len(ANGLES)]
        return TensorDataset(rotate(x, ANGLES[task]), y, torch.full_like(y, ANGLES[task]))

    return [
        ConcatDataset([domain(part.x, part.y, task) for task in range(len(ANGLES))])
        for part in (digits.train, digits.test)
    ]


def resnet(shape: tuple[int, ...], outputs: int) -> nn.Module:
    net = torchvision.models.resnet18(num_classes=outputs)
    net.conv1 = nn.Conv2d(shape[0], 64, 7, stride=2, padding=3, bias=False)
    return net


class HardSettings(ReservoirSettings):
    candidates: int = 30
    """Stored samples, of which those with the highest loss are replayed."""


class HardReplay(ReservoirReplay):
    settings_type = HardSettings
    settings: HardSettings

    def retrieve(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        old_x, old_y = self.memory.sample(self.settings.candidates)
        if len(old_y) <= self.settings.replay_batch:
            return old_x, old_y
        losses = nn.functional.cross_entropy(self.net.logits(old_x), old_y, reduction="none")
        self.trace("loss on the memory", float(losses.mean()))
        hardest = losses.topk(self.settings.replay_batch).indices
        return old_x[hardest], old_y[hardest]
