"""BatchNorm that fills the CPU's vector lanes.

PyTorch's channels-last kernel crawls when the channels do not fill its vectors, as the slim
ResNet's 20 do not. Viewing four neighbouring pixels as one row of 80 channels fills them.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

PIXELS_PER_ROW = 4
EPS = 1e-5
MOMENTUM = 0.1


class BatchNorm(nn.BatchNorm2d):
    running_mean: Tensor
    running_var: Tensor

    def forward(self, x: Tensor) -> Tensor:
        pixels = x.numel() // self.num_features
        training = self.training and pixels > 1  # a single value has no batch statistics
        tensors = self.running_mean, self.running_var, self.weight, self.bias
        lanes_idle = self.num_features % 8 and x.is_cpu and x.dtype != torch.bfloat16
        if not lanes_idle or pixels % PIXELS_PER_ROW:
            return F.batch_norm(x, *tensors, training, MOMENTUM, EPS)
        maps = x.permute(0, 2, 3, 1)
        rows = maps.reshape(pixels // PIXELS_PER_ROW, -1)
        normalised = _Training.apply(rows, *tensors) if training else _normalise(rows, *tensors)
        return normalised.view(maps.shape).permute(0, 3, 1, 2)


def _per_row(per_channel: Tensor) -> Tensor:
    return per_channel.repeat(PIXELS_PER_ROW)


def _per_channel(per_row: Tensor) -> Tensor:
    return per_row.view(PIXELS_PER_ROW, -1).sum(dim=0)


def _normalise(
    rows: Tensor, mean: Tensor, variance: Tensor, weight: Tensor, bias: Tensor
) -> Tensor:
    mean, variance, weight, bias = map(_per_row, (mean, variance, weight, bias))
    return F.batch_norm(rows, mean, variance, weight, bias, eps=EPS)


class _Training(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, rows: Tensor, running_mean: Tensor, running_var: Tensor, *affine: Tensor
    ) -> Tensor:
        means, variances = torch.batch_norm_update_stats(rows, None, None, 0.0)
        mean = _per_channel(means) / PIXELS_PER_ROW
        variance = _per_channel(variances + (means - _per_row(mean)).square()) / PIXELS_PER_ROW
        count = len(rows) * PIXELS_PER_ROW
        running_mean.lerp_(mean, MOMENTUM)
        running_var.lerp_(variance * count / (count - 1), MOMENTUM)
        ctx.save_for_backward(rows, mean, variance, affine[0])
        return _normalise(rows, mean, variance, *affine)

    @staticmethod
    def backward(ctx: Any, errors: Tensor) -> tuple[Tensor | None, ...]:
        rows, mean, variance, weight = ctx.saved_tensors
        fixed = *map(_per_row, (weight, mean, variance)), None, None, False, EPS
        _, *sums = torch.ops.aten.native_batch_norm_backward(
            errors.contiguous(), rows, *fixed, [False, True, True]
        )
        at_weight, at_bias = map(_per_channel, sums)
        count, inverse = len(rows) * PIXELS_PER_ROW, (variance + EPS).rsqrt()
        scale = weight * inverse
        slope = -scale * inverse * at_weight / count
        offset = -scale * at_bias / count - slope * mean
        at_rows = torch.addcmul(_per_row(offset), rows, _per_row(slope))
        return at_rows.addcmul_(errors, _per_row(scale)), None, None, at_weight, at_bias
