"""Making sense of users' arrays: axis order, pixel scale and the many ways to write a label."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from oddl.base.errors import UserError
from oddl.data.dataset import ROWS_AT_ONCE

_MOST_USUAL_CHANNELS = 4
_OVERSHOOT = 1e-3  # what rounding errors may add to a range
_DARKEST_PLAUSIBLE_PEAK = 16


def channels_last(where: str, images: np.ndarray, channels: str | None) -> np.ndarray:
    """A view of the images as N×H×W×C. `channels` is "first", "last" or None to work it out."""
    shape = "×".join(map(str, images.shape)) or "()"
    if images.ndim not in (3, 4):
        raise UserError(f"{where} has shape {shape}. Reshape it to N×H×W, N×H×W×C or N×C×H×W.")
    if images.size == 0:
        raise UserError(f"{where} is empty: its shape is {shape}.")
    if images.ndim == 3:
        return images[..., None]
    if channels is None:
        _, first, middle, last = images.shape
        seems_first = first <= _MOST_USUAL_CHANNELS < last or middle == last != first
        seems_last = last <= _MOST_USUAL_CHANNELS < first or middle == first != last
        if seems_first == seems_last:
            raise UserError(
                f"{where} has shape {shape}, which is ambiguous: its channels could come first "
                'or last. Save the file with channels="first" or channels="last".'
            )
        channels = "first" if seems_first else "last"
    return images.transpose(0, 2, 3, 1) if channels == "first" else images


def is_features(array: np.ndarray) -> bool:
    """N×D numbers, unless they look like square images that were flattened."""
    if array.ndim != 2 or array.size == 0 or array.dtype.kind not in "biuf":
        return False
    sides = (math.isqrt(array.shape[1] // channels) for channels in (1, 3))
    is_square = array.shape[1] in (c * side**2 for c, side in zip((1, 3), sides, strict=True))
    return not (is_square and _is_whole(array) and array.min() >= 0 and array.max() <= 255)


def as_features(where: str, array: np.ndarray) -> np.ndarray:
    """As float32, N×1×1×D."""
    features = array.astype(np.float32, copy=False)
    if not np.isfinite(features).all():
        raise UserError(f"{where} holds NaN or infinite values.")
    return features[:, None, None]


def as_pixels(path: Path, arrays: Mapping[str, np.ndarray]) -> tuple[list[np.ndarray], list[str]]:
    """The named arrays as uint8, all scaled alike, and a note if they were scaled."""
    scales = {name: _scale(f"{name} in {path}", array) for name, array in arrays.items()}
    found = set(scales.values()) - {None}
    if len(found) > 1:
        ranges = " but ".join(
            f"{name} lies in 0–{255 // scale}" for name, scale in scales.items() if scale
        )
        raise UserError(f"The pixel scale of {path} is ambiguous: {ranges}. Scale them alike.")
    scale = 255 if 255 in found else 1
    notes = ["pixels scaled from 0–1 to 0–255"] if scale == 255 else []
    return [_to_uint8(array, scale) for array in arrays.values()], notes


def label_names(where: str, labels: np.ndarray) -> list[str]:
    """Each label as text, from whole numbers, strings or one-hot rows."""
    if labels.ndim == 2 and 1 in labels.shape:
        labels = labels.reshape(-1)
    elif labels.ndim == 2 and _is_one_hot(labels):
        labels = labels.argmax(axis=1)
    if labels.ndim != 1:
        raise UserError(
            f"{where} has shape {labels.shape}. It needs one label per image: "
            "shape N or N×1, or one-hot rows."
        )
    if labels.dtype.kind == "S":
        return [name.decode(errors="backslashreplace") for name in labels.tolist()]
    if labels.dtype.kind == "U":
        return labels.tolist()
    if labels.dtype.kind not in "biuf" or not _is_whole(labels):
        raise UserError(f"{where} must hold whole numbers or strings: labels name classes.")
    return [str(int(label)) for label in labels.tolist()]


def _scale(where: str, images: np.ndarray) -> int | None:
    """The factor that takes the pixels to 0–255. None for black images, which any factor fits."""
    if images.dtype.kind not in "biuf":
        raise UserError(f"{where} must hold numbers, not {images.dtype}.")
    low, high = float(images.min()), float(images.max())
    if not np.isfinite([low, high]).all():
        raise UserError(f"{where} holds NaN or infinite values.")
    neither = 1 + _OVERSHOOT < high < _DARKEST_PLAUSIBLE_PEAK and not _is_whole(images)
    if low < -_OVERSHOOT or high > 255 + _OVERSHOOT or neither:
        raise UserError(
            f"{where} ranges from {low:.4g} to {high:.4g}, so its scale is ambiguous. "
            "Save pixels in 0–1 or 0–255, without normalising them."
        )
    if high == 0:
        return None
    return 255 if high <= 1 + _OVERSHOOT else 1


def _to_uint8(images: np.ndarray, scale: int) -> np.ndarray:
    if images.dtype == np.uint8 and scale == 1:
        return images
    pixels = np.empty(images.shape, np.uint8)
    for start in range(0, len(images), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        pixels[rows] = np.rint(images[rows].astype(np.float32) * scale)
    return pixels


def _is_whole(values: np.ndarray) -> bool:
    if values.dtype.kind != "f":
        return True
    pieces = (values[i : i + ROWS_AT_ONCE] for i in range(0, len(values), ROWS_AT_ONCE))
    return all(np.isfinite(piece).all() and (piece == np.rint(piece)).all() for piece in pieces)


def _is_one_hot(rows: np.ndarray) -> bool:
    if rows.dtype.kind not in "biuf" or rows.size == 0:
        return False
    return bool(((rows == 0) | (rows == 1)).all() and (rows.sum(axis=1) == 1).all())
