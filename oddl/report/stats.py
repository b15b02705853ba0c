"""Means, spreads and 95% intervals over seeds."""

import itertools
import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

Key = TypeVar("Key")
MIN_SEEDS = 3  # fewer support no interval and no verdict


@dataclass(frozen=True)
class Interval:
    low: float
    high: float
    error: float = field(default=0, compare=False)  # the standard error of its centre
    freedom: float = field(default=1, compare=False)

    def p_value(self, distance: float) -> float:
        """Two-sided, for a value that lies this far from the estimate."""
        from scipy.special import stdtr

        if not self.error:
            return float(distance == 0)
        return 2 * float(stdtr(self.freedom, -abs(distance) / self.error))


class Sample:
    """One value per seed. Seeds without a value are left out."""

    def __init__(self, values: Iterable[float | None] = ()) -> None:
        self.values = [float(value) for value in values if value is not None]
        self.n = len(self.values)

    @property
    def mean(self) -> float:
        return statistics.fmean(self.values)

    @property
    def std(self) -> float | None:
        """The sample standard deviation, which one seed does not have."""
        return statistics.stdev(self.values) if self.n > 1 else None


def mean_interval(sample: Sample) -> Interval | None:
    """Student's interval for the mean."""
    if sample.n < MIN_SEEDS:
        return None
    return _interval(sample.mean, statistics.variance(sample.values) / sample.n, sample.n - 1)


def welch_interval(first: Sample, second: Sample) -> Interval | None:
    """Welch's interval for the first mean minus the second."""
    if min(first.n, second.n) < MIN_SEEDS:
        return None
    a, b = (statistics.variance(sample.values) / sample.n for sample in (first, second))
    spread = a**2 / (first.n - 1) + b**2 / (second.n - 1)
    # Counts can be the same for every seed; the interval is then a point at any freedom.
    freedom = (a + b) ** 2 / spread if spread else 1
    return _interval(first.mean - second.mean, a + b, freedom)


def _interval(centre: float, variance: float, freedom: float) -> Interval:
    from scipy.special import stdtrit  # imported late: most tables need no interval

    half = float(stdtrit(freedom, 0.975)) * math.sqrt(variance)
    return Interval(centre - half, centre + half, math.sqrt(variance), freedom)


def holm(p_values: Sequence[float], level: float = 0.05) -> list[bool]:
    """Which of several tests reject, with at most `level` chance that any does so falsely."""
    rejected = [False] * len(p_values)
    for passed, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        if p_values[index] > level / (len(p_values) - passed):
            break
        rejected[index] = True
    return rejected


def best_means(samples: Mapping[Key, Sample], sign: int = 1) -> set[Key]:
    best = max(sign * sample.mean for sample in samples.values())
    return {key for key, sample in samples.items() if sign * sample.mean == best}


def best_and_its_equals(samples: Mapping[Key, Sample], sign: int = 1) -> set[Key]:
    """The best mean, and each that Welch's test with Holm's correction cannot tell from it.

    The data choose the best, so any pair might have been compared: the correction is over all.
    """
    leaders = best_means(samples, sign)
    p_values = {
        (first, second): interval.p_value(a.mean - b.mean)
        for (first, a), (second, b) in itertools.combinations(samples.items(), 2)
        if (interval := welch_interval(a, b))
    }
    told_apart = zip(p_values, holm(list(p_values.values())), strict=True)
    equals = (pair for pair, apart in told_apart if not apart and leaders.intersection(pair))
    return leaders.union(*equals)
