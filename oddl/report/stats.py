"""Means, spreads and 95% intervals over seeds."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

MIN_SEEDS = 3  # fewer support no interval and no verdict


@dataclass(frozen=True)
class Interval:
    low: float
    high: float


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
    return Interval(centre - half, centre + half)
