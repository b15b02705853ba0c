"""ResNet-18 for small images, as GEM introduced it to continual learning."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from oddl.learning.kernels import compiled
from oddl.learning.kernels.convolution import Convolution
from oddl.learning.kernels.residual import INPUT, NONE, Unit, through_units
from oddl.learning.nets.mlp import Linear

HOOKS = ("forward", "forward_pre", "backward", "backward_pre")


class BatchNorm(nn.BatchNorm2d):
    def forward(self, x: Tensor) -> Tensor:
        # One value per channel (a single tiny image) has no batch statistics.
        training = self.training and x.numel() > self.num_features
        return F.batch_norm(
            x, self.running_mean, self.running_var, self.weight, self.bias, training
        )


def conv_norm(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    convolution = Convolution(inputs, outputs, kernel, stride)
    return nn.Sequential(convolution.to(memory_format=torch.channels_last), BatchNorm(outputs))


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
        self.head = Linear(inputs * cells, outputs)
        self.as_built = _structure(self.stem), _structure(self.blocks)

    def forward(self, x: Tensor) -> Tensor:
        maps = self._compiled_maps(x)
        if maps is None:
            maps = self.blocks(self.stem(x).relu_())
        return self.head(F.avg_pool2d(maps, self.pool).flatten(1))

    def _compiled_maps(self, x: Tensor) -> Tensor | None:
        """None where the library does not apply, or a layer has been hooked or replaced."""
        if not (compiled.applies(x) and x.ndim == 4):
            return None
        if (_structure(self.stem), _structure(self.blocks)) != self.as_built:
            return None
        blocks = list(self.blocks)
        stages = [_Stage(blocks[:2], self.stem), *(_Stage(blocks[i : i + 2]) for i in (2, 4, 6))]
        if not all(compiled.applies(*stage.parameters) for stage in stages):
            return None
        for stage in stages:
            x = through_units(x, stage.units, stage.parameters)
        return x


class _Stage:
    """The layers of one size of maps. A backward pass frees its maps before the next stage's."""

    def __init__(self, blocks: list[Any], stem: nn.Module | None = None) -> None:
        self.units: list[Unit] = []
        self.parameters: list[Tensor] = []
        last = INPUT if stem is None else self._add(stem, INPUT)
        for block in blocks:
            first, skip = self._add(block.first, last), last
            if not isinstance(block.shortcut, nn.Identity):
                skip = self._add(block.shortcut, last, relu=False)
            last = self._add(block.second, first, skip)

    def _add(self, layers: Any, source: int, skip: int = NONE, relu: bool = True) -> int:
        convolution, norm = layers
        running = norm.running_mean, norm.running_var
        self.units.append(Unit(source, skip, relu, convolution.stride[0], norm.training, *running))
        self.parameters += convolution.weight, norm.weight, norm.bias
        return len(self.units) - 1


def _structure(module: nn.Module | None) -> Any:
    """All that the compiled layers take for granted of a layer and of those inside it."""
    if module is None:
        return None
    own = vars(module)
    tensors = (*module._parameters.values(), *module._buffers.values())
    return (
        type(module),
        [own.get(key) for key in ("forward", "stride", "padding", "dilation")],
        [bool(own[f"_{kind}_hooks"]) for kind in HOOKS],
        [None if tensor is None else (tensor.shape, tensor.dtype) for tensor in tensors],
        [_structure(inner) for inner in module._modules.values()],
    )
