"""Random crops, flips and rotations, drawn per image and applied to a batch in one pass."""

import math
from typing import Any

import torch
from pydantic import Field, NonNegativeInt
from torch import Tensor
from torch.nn import functional as F

from oddl.base.settings import Settings

CROP_PADDING = 4


class AugmentationSettings(Settings):
    crop_padding: NonNegativeInt = 0
    """Black border added before a random crop: this many pixels, or a quarter side if less."""
    flip: bool = False
    """Mirror half of the images."""
    rotation: float = Field(default=0, ge=0, le=180)
    """Largest random rotation, in degrees."""


def is_photographs(data: str) -> bool:
    return data not in ("mnist", "permuted-mnist")


def crop_and_flip(data: str) -> dict[str, Any]:
    """The usual augmentation. A mirrored digit is not that digit."""
    return {"crop_padding": CROP_PADDING, "flip": is_photographs(data)}


def augment(x: Tensor, settings: AugmentationSettings, generator: torch.Generator) -> Tensor:
    if not len(x) or not (settings.crop_padding or settings.flip or settings.rotation):
        return x
    height, width = x.shape[2:]
    padding = min(settings.crop_padding, height // 4, width // 4)
    right, down = torch.randint(-padding, padding + 1, (2, len(x)), generator=generator)
    side, turn = 2 * torch.rand(2, len(x), generator=generator) - 1
    mirror = torch.where((side < 0) & settings.flip, -1.0, 1.0)
    angle = turn * math.radians(settings.rotation)
    cos, sin = angle.cos(), angle.sin()
    # Where each output pixel comes from, in coordinates that run from -1 to 1 along both sides.
    across = torch.stack([cos * mirror, -sin * height / width, 2 * right / width], dim=1)
    along = torch.stack([sin * mirror * width / height, cos, 2 * down / height], dim=1)
    transform = torch.stack([across, along], dim=1).to(x.device, non_blocking=True)
    grid = F.affine_grid(transform, list(x.shape), align_corners=False)
    return F.grid_sample(x, grid, mode="nearest", align_corners=False)
