"""ResNet-18 for small images, as GEM introduced it to continual learning."""

import math

from torch import Tensor, nn
from torch.nn import functional as F

from oddl.learning.kernels.convolution import Convolution


class BatchNorm(nn.BatchNorm2d):
    def forward(self, x: Tensor) -> Tensor:
        # One value per channel (a single tiny image) has no batch statistics.
        training = self.training and x.numel() > self.num_features
        return F.batch_norm(
            x, self.running_mean, self.running_var, self.weight, self.bias, training
        )


def conv_norm(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(Convolution(inputs, outputs, kernel, stride), BatchNorm(outputs))


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first = conv_norm(inputs, outputs, 3, stride)
        self.second = conv_norm(outputs, outputs, 3)
        same_shape = stride == 1 and inputs == outputs
        self.shortcut = nn.Identity() if same_shape else conv_norm(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x).relu_()).add_(self.shortcut(x)).relu_()


class ResNet18(nn.Module):
    def __init__(self, shape: tuple[int, ...], outputs: int, width: int) -> None:
        super().__init__()
        self.stem = conv_norm(shape[0], width, 3)
        blocks, inputs = [], width
        for factor, stride in ((1, 1), (2, 2), (4, 2), (8, 2)):
            channels = factor * width
            blocks += [Block(inputs, channels, stride), Block(channels, channels, 1)]
            inputs = channels
        self.blocks = nn.Sequential(*blocks)
        sides = [math.ceil(side / 8) for side in shape[1:]]
        self.pool = [min(4, side) for side in sides]
        cells = math.prod(side // pool for side, pool in zip(sides, self.pool, strict=True))
        self.head = nn.Linear(inputs * cells, outputs)

    def forward(self, x: Tensor) -> Tensor:
        maps = self.blocks(self.stem(x).relu_())
        return self.head(F.avg_pool2d(maps, self.pool).flatten(1))
