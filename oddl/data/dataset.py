"""A data set in memory, in an order and under a name that do not depend on its file format."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

ROWS_AT_ONCE = 256


class Labelled(NamedTuple):
    """What a reader returns: uint8 images, N×H×W×C, in any order, and their labels from 0."""

    images: np.ndarray
    labels: np.ndarray
    tasks: np.ndarray | None = None  # from 0, if the data has tasks of its own


@dataclass(frozen=True, eq=False)
class Split:
    """Images `x` (uint8, N×C×H×W) and labels `y` (int64). Runs share them: do not write to them.

    Features are float32, N×D×1×1.
    """

    x: torch.Tensor
    y: torch.Tensor
    fingerprint: str
    tasks: torch.Tensor | None = None  # of each image, if the data says
    file_order: torch.Tensor | None = None  # the rows in the order of the file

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
    tasks: tuple[str, ...] = ()  # their names, if the data has tasks of its own

    @property
    def fingerprint(self) -> str:
        return joint_fingerprint(self.train.fingerprint, self.test.fingerprint)

    @property
    def task_fingerprint(self) -> str:
        return _numbers_digest(self.train.tasks, self.test.tasks)

    @property
    def order_fingerprint(self) -> str:
        return _numbers_digest(self.train.file_order)


@dataclass(frozen=True)
class Copy:
    """A file or folder that holds a data set, and the reader for its layout."""

    path: Path
    read: Callable[..., Dataset]  # given the path
    is_slow: bool = False  # so slow to read that its images are worth caching on disk
    resizes: bool = False  # `read` takes a side as well, since photos may not fit at full size
    more_files: Callable[[Path], Iterable[Path]] | None = None  # that it reads, outside the path


def _numbers_digest(*columns: torch.Tensor | None) -> str:
    content = (column.numpy().astype(">i8").tobytes() for column in columns if column is not None)
    return hashlib.sha256(b"".join(content)).hexdigest()[:16]


def joint_fingerprint(train: str, test: str) -> str:
    return hashlib.sha256((train + test).encode()).hexdigest()


def image_digests(data: Labelled, rows: np.ndarray) -> list[bytes]:
    """SHA-256 of each image's label (2 bytes, big-endian) and pixels (row-major, channels last)."""
    return [
        hashlib.sha256(label.to_bytes(2, "big") + data.images[row].tobytes()).digest()
        for row, label in zip(rows.tolist(), data.labels[rows].tolist(), strict=True)
    ]


def canonical_split(data: Labelled, chosen: np.ndarray | None = None) -> Split:
    """The images (those that the mask `chosen` marks) sorted by their digests.

    Every copy of a data set thus gives the same stream for a seed.
    """
    rows = np.arange(len(data.labels)) if chosen is None else np.flatnonzero(chosen)
    digests = image_digests(data, rows)
    by_task = range(len(rows)) if data.tasks is None else data.tasks[rows].argsort(kind="stable")
    rows = rows[sorted(by_task, key=digests.__getitem__)]
    channels_first = data.images.transpose(0, 3, 1, 2)
    x = np.empty((len(rows), *channels_first.shape[1:]), data.images.dtype)
    # Piece by piece, since sorting and then transposing would make a third copy of the images.
    for start in range(0, len(rows), ROWS_AT_ONCE):
        x[start : start + ROWS_AT_ONCE] = channels_first[rows[start : start + ROWS_AT_ONCE]]
    y = data.labels[rows].astype(np.int64)
    fingerprint = hashlib.sha256(b"".join(sorted(digests))).hexdigest()
    tasks = None if data.tasks is None else torch.from_numpy(data.tasks[rows])
    file_order = torch.from_numpy(rows.argsort())
    return Split(torch.from_numpy(x), torch.from_numpy(y), fingerprint, tasks, file_order)


def split_by_class(data: Labelled, order: np.ndarray | None = None) -> tuple[Split, Split]:
    """Train on the first 80% of each class's rows, taken in `order`, and test on the rest."""
    rows = np.arange(len(data.labels)) if order is None else order
    rows = rows[np.argsort(data.labels[rows], kind="stable")]
    is_train = np.zeros(len(rows), bool)
    for members in np.split(rows, np.cumsum(np.bincount(data.labels))[:-1]):
        is_train[members[: len(members) * 4 // 5]] = True
    return canonical_split(data, is_train), canonical_split(data, ~is_train)
