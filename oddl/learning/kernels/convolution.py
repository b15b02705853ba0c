"""Convolution in channels-last order, which oneDNN and cuDNN compute in without reordering."""

import torch
from torch import Tensor, nn

from oddl.learning.kernels.process import has_bfloat16


class Convolution(nn.Conv2d):
    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int) -> None:
        super().__init__(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)
        self.to(memory_format=torch.channels_last)

    def forward(self, x: Tensor) -> Tensor:
        x = x.contiguous(memory_format=torch.channels_last)
        if x.is_cpu and torch.is_autocast_enabled("cpu") and not has_bfloat16(x.device):
            return self._emulate_bfloat16(x)
        return super().forward(x)

    def _emulate_bfloat16(self, x: Tensor) -> Tensor:
        """The hardware's arithmetic: rounded operands, summed in float32, then rounded again.

        PyTorch's own fallback is many times slower.
        """
        with torch.autocast("cpu", enabled=False):
            x, weight = (operand.bfloat16().float() for operand in (x, self.weight))
            return self._conv_forward(x, weight, None).bfloat16()
