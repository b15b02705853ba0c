"""The columns that tables are made of: what each shows of a cell, and what it puts in the CSV."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from oddl.report.published import published_for
from oddl.report.runs import Runs
from oddl.report.stats import Sample
from oddl.report.table import Entry
from oddl.report.text import NOT_RUN, duration, magnitude, number, spread
from oddl.results.records import Record

NOT_APPLICABLE = Entry("–", "absent")


@dataclass(frozen=True)
class Column:
    header: str
    entry: Callable[[Runs], Entry]
    fields: Callable[[Runs], dict[str, Any]]
    numeric: bool = True


def seed_count(runs: Runs, n: int) -> str:
    """Says how many seeds a value rests on, and what became of the others."""
    stored = f"n = {n}" if n == runs.planned else f"n = {n} of {runs.planned}"
    return ", ".join([stored, *runs.mishaps, *runs.mixtures])


def without_result(runs: Runs) -> Entry:
    if runs.attempted:
        return Entry("diverged" if runs.diverged else "corrupt", "measured", seed_count(runs, 0))
    if not runs.cell.optional:
        return Entry(NOT_RUN, "absent")
    costs = [slot.estimated_seconds for slot in runs.missing if slot.estimated_seconds]
    cost = f", about {duration(sum(costs) / len(costs))} a seed" if costs else ""
    return Entry(NOT_RUN, "absent", f"optional{cost}")


def measure(
    key: str,
    header: str,
    read: Callable[[Record], float | None],
    show: Callable[[Sample], str] = spread,
    lead: bool = False,
) -> Column:
    """A quantity over seeds. A table's lead column carries n and tells of runs with no result."""

    def entry(runs: Runs) -> Entry:
        sample = runs.sample(read)
        if sample.n:
            return Entry(show(sample), "measured", seed_count(runs, sample.n) if lead else "")
        if runs.finished:
            return NOT_APPLICABLE
        return without_result(runs) if lead else Entry(role="absent")

    def fields(runs: Runs) -> dict[str, Any]:
        sample = runs.sample(read)
        return {f"{key}_mean": sample.mean if sample.n else None, f"{key}_std": sample.std}

    return Column(header, entry, fields)


def published(table: str, header: str = "Published") -> Column:
    def entry(runs: Runs) -> Entry:
        if (value := published_for(table, runs)) is None:
            return NOT_APPLICABLE
        text = magnitude(value.mean, 4) if value.unit == "count" else value.printed
        return Entry(text, "published")

    def fields(runs: Runs) -> dict[str, Any]:
        value = published_for(table, runs)
        return {"published_mean": value and value.mean, "published_std": value and value.std}

    return Column(header, entry, fields)


def mean_count(sample: Sample) -> str:
    return number(sample.mean, 0)


def mean_magnitude(sample: Sample) -> str:
    return magnitude(sample.mean)


def one_decimal(sample: Sample) -> str:
    return spread(sample, 1)


def any_size(sample: Sample) -> str:
    """Three significant digits where two decimals would show fewer."""
    if abs(sample.mean) >= 1:
        return spread(sample)
    values = (value for value in (sample.mean, sample.std) if value is not None)
    return " ± ".join(f"{value:z#.3g}".replace("-", "−") for value in values)


def megabytes(sample: Sample) -> str:
    return number(sample.mean / 1e6, 1)


def accuracy_column(header: str = "Accuracy (%)") -> Column:
    return measure("accuracy", header, lambda record: record.accuracy, lead=True)


ACCURACY = accuracy_column()
COMPONENTS = measure("components", "Components", lambda record: record.components, one_decimal)
UPDATES = measure("updates", "Updates", lambda record: record.updates, mean_count)
SAMPLES_PROCESSED = measure(
    "samples_processed", "Samples processed", lambda run: run.samples_processed, mean_magnitude
)


def routed(key: str, header: str) -> Column:
    return measure(f"per_{key}", header, lambda record: record.routed_accuracy.get(key))
