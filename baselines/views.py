"""The second view of an image that SCR and PCR learn from: SimCLR's augmentation."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

SMALLEST_AREA = 0.2
JITTER, HUE_JITTER, JITTER_CHANCE, GREY_CHANCE = 0.4, 0.1, 0.8, 0.2
TO_YIQ = torch.tensor([[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])


def second_view(x: Tensor, view: str, generator: torch.Generator) -> Tensor:
    """A resized crop; for photographs also a flip, colour jitter and at times grey."""
    if view == "same" or not len(x):
        return x
    photographs = view == "photograph"
    draws = torch.rand(11, len(x), generator=generator).to(x.device, non_blocking=True)
    x = _resized_crop(x, draws[:5], photographs)
    return _recoloured(x, draws[5:]) if photographs and x.shape[1] == 3 else x


def _resized_crop(x: Tensor, draws: Tensor, flip: bool) -> Tensor:
    area = SMALLEST_AREA + (1 - SMALLEST_AREA) * draws[0]
    ratio = (4 / 3) ** (2 * draws[1] - 1)
    width, height = ((1 / square.rsqrt()).clamp(max=1) for square in (area * ratio, area / ratio))
    right, down = (1 - width) * (2 * draws[2] - 1), (1 - height) * (2 * draws[3] - 1)
    mirror, zero = 1 - 2.0 * ((draws[4] < 0.5) & flip), torch.zeros_like(area)
    transform = torch.stack([width * mirror, zero, right, zero, height, down], dim=1)
    grid = F.affine_grid(transform.view(-1, 2, 3), list(x.shape), align_corners=False)
    return F.grid_sample(x, grid, padding_mode="border", align_corners=False)


def _recoloured(x: Tensor, draws: Tensor) -> Tensor:
    """In YIQ, where the hue is an angle and the saturation a length."""
    draws = draws[:, :, None, None]
    amounts = (2 * draws[:4] - 1) * (draws[4] < JITTER_CHANCE)
    brightness, contrast, saturation = 1 + JITTER * amounts[:3]
    angle, to_yiq = math.tau * HUE_JITTER * amounts[3], TO_YIQ.to(x.device)
    y, i, q = torch.einsum("oc,nchw->onhw", to_yiq, (x * brightness[:, None]).clamp(0, 1))
    y = y.mean(dim=(1, 2), keepdim=True).lerp(y, contrast)
    length = contrast * saturation * (draws[5] >= GREY_CHANCE)
    cos, sin = length * angle.cos(), length * angle.sin()
    turned = torch.stack([y, cos * i - sin * q, sin * i + cos * q])
    return torch.einsum("co,onhw->nchw", TO_YIQ.inverse().to(x.device), turned).clamp(0, 1)
