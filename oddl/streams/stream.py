"""Which samples arrive when, and which ones are scored. A stream knows nothing of methods."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from oddl.base.errors import UserError
from oddl.base.randomness import generator_for
from oddl.base.settings import StreamSettings
from oddl.base.state import CPU
from oddl.data import Dataset, Split
from oddl.streams import fuzzy
from oddl.streams.protocols import CIFAR100_SUPERCLASS_ORDER

VALIDATION_SHARE = 0.1


@dataclass(frozen=True)
class Samples:
    """An ordered selection of a split's images. Slicing it gives a learner's `x` and `y`."""

    images: Tensor  # the whole split, uint8
    labels: Tensor
    rows: Tensor
    tasks: Tensor  # per row
    permutations: Tensor | None  # of the pixels, per task

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, positions: slice | Tensor) -> tuple[Tensor, Tensor]:
        rows = self.rows[positions]
        x = self.images.index_select(0, rows)
        if self.permutations is not None:
            x = x.flatten(1).gather(1, self.permutations[self.tasks[positions]]).view_as(x)
        return x.float().div_(255), self.labels.index_select(0, rows)

    def select(self, positions: Tensor) -> "Samples":
        return replace(self, rows=self.rows[positions], tasks=self.tasks[positions])

    def of_task(self, task: int) -> "Samples":
        return self.select(self.tasks == task)

    def chunks(self, size: int) -> Iterator[tuple[Tensor, Tensor]]:
        return (self[start : start + size] for start in range(0, len(self), size))


@dataclass(frozen=True)
class Stream:
    train: Samples
    test: Samples  # or the validation data
    classes: int
    task_classes: list[list[int]]
    task_ends: list[int]
    batch_size: int

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.train.images.shape[1:])

    def batches(self) -> Iterator[tuple[int, slice]]:
        """The task and the positions of each batch. No batch spans two tasks."""
        for task, (first, end) in enumerate(itertools.pairwise([0, *self.task_ends])):
            for start in range(first, end, self.batch_size):
                yield task, slice(start, min(start + self.batch_size, end))

    def shuffled(self, seed: int) -> "Stream":
        order = torch.randperm(len(self.train), generator=generator_for(seed, "iid"))
        return replace(self, train=self.train.select(order))


def build_stream(
    data: Dataset,
    settings: StreamSettings,
    seed: int,
    permuted: bool = False,
    device: torch.device = CPU,
) -> Stream:
    random = generator_for(seed, "stream")
    classes = len(data.classes)
    train_rows, scored, scored_rows = torch.arange(len(data.train)), data.test, None
    if settings.score_on == "validation":
        train_rows, scored_rows = _hold_out(data.train.y, generator_for(seed, "validation"))
        scored = data.train
    scored_rows = torch.arange(len(scored)) if scored_rows is None else scored_rows

    permutations = None
    if permuted:
        groups = [torch.arange(classes)] * settings.tasks
        permutations = _pixel_permutations(data.train.x[0].numel(), settings.tasks, random)
        train_rows = _shared_pool(train_rows, settings.samples_per_task, settings.pool_seed)
    else:
        groups = _class_groups(data, settings)

    tasks = [train_rows[torch.isin(data.train.y[train_rows], group)] for group in groups]
    tasks = _arrange(tasks, data, settings, permuted, random)
    scored_tasks = [scored_rows[torch.isin(scored.y[scored_rows], group)] for group in groups]
    _refuse_empty(tasks, f"batch under the {settings.protocol} protocol", data)
    _refuse_empty(scored_tasks, f"{settings.score_on} image", data)

    numbers = torch.arange(classes)
    if settings.renumber_classes:
        numbers = torch.randperm(classes, generator=generator_for(seed, "renumbering"))

    def samples(split: Split, rows: list[Tensor]) -> Samples:
        task_of_row = torch.repeat_interleave(torch.tensor([len(part) for part in rows]))
        tensors = (split.x, numbers[split.y], torch.cat(rows), task_of_row)
        images, labels, all_rows, task_of_row = (tensor.to(device) for tensor in tensors)
        pixels = None if permutations is None else permutations.to(device)
        return Samples(images, labels, all_rows, task_of_row, pixels)

    return Stream(
        train=samples(data.train, tasks),
        test=samples(scored, scored_tasks),
        classes=classes,
        task_classes=[numbers[group].tolist() for group in groups],
        task_ends=list(itertools.accumulate(map(len, tasks))),
        batch_size=settings.batch_size,
    )


def _class_groups(data: Dataset, settings: StreamSettings) -> list[Tensor]:
    if settings.tasks > len(data.classes):
        raise UserError(f"tasks={settings.tasks} is more than the {len(data.classes)} classes.")
    by_superclass = settings.dataset == "cifar100" and settings.protocol != "cope"
    order = CIFAR100_SUPERCLASS_ORDER if by_superclass else range(len(data.classes))
    return list(torch.tensor(order).tensor_split(settings.tasks))


def _arrange(
    tasks: list[Tensor],
    data: Dataset,
    settings: StreamSettings,
    permuted: bool,
    random: torch.Generator,
) -> list[Tensor]:
    """Shuffle, cut and mix the tasks' rows."""
    if permuted and settings.fuzzy != "sharp":
        raise UserError("Permuted tasks cannot be fuzzy: they share their images.")
    _refuse_empty(tasks, "training image", data)
    if settings.protocol == "cndpm" and settings.dataset.startswith("mnist"):
        tasks = [rows[torch.randint(len(rows), rows.shape, generator=random)] for rows in tasks]
    tasks = [fuzzy.shuffled(rows, random)[: settings.samples_per_task] for rows in tasks]
    tasks = fuzzy.mix(tasks, settings.fuzzy, random)
    if settings.protocol == "cope":
        return tasks
    return [rows[: len(rows) - len(rows) % settings.batch_size] for rows in tasks]


def _hold_out(labels: Tensor, random: torch.Generator) -> tuple[Tensor, Tensor]:
    kept, held_out = [], []
    for label in labels.unique():
        rows = fuzzy.shuffled((labels == label).nonzero()[:, 0], random)
        count = math.ceil(len(rows) * VALIDATION_SHARE)
        held_out.append(rows[:count])
        kept.append(rows[count:])
    return torch.cat(kept).sort().values, torch.cat(held_out).sort().values


def _pixel_permutations(pixels: int, tasks: int, random: torch.Generator) -> Tensor:
    later = [torch.randperm(pixels, generator=random) for _ in range(tasks - 1)]
    return torch.stack([torch.arange(pixels), *later])


def _shared_pool(rows: Tensor, samples_per_task: int | None, seed: int) -> Tensor:
    """The images that all permuted tasks and all seeds draw from; each task leaves out 5%."""
    size = None if samples_per_task is None else -(-samples_per_task * 20 // 19)
    return fuzzy.shuffled(rows, generator_for(seed, "permuted pool"))[:size]


def _refuse_empty(tasks: list[Tensor], what: str, data: Dataset) -> None:
    for task, rows in enumerate(tasks):
        if not len(rows):
            raise UserError(
                f"Task {task + 1} of {data.name} has no {what}. "
                "Use fewer tasks, a smaller batch_size or more data."
            )
