"""Blurring the boundaries between tasks. Each task is a tensor of rows, already shuffled."""

import itertools

import torch
from torch import Tensor

NEXT_TASK_WEIGHTS = (0.1, 0.3, 0.5, 0.7, 0.9)


def mix(tasks: list[Tensor], construction: str, random: torch.Generator) -> list[Tensor]:
    match construction:
        case "ramp":
            return exchange(tasks)
        case "shuffled":
            return [shuffled(rows, random) for rows in exchange(tasks)]
        case "stages":
            return stages(tasks, random)
    return tasks


def shuffled(rows: Tensor, random: torch.Generator) -> Tensor:
    return rows[torch.randperm(len(rows), generator=random)]


def exchange(tasks: list[Tensor]) -> list[Tensor]:
    """GMED's construction: over a task's second half, the next one's share rises to 50%."""
    rows = [task.tolist() for task in tasks]
    for earlier, later in itertools.pairwise(rows):
        size, exchanged = len(earlier), 0
        for position in range((size + 1) // 2, size):
            mirrored = size - 1 - position
            if exchanged < size / 8 * (2 * position / size - 1) ** 2 and mirrored < len(later):
                earlier[position], later[mirrored] = later[mirrored], earlier[position]
                exchanged += 1
    return [torch.tensor(task, dtype=torch.long) for task in rows]


def stages(tasks: list[Tensor], random: torch.Generator) -> list[Tensor]:
    """CN-DPM's construction: five stages per transition, drawn with replacement."""
    length = sum(map(len, tasks)) // len(tasks)

    def draw(count: int, *weighted: tuple[Tensor, float]) -> Tensor:
        rows = torch.cat([rows for rows, _ in weighted])
        weights = torch.cat([torch.full(rows.shape, weight) for rows, weight in weighted])
        return rows[torch.multinomial(weights, max(count, 1), True, generator=random)]

    parts = [draw(length // 2, (tasks[0], 1.0))]
    for current, following in itertools.pairwise(tasks):
        parts += [draw(length // 5, (current, 1 - w), (following, w)) for w in NEXT_TASK_WEIGHTS]
    parts.append(draw(length - length // 2, (tasks[-1], 1.0)))
    return list(torch.cat(parts).tensor_split(len(tasks)))
