"""Which samples arrive when, and which ones are scored. A stream knows nothing of methods."""

import bisect
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from oddl.base.errors import UserError
from oddl.base.randomness import generator_for
from oddl.base.settings import StreamSettings
from oddl.base.state import CPU
from oddl.data import Dataset, Split
from oddl.streams import fuzzy, own
from oddl.streams.protocols import CIFAR100_SUPERCLASS_ORDER
from oddl.streams.schedules import SCHEDULES

VALIDATION_SHARE = 0.1


@dataclass(frozen=True)
class Samples:
    """An ordered selection of a split's images. Slicing it gives a learner's `x` and `y`."""

    images: Tensor  # the whole split: uint8, or float32 features
    labels: Tensor
    rows: Tensor
    tasks: Tensor  # per row
    permutations: Tensor | None  # of the pixels, per task
    encode: Callable[[Tensor], Tensor] | None = None  # for images that exist only once permuted

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, positions: slice | Tensor) -> tuple[Tensor, Tensor]:
        rows = self.rows[positions]
        x = self.images.index_select(0, rows)
        if self.permutations is not None:
            x = x.flatten(1).gather(1, self.permutations[self.tasks[positions]]).view_as(x)
        x = x if x.is_floating_point() else x.float().div_(255)
        return self.encode(x) if self.encode else x, self.labels.index_select(0, rows)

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
    task_names: tuple[str, ...] = ()  # of the data's own tasks

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.train[:1][0].shape[1:])

    def batches(self, even: bool = False) -> Iterator[tuple[int, slice]]:
        """The positions of each batch, and the task of its first sample.

        A task's last batch may be short. With `even` it takes samples of the next task instead.
        """
        cuts = [0, *(self.task_ends[-1:] if even else self.task_ends)]
        for first, end in itertools.pairwise(cuts):
            for start in range(first, end, self.batch_size):
                stop = min(start + self.batch_size, end)
                yield bisect.bisect(self.task_ends, start), slice(start, stop)

    def last_stops(self, even: bool = False) -> list[int]:
        """Where each task is scored: after its last batch that holds nothing of the next task."""
        size, total = self.batch_size, len(self.train)
        whole = [min(max(end - end % size, size), total) for end in self.task_ends[:-1]]
        return [*whole, total] if even else self.task_ends

    def encoded(self, encode: Callable[[Tensor], Tensor]) -> "Stream":
        train, test = (replace(samples, encode=encode) for samples in (self.train, self.test))
        return replace(self, train=train, test=test)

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
    check_stream(settings, len(data.classes), permuted)
    random = generator_for(seed, "stream")
    classes = len(data.classes)
    train_rows, scored, scored_rows = torch.arange(len(data.train)), data.test, None
    if settings.score_on == "validation":
        kinds = data.train.y
        if settings.own_tasks and data.train.tasks is not None:
            kinds = kinds + classes * data.train.tasks
        train_rows, scored_rows = _hold_out(kinds, generator_for(seed, "validation"))
        scored = data.train
    scored_rows = torch.arange(len(scored)) if scored_rows is None else scored_rows

    permutations = None
    numbered = own.task_order(data, settings) if settings.own_tasks else []
    if settings.own_tasks:
        groups = [data.train.y[data.train.tasks == task].unique() for task in numbered]
    elif permuted:
        groups = [torch.arange(classes)] * settings.tasks
        permutations = _pixel_permutations(data.train.x[0].numel(), settings.tasks, random)
        train_rows = _shared_pool(train_rows, settings.samples_per_task, settings.pool_seed)
    else:
        groups = list(_class_order(data, settings, seed).tensor_split(settings.tasks))

    tasks = _rows_by_task(data.train, train_rows, groups, numbered)
    tasks = _arrange(tasks, data, settings, random)
    if settings.stream != "tasks":
        rows = torch.cat(tasks)
        by_class = {c: rows[data.train.y[rows] == c] for c in torch.cat(groups).tolist()}
        _refuse_lacking_class(by_class, data)
        tasks, groups = SCHEDULES[settings.stream](by_class, settings, random)
    if not _keeps_short_batches(settings):
        tasks = [rows[: len(rows) - len(rows) % settings.batch_size] for rows in tasks]
    scored_tasks = _rows_by_task(scored, scored_rows, groups, numbered)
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
        task_names=tuple(data.tasks[task] for task in numbered),
    )


