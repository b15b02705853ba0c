"""Convolution in channels-last order, which oneDNN and cuDNN compute in without reordering."""

import torch
from torch import Tensor, nn


class Convolution(nn.Conv2d):
    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int) -> None:
        super().__init__(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.contiguous(memory_format=torch.channels_last))
