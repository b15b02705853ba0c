"""Several layers of a ResNet as one step of autograd and one call of the compiled library.

Each layer's maps push Python out of the caches, so a call per layer would cost a fifth more.
"""

import array
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from oddl.learning.kernels import compiled
from oddl.learning.kernels.compiled import address, channels_last, new_maps
from oddl.learning.kernels.convolution import Shape, shape_of

INPUT, NONE = -1, -2
BUFFERS = 4  # no unit reads maps from more than three units back, so these can take turns


class Unit(NamedTuple):
    """Convolution, BatchNorm, skip and ReLU."""

    source: int  # the unit whose maps it convolves, or INPUT
    skip: int  # the unit whose maps it adds, or NONE
    relu: bool
    stride: int
    training: bool
    running_mean: Tensor
    running_variance: Tensor


def through_units(x: Tensor, units: Sequence[Unit], parameters: Sequence[Tensor]) -> Tensor:
    """The last unit's maps. `parameters` holds each unit's weight, gain and bias in turn."""
    if torch.is_grad_enabled():
        return _Units.apply(units, x, *parameters)
    shapes = _shapes(x, units, parameters)
    maps = _taking_turns(shapes)
    _Layout(units, shapes, parameters, maps, maps, _new_statistics(shapes)).forward(x)
    return maps[-1]


def _shapes(x: Tensor, units: Sequence[Unit], parameters: Sequence[Tensor]) -> list[Shape]:
    shapes: list[Shape] = []
    for unit, weight in zip(units, parameters[::3], strict=True):
        read = x.shape if unit.source == INPUT else shapes[unit.source].of_output
        shapes.append(shape_of(read, weight.shape, unit.stride, weight.shape[2] // 2))
    return shapes


def _taking_turns(shapes: Sequence[Shape]) -> list[Tensor]:
    """Room for each unit's maps. All but the last unit's are soon overwritten."""
    largest = max(math.prod(shape.of_output) for shape in shapes)
    buffers = [new_maps((1, 1, 1, largest)) for _ in range(BUFFERS)]
    return [*(buffers[i % BUFFERS] for i in range(len(shapes) - 1)), new_maps(shapes[-1].of_output)]


def _new_statistics(shapes: Sequence[Shape]) -> Tensor:
    return new_maps((1, 1, 1, sum(2 * shape.outputs for shape in shapes)))


class _Layout:
    """The units as residual.c reads them. It keeps alive all that it points to."""

    def __init__(
        self,
        units: Sequence[Unit],
        shapes: Sequence[Shape],
        parameters: Sequence[Tensor],
        convolved: Sequence[Tensor],
        maps: Sequence[Tensor],
        statistics: Tensor,
    ) -> None:
        dense = [channels_last(p) if p.ndim == 4 else p.contiguous() for p in parameters]
        self.tensors = units, dense, convolved, maps, statistics
        self.count, self.fields = len(units), array.array("q")
        used = statistics.data_ptr()
        for i, (unit, shape) in enumerate(zip(units, shapes, strict=True)):
            weight, gain, bias = dense[3 * i : 3 * i + 3]
            self.fields.extend((
                *shape, unit.source, unit.skip,
                weight.data_ptr(), convolved[i].data_ptr(), maps[i].data_ptr(),
                shape.pixels, shape.outputs, unit.relu, _uses_batch(unit, shape),
                gain.data_ptr(), bias.data_ptr(),
                unit.running_mean.data_ptr(), unit.running_variance.data_ptr(), used,
            ))  # fmt: skip
            used += 2 * shape.outputs * statistics.element_size()

    def forward(self, x: Tensor) -> None:
        compiled.call("residual_forward", self.count, self.fields, channels_last(x))

    def backward(self, x: Tensor, dx: Tensor | None, gradients: Sequence[Tensor | None]) -> None:
        addresses = array.array("q", [address(gradient) for gradient in gradients])
        compiled.call("residual_backward", self.count, self.fields, addresses, channels_last(x), dx)


def _uses_batch(unit: Unit, shape: Shape) -> bool:
    """One value per channel (a single tiny image) has no batch statistics."""
    return unit.training and shape.pixels > 1


class _Units(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, units: Sequence[Unit], x: Tensor, *parameters: Tensor) -> Tensor:
        shapes = _shapes(x, units, parameters)
        convolved, maps = ([new_maps(shape.of_output) for shape in shapes] for _ in range(2))
        statistics = _new_statistics(shapes)
        _Layout(units, shapes, parameters, convolved, maps, statistics).forward(x)
        context.units, context.shapes = units, shapes
        context.save_for_backward(x, statistics, *convolved, *maps, *parameters)
        return maps[-1]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        units, shapes, count = context.units, context.shapes, len(context.units)
        x, statistics, *saved = context.saved_tensors
        convolved, maps, parameters = saved[:count], saved[count : 2 * count], saved[2 * count :]
        if not compiled.applies_backward(gradient):
            return None, *_backward_through_pytorch(units, shapes, [x, *parameters], gradient)

        _, wants_dx, *wanted = context.needs_input_grad
        dx = new_maps(x.shape).zero_() if wants_dx else None
        of_maps = _taking_turns(shapes)
        of_maps[-1].copy_(gradient)
        gradients: list[Tensor | None] = []  # per unit: of its maps, then of its parameters
        for i, shape in enumerate(shapes):
            dw = new_maps(parameters[3 * i].shape) if wanted[3 * i] else None
            gradients += of_maps[i], dw, x.new_empty(shape.outputs), x.new_empty(shape.outputs)
        _Layout(units, shapes, parameters, convolved, maps, statistics).backward(x, dx, gradients)
        del gradients[::4]
        return None, dx, *gradients


def _backward_through_pytorch(
    units: Sequence[Unit], shapes: Sequence[Shape], inputs: Sequence[Tensor], gradient: Tensor
) -> list[Tensor | None]:
    """For second derivatives. It repeats the forward pass, and leaves the statistics alone."""
    maps = {INPUT: inputs[0]}
    with torch.enable_grad():
        for i, (unit, shape) in enumerate(zip(units, shapes, strict=True)):
            weight, gain, bias = inputs[3 * i + 1 : 3 * i + 4]
            out = F.conv2d(maps[unit.source], weight, None, shape.stride, shape.padding)
            running = unit.running_mean.clone(), unit.running_variance.clone()
            out = F.batch_norm(out, *running, gain, bias, _uses_batch(unit, shape))
            out = out if unit.skip == NONE else out + maps[unit.skip]
            maps[i] = out.relu() if unit.relu else out
    varied = [tensor for tensor in inputs if tensor.requires_grad]
    again = torch.is_grad_enabled()
    found = iter(torch.autograd.grad(maps[len(units) - 1], varied, gradient, create_graph=again))
    return [next(found) if tensor.requires_grad else None for tensor in inputs]
