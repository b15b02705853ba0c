"""The paper's numbers (published.csv), and the one rule for whether a cell reproduces them."""

import csv
import functools
from dataclasses import dataclass
from importlib import resources

from oddl.report.runs import Runs
from oddl.report.stats import MIN_SEEDS, Sample, mean_interval

TOLERANCE_POINTS = 2.0
TOO_WIDE = "too wide to tell"
REPRODUCTION_RULE = (
    "With at least three seeds, a cell is reproduced if its mean lies within 2 points of the "
    "published mean, or within two published standard deviations if that is more. Our 95% "
    f"interval is {TOO_WIDE} if its two ends would get different verdicts."
)


@dataclass(frozen=True)
class Published:
    table: str
    method: str
    benchmark: str
    protocol: str
    mean: float
    std: float | None
    n: int | None
    unit: str
    note: str
    source: str
    printed: str  # with the paper's own decimals

    @property
    def tolerance(self) -> float:
        return _tolerance(self.std)

    def verdict(self, measured: Sample) -> str:
        return judge(measured, self.mean, self.std)


def judge(measured: Sample, mean: float, std: float | None) -> str:
    if measured.n < MIN_SEEDS:
        return "too few seeds"
    return _side(measured.mean - mean, std)


def is_too_wide(measured: Sample, mean: float, std: float | None) -> bool:
    """Whether the two ends of our own 95% interval would get different verdicts."""
    ends = mean_interval(measured)
    return ends is not None and _side(ends.low - mean, std) != _side(ends.high - mean, std)


def _side(gap: float, std: float | None) -> str:
    # Rounded, so that a mean exactly on the limit is not pushed over it by binary fractions.
    if abs(round(gap, 9)) <= _tolerance(std):
        return "reproduced"
    return "higher" if gap > 0 else "lower"


def _tolerance(std: float | None) -> float:
    return max(TOLERANCE_POINTS, 2 * (std or 0))


@functools.cache
def published_values() -> tuple[Published, ...]:
    text = resources.files("oddl.report").joinpath("published.csv").read_text(encoding="utf-8")
    return tuple(
        Published(
            table=row["table"],
            method=row["method"],
            benchmark=row["benchmark"],
            protocol=row["protocol"],
            mean=float(row["mean"]),
            std=float(row["std"]) if row["std"] else None,
            n=int(row["n"]) if row["n"] else None,
            unit=row["unit"],
            note=row["note"],
            source=row["source"],
            printed=" ± ".join(filter(None, (row["mean"], row["std"]))),
        )
        for row in csv.DictReader(text.splitlines())
    )


def published_in(table: str) -> list[Published]:
    return [value for value in published_values() if value.table == table]


def published_for(table: str, runs: Runs) -> Published | None:
    """The paper's value for this very cell: same protocol, and no setting changed."""
    cell = runs.cell
    if cell.variant or cell.swept or not runs.comparable:
        return None
    wanted = (cell.method, cell.benchmark, cell.protocol)
    return next(
        (v for v in published_in(table) if (v.method, v.benchmark, v.protocol) == wanted), None
    )


def published_accuracy(method: str, benchmark: str) -> Published | None:
    values = (value for value in published_values() if value.unit == "percent")
    return next((v for v in values if (v.method, v.benchmark) == (method, benchmark)), None)
