"""Following the tasks and the order that a user's data comes with."""

from collections.abc import Sequence

import torch
from torch import Tensor

from oddl.base.settings import StreamSettings
from oddl.data import Dataset, Split


def task_order(data: Dataset, settings: StreamSettings) -> list[int]:
    assert data.train.tasks is not None
    if settings.order == "given":
        return by_arrival(data.train, data.train.tasks).tolist()
    return list(range(len(data.tasks)))


def by_arrival(split: Split, column: Tensor) -> Tensor:
    """The classes or tasks of this column, by their mean place in the file."""
    means = column.bincount(_places(split).double()) / column.bincount()
    return means.argsort(stable=True)


def in_given_order(split: Split, tasks: list[Tensor], sizes: Sequence[int | None]) -> list[Tensor]:
    """The first samples of each task. Tasks that overlap in the file do so in the stream."""
    places = _places(split)
    kept = [rows[places[rows].argsort()][:size] for rows, size in zip(tasks, sizes, strict=True)]
    rows = torch.cat(kept)
    return list(rows[places[rows].argsort()].split(list(map(len, kept))))


def dealt(rows: Tensor, labels: Tensor, groups: list[Tensor]) -> list[Tensor]:
    """Test images that name no task go to the tasks that have their class, and count once."""
    shares: list[list[int]] = [[] for _ in groups]
    for label in labels.unique():
        takers = [share for share, group in zip(shares, groups, strict=True) if label in group]
        takers.sort(key=len)
        for turn, share in enumerate(takers):
            share += rows[labels == label][turn :: len(takers)].tolist()
    return [torch.tensor(share, dtype=torch.long) for share in shares]


def _places(split: Split) -> Tensor:
    assert split.file_order is not None
    return split.file_order.argsort()