def _rows_by_task(
    split: Split, rows: Tensor, groups: list[Tensor], own_tasks: list[int]
) -> list[Tensor]:
    if own_tasks and split.tasks is not None:
        return [rows[split.tasks[rows] == task] for task in own_tasks]
    if own_tasks and any(not group.equal(groups[0]) for group in groups):
        return own.dealt(rows, split.y[rows], groups)
    return [rows[torch.isin(split.y[rows], group)] for group in groups]


def check_stream(settings: StreamSettings, classes: int, permuted: bool) -> None:
    """Refuse what makes no sense, without looking at an image."""
    s = settings
    if permuted and s.fuzzy != "sharp":
        raise UserError("Permuted tasks cannot be fuzzy: they share their images.")
    if permuted and (s.stream != "tasks" or s.class_order is not None):
        raise UserError("Permuted tasks take no stream or class_order: each has all classes.")
    reorders = s.stream != "tasks" or s.class_order is not None
    if s.own_tasks and reorders:
        raise UserError(
            "The data has tasks of its own, so it takes no stream or class_order. "
            "To pool its tasks and split its classes, set own_tasks=false."
        )
    if s.order == "given" and (reorders or s.fuzzy != "sharp"):
        raise UserError("order=given leaves nothing for stream, class_order or fuzzy to arrange.")
    if not (permuted or s.own_tasks) and s.tasks > classes:
        raise UserError(f"tasks={s.tasks} is more than the {classes} classes.")
    if s.stream != "tasks" and (s.fuzzy != "sharp" or s.task_sizes):
        raise UserError(f"stream={s.stream} sets its own task sizes, and cannot be fuzzy as well.")
    if (
        s.stream != "si-blurry"
        and {"disjoint_percent", "blurry_percent"} & s.naming_values().keys()
    ):
        raise UserError("disjoint_percent and blurry_percent need stream=si-blurry.")
    if s.task_sizes and len(s.task_sizes) != s.tasks:
        raise UserError(f"task_sizes has {len(s.task_sizes)} values, but tasks={s.tasks}.")
    if isinstance(s.class_order, tuple) and sorted(s.class_order) != list(range(classes)):
        raise UserError(f"class_order must hold each number from 0 to {classes - 1} once.")


def _class_order(data: Dataset, settings: StreamSettings, seed: int) -> Tensor:
    order = settings.class_order
    if settings.order == "given":
        return own.by_arrival(data.train, data.train.y)
    if order == "seeded" or (order is None and settings.stream != "tasks"):
        return torch.randperm(len(data.classes), generator=generator_for(seed, "class order"))
    if order is None and settings.dataset == "cifar100" and settings.protocol != "cope":
        order = CIFAR100_SUPERCLASS_ORDER
    return torch.tensor(order if isinstance(order, tuple) else range(len(data.classes)))


def _arrange(
    tasks: list[Tensor], data: Dataset, settings: StreamSettings, random: torch.Generator
) -> list[Tensor]:
    """Shuffle, cut and mix the tasks' rows."""
    _refuse_empty(tasks, "training image", data)
    if settings.protocol == "cndpm" and settings.dataset in ("mnist", "mnist-5k"):
        tasks = [rows[torch.randint(len(rows), rows.shape, generator=random)] for rows in tasks]
    for task, (rows, size) in enumerate(zip(tasks, settings.task_sizes, strict=False)):
        if size > len(rows):
            raise UserError(f"task_sizes asks for {size}, but task {task + 1} has {len(rows)}.")
    sizes = settings.task_sizes or [settings.samples_per_task] * len(tasks)
    if settings.order == "given":
        return own.in_given_order(data.train, tasks, sizes)
    tasks = [fuzzy.shuffled(rows, random)[:size] for rows, size in zip(tasks, sizes, strict=True)]
    return fuzzy.mix(tasks, settings.fuzzy, random)


def _keeps_short_batches(settings: StreamSettings) -> bool:
    """A task's short last batch gives its end away, so only CoPE's own streams have one."""
    is_as_published = settings.stream == "tasks" and settings.class_order is None
    return settings.protocol == "cope" and is_as_published and not settings.task_sizes


def _refuse_lacking_class(by_class: dict[int, Tensor], data: Dataset) -> None:
    if lacking := [data.classes[label] for label, rows in by_class.items() if not len(rows)]:
        raise UserError(f"The stream has no image of class {lacking[0]}. Raise samples_per_task.")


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
