"""How well a run's expansions mark the true task boundaries."""

import itertools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from oddl.report.runs import Runs

WINDOW = 0.2  # of the task that a boundary opens
PHASES = 100


@dataclass(frozen=True)
class Detection:
    precision: float
    recall: float
    delay: float | None  # samples from a detected boundary to its expansion, on average


def detect(expansions: Sequence[float], task_ends: Sequence[int]) -> Detection:
    """A boundary is detected by the first expansion in its window; a second is a false alarm."""
    delays = []
    for boundary, end in itertools.pairwise(task_ends):
        waits = [x - boundary for x in expansions if 0 < x - boundary <= WINDOW * (end - boundary)]
        if waits:
            delays.append(min(waits))
    return Detection(
        precision=len(delays) / max(len(expansions), 1),
        recall=len(delays) / max(len(task_ends) - 1, 1),
        delay=statistics.fmean(delays) if delays else None,
    )


def detect_by_clock(count: int, task_ends: Sequence[int]) -> Detection:
    """As many expansions, evenly spaced, averaged over where the first one falls.

    Tasks are equally long, so one fixed offset could hit every boundary, or none, by luck.
    """
    spacing = task_ends[-1] / max(count, 1)
    clocks = [
        detect([spacing * (tick + (phase + 0.5) / PHASES) for tick in range(count)], task_ends)
        for phase in range(PHASES)
    ]
    delays = [clock.delay for clock in clocks if clock.delay is not None]
    return Detection(
        precision=statistics.fmean(clock.precision for clock in clocks),
        recall=statistics.fmean(clock.recall for clock in clocks),
        delay=statistics.fmean(delays) if delays else None,
    )


def detections(runs: Runs) -> tuple[list[Detection], list[Detection]]:
    """Of each seed's expansions, and of as many evenly spaced ones."""
    seeds = [
        ([x for x, _ in record.traces.get("expansions", [])], record.task_ends)
        for record in runs.finished
        if len(record.task_ends) > 1
    ]
    return [detect(*seed) for seed in seeds], [detect_by_clock(len(x), ends) for x, ends in seeds]
