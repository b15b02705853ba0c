"""Streams whose tasks are not disjoint. Each makes a `Schedule` from every class's rows."""

import itertools
from typing import NamedTuple

import torch
from torch import Tensor

from oddl.base.settings import StreamSettings
from oddl.streams.fuzzy import shuffled

EPISODES, GAUSSIAN_WIDTH = 200, 0.05  # the width is a share of the stream


class Schedule(NamedTuple):
    rows: list[Tensor]  # of each task, in the order of arrival
    classes: list[Tensor]  # those that each task is scored on


def si_blurry(
    by_class: dict[int, Tensor], settings: StreamSettings, random: torch.Generator
) -> Schedule:
    """Moon et al. 2023. Tasks get random numbers of classes, and the blurry ones leak.

    Unlike theirs it rounds neither kind of class down to a multiple of the tasks.
    """
    order, tasks = torch.tensor(list(by_class)), settings.tasks
    count = _disjoint_classes(settings, len(order))

    def cuts(total: int) -> list[int]:
        return sorted(torch.randint(max(total, 1), (tasks - 1,), generator=random).tolist())

    def rows_of(classes: Tensor) -> Tensor:
        return shuffled(
            torch.cat([order[:0], *map(by_class.__getitem__, classes.tolist())]), random
        )

    disjoint, blurry = (part.tensor_split(cuts(len(part))) for part in order.tensor_split([count]))
    at_home = list(map(rows_of, blurry))
    moved = sum(map(len, at_home)) * settings.blurry_percent // 100
    bounds = cuts(moved)
    shares = [end - start for start, end in itertools.pairwise([0, *bounds, moved])]
    pool = torch.cat([rows[:share] for rows, share in zip(at_home, shares, strict=True)])
    dealt = shuffled(pool, random).tensor_split(bounds)
    rows = [
        shuffled(torch.cat([rows_of(disjoint[t]), at_home[t][shares[t] :], dealt[t]]), random)
        for t in range(tasks)
    ]
    classes = [torch.cat(pair) for pair in zip(disjoint, blurry, strict=True)]
    return _without_empty_tasks(Schedule(rows, classes), settings.batch_size)


def _disjoint_classes(settings: StreamSettings, classes: int) -> int:
    """The nearest whole number; of two, the lower."""
    return (classes * settings.disjoint_percent + 49) // 100


def naming_values(settings: StreamSettings, classes: int) -> dict[str, int]:
    """Enters a run's name where records may hold a stream with Moon et al.'s rounding."""
    count = _disjoint_classes(settings, classes)
    theirs = classes * settings.disjoint_percent // 100 // settings.tasks * settings.tasks
    return {"disjoint_classes": count} if settings.stream == "si-blurry" and count != theirs else {}


def gaussian(
    by_class: dict[int, Tensor], settings: StreamSettings, random: torch.Generator
) -> Schedule:
    """Shanahan et al. 2021. Each class's chance of being in an episode rises and falls.

    Images recur. Its tasks are equal intervals that only the scoring knows of.
    """
    members = list(by_class.values())
    peaks = (torch.arange(len(members), dtype=torch.float64) + 0.5) / len(members)
    episodes = []
    for index, span in enumerate(torch.arange(sum(map(len, members))).tensor_split(EPISODES)):
        chances = (-(((index / EPISODES - peaks) / GAUSSIAN_WIDTH) ** 2) / 2).exp()
        pool = torch.cat([members[place] for place in _at_least_one(chances, random)])
        episodes.append(shuffled(pool, random)[torch.arange(len(span)) % len(pool)])
    parts = (torch.cat(episodes), torch.tensor(list(by_class)))
    return Schedule(*(list(part.tensor_split(settings.tasks)) for part in parts))


def _at_least_one(chances: Tensor, random: torch.Generator) -> list[int]:
    """Independent draws, given that one succeeds: the first success, then those after it."""
    none_before = torch.cat([chances.new_ones(1), (1 - chances).cumprod(dim=0)[:-1]])
    first = int(torch.multinomial(chances * none_before, 1, generator=random))
    drawn = (torch.rand(len(chances), generator=random) < chances).nonzero()[:, 0].tolist()
    return [first, *(place for place in drawn if place > first)]


def _without_empty_tasks(schedule: Schedule, batch_size: int) -> Schedule:
    """A task with no class of its own, or less than a batch, joins its neighbour."""
    rows, classes = list(schedule.rows), list(schedule.classes)
    for task in reversed(range(len(rows))):
        if len(rows) > 1 and (not len(classes[task]) or len(rows[task]) < batch_size):
            pair = slice(max(task - 1, 0), max(task - 1, 0) + 2)
            rows[pair], classes[pair] = [torch.cat(rows[pair])], [torch.cat(classes[pair])]
    return Schedule(rows, classes)


SCHEDULES = {"si-blurry": si_blurry, "gaussian": gaussian}
