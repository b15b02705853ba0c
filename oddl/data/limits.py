"""How much data is loaded at most. Readers ask here before they allocate."""

import math
import os
from pathlib import Path

from oddl.base.errors import UserError

MAX_CLASSES = 2**16  # a fingerprint gives the label two bytes
_DEFAULT_GB = 2.0
_IMAGES_PER_GB = 500_000
_VARIABLE = "ODDL_MAX_DATA_GB"


def check_size(path: Path, *, size: int = 0, images: int = 0) -> None:
    """Refuse data that takes `size` bytes uncompressed, or has `images` images, if too much."""
    limit = _limit_gb()
    advice = (
        f"Use fewer images or a smaller image_size, or raise {_VARIABLE} if you have the memory."
    )
    if size > limit * 1e9:
        raise UserError(
            f"{path} needs {size / 1e9:.3g} GB, which is past the limit of {limit:g} GB. {advice}"
        )
    if images > limit * _IMAGES_PER_GB:
        raise UserError(
            f"{path} is past the limit of {limit * _IMAGES_PER_GB:,.0f} images. {advice}"
        )


def _limit_gb() -> float:
    text = os.environ.get(_VARIABLE)
    try:
        limit = float(text or _DEFAULT_GB)
    except ValueError:
        limit = math.nan
    if not limit > 0:
        raise UserError(f"{_VARIABLE} must be a positive number of gigabytes, not {text!r}.")
    return limit
