"""Convolutions on channels-last maps, compiled where that applies."""

import array
import functools
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from oddl.learning.kernels import compiled
from oddl.learning.kernels.compiled import channels_last, new_maps
from oddl.learning.kernels.process import has_bfloat16


class Convolution(nn.Conv2d):
    """It keeps the maps' size, apart from its stride."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int, stride: int = 1, bias: bool = False
    ) -> None:
        super().__init__(inputs, outputs, kernel, stride, padding=kernel // 2, bias=bias)

    def forward(self, x: Tensor) -> Tensor:
        weight, bias = self.weight, self.bias
        if compiled.applies(x, weight) and x.ndim == 4:
            shape = shape_of(x.shape, weight.shape, self.stride[0], self.padding[0])
            y = _Convolve.apply(x, weight, shape, False)
            return y if bias is None else y.add_(bias[:, None, None])
        x = x.movedim(-3, -1).contiguous().movedim(-1, -3)  # channels last, also under vmap
        if x.is_cpu and torch.is_autocast_enabled("cpu") and not has_bfloat16(x.device):
            return self._emulate_bfloat16(x)
        return super().forward(x)

    def _emulate_bfloat16(self, x: Tensor) -> Tensor:
        """The hardware's arithmetic: rounded operands, summed in float32, then rounded again.

        PyTorch's own fallback is many times slower.
        """
        with torch.autocast("cpu", enabled=False):
            x, weight = (operand.bfloat16().float() for operand in (x, self.weight))
            return self._conv_forward(x, weight, self.bias).bfloat16()


class Doubling(nn.ConvTranspose2d):
    """A transposed convolution that doubles the maps' sides."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 4, stride=2, padding=1)

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        weight, bias = self.weight, self.bias
        assert bias is not None
        if not (compiled.applies(x, weight) and x.ndim == 4 and x.shape[1] == weight.shape[0]):
            return super().forward(channels_last(x))
        doubled = len(x), weight.shape[1], 2 * x.shape[2], 2 * x.shape[3]
        y = _Convolve.apply(x, weight, shape_of(doubled, weight.shape, 2, 1), True)
        return y.add_(bias[:, None, None])


class Shape(NamedTuple):
    """One convolution's sizes, as in convolution.h."""

    images: int
    height: int
    width: int
    inputs: int
    outputs: int
    side: int
    stride: int
    padding: int
    out_height: int
    out_width: int

    @property
    def of_input(self) -> tuple[int, ...]:
        return self.images, self.inputs, self.height, self.width

    @property
    def of_output(self) -> tuple[int, ...]:
        return self.images, self.outputs, self.out_height, self.out_width

    @property
    def pixels(self) -> int:
        return self.images * self.out_height * self.out_width


@functools.lru_cache(4096)
def shape_of(maps: tuple[int, ...], weight: tuple[int, ...], stride: int, padding: int) -> Shape:
    (images, channels, height, width), (outputs, inputs, side, _) = maps, weight
    if channels != inputs:
        raise RuntimeError(f"A convolution of {inputs} channels was given maps of shape {maps}.")
    rows, columns = ((length + 2 * padding - side) // stride + 1 for length in (height, width))
    return Shape(images, height, width, inputs, outputs, side, stride, padding, rows, columns)


def _forward(shape: Shape, x: Tensor, weight: Tensor) -> Tensor:
    y = new_maps(shape.of_output)
    compiled.call("convolve", array.array("q", shape), channels_last(x), channels_last(weight), y)
    return y


def _backward(
    shape: Shape, x: Tensor | None, weight: Tensor, dy: Tensor, wants_dx: bool
) -> tuple[Tensor | None, Tensor | None]:
    """The gradients of the input and, if that input is given, of the weights."""
    dx = new_maps(shape.of_input).zero_() if wants_dx else None
    x, dw = (None, None) if x is None else (channels_last(x), new_maps(weight.shape))
    operands = x, channels_last(weight), channels_last(dy)
    compiled.call("convolve_backward", array.array("q", shape), *operands, dx, dw)
    return dx, dw


class _Convolve(torch.autograd.Function):
    """A transposed convolution is a convolution's backward pass, and the other way round."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, shape: Shape, transposed: bool) -> Any:
        context.save_for_backward(x, weight)
        context.shape, context.transposed = shape, transposed
        if transposed:
            return _backward(shape, None, weight, x, wants_dx=True)[0]
        return _forward(shape, x, weight)

    @staticmethod
    def backward(context: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), shape = context.saved_tensors, context.shape
        wants_dx, wants_dw, *_ = context.needs_input_grad
        if not compiled.applies_backward(dy):
            steps = [shape.stride] * 2, [shape.padding] * 2, [1, 1]
            dx, dw, _ = torch.ops.aten.convolution_backward(
                dy, x, weight, None, *steps, context.transposed, [0, 0], 1, [True, True, False]
            )
        elif context.transposed:
            dx, (_, dw) = _forward(shape, dy, weight), _backward(shape, dy, weight, x, False)
        else:
            dx, dw = _backward(shape, x if wants_dw else None, weight, dy, wants_dx)
        return dx, dw, None, None
