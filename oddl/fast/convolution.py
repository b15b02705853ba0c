"""Convolution and BatchNorm, arranged for the CPU."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Convolution(nn.Conv2d):
    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int) -> None:
        super().__init__(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.contiguous(memory_format=torch.channels_last))


class BatchNorm(nn.BatchNorm2d):
    def forward(self, x: Tensor) -> Tensor:
        # One value per channel (a single tiny image) has no batch statistics.
        training = self.training and x.numel() > self.num_features
        return F.batch_norm(
            x, self.running_mean, self.running_var, self.weight, self.bias, training
        )
