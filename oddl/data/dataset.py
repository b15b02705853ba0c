"""A data set in memory, in an order and under a name that do not depend on its file format."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

_ROWS_AT_ONCE = 256


class Labelled(NamedTuple):
    """What a reader returns: uint8 images, N×H×W×C, in any order, and their labels from 0."""

    images: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True, eq=False)
class Split:
    """Images `x` (uint8, N×C×H×W) and labels `y` (int64). Runs share them: do not write to them."""

    x: torch.Tensor
    y: torch.Tensor
    fingerprint: str

    def __len__(self) -> int:
        return len(self.y)


@dataclass(frozen=True, eq=False)
class Dataset:
    """`classes[i]` is the name of label i. `notes` says what was done to the files' contents."""

    name: str
    train: Split
    test: Split
    classes: tuple[str, ...]
    notes: tuple[str, ...] = ()

    @property
    def fingerprint(self) -> str:
        return joint_fingerprint(self.train.fingerprint, self.test.fingerprint)


def joint_fingerprint(train: str, test: str) -> str:
    return hashlib.sha256((train + test).encode()).hexdigest()


def image_digests(data: Labelled) -> list[bytes]:
    """SHA-256 of each image's label (2 bytes, big-endian) and pixels (row-major, channels last)."""
    return [
        hashlib.sha256(label.to_bytes(2, "big") + image.tobytes()).digest()
        for image, label in zip(data.images, data.labels.tolist(), strict=True)
    ]


def canonical_split(data: Labelled) -> Split:
    """Sort the images by their digests, so that every copy of a data set gives the same stream."""
    digests = image_digests(data)
    order = np.array(sorted(range(len(digests)), key=digests.__getitem__), dtype=np.int64)
    channels_first = data.images.transpose(0, 3, 1, 2)
    x = np.empty(channels_first.shape, np.uint8)
    # Piece by piece, since sorting and then transposing would make a third copy of the images.
    for start in range(0, len(order), _ROWS_AT_ONCE):
        rows = order[start : start + _ROWS_AT_ONCE]
        x[start : start + len(rows)] = channels_first[rows]
    y = data.labels[order].astype(np.int64)
    fingerprint = hashlib.sha256(b"".join(sorted(digests))).hexdigest()
    return Split(torch.from_numpy(x), torch.from_numpy(y), fingerprint)
