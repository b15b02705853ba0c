"""Every published value beside its measured counterpart, with a verdict."""

from dataclasses import dataclass
from typing import Any

from oddl.report.loading import ExperimentResults, SuiteResults
from oddl.report.published import (
    REPRODUCTION_RULE,
    TOO_WIDE,
    Published,
    is_too_wide,
    published_values,
)
from oddl.report.runs import Runs, group_by
from oddl.report.stats import Sample, mean_interval
from oddl.report.table import Entry, Header, Role, Section, Table
from oddl.report.tables.paper import minutes, total_parameters
from oddl.report.text import NOT_RUN, corrupt_note

NOT_JUDGED = "not judged"
VERDICTS = ("reproduced", "higher", "lower", "too few seeds", NOT_JUDGED, NOT_RUN)


@dataclass(frozen=True)
class Comparison:
    value: Published
    runs: Runs
    measured: Sample
    verdict: str

    @property
    def is_unsure(self) -> bool:
        is_judged = self.verdict in VERDICTS[:3]
        return is_judged and is_too_wide(self.measured, self.value.mean, self.value.std)


def compare(suite: SuiteResults, value: Published) -> Comparison:
    runs = suite.counterpart(value)
    if value.unit == "minutes":
        measured = next(iter(runs.by_hardware().values()), runs).sample(minutes)
    else:
        measured = runs.sample(total_parameters) if value.unit == "count" else runs.accuracy
    if not (runs.finished or runs.diverged):
        verdict = NOT_RUN
    elif value.unit == "percent" or not measured.n:
        verdict = value.verdict(measured)
    else:
        verdict = f"ratio {measured.mean / value.mean:.2f}"
    if suite.manifest.scale_note and verdict not in (NOT_RUN, "too few seeds"):
        verdict = NOT_JUDGED
    return Comparison(value, runs, measured, verdict)


def accuracy_comparisons(suite: SuiteResults) -> list[Comparison]:
    """Each published accuracy once, though the paper prints some of them in two tables."""
    values = [value for value in published_values() if value.unit == "percent"]
    repeats = group_by(values, lambda value: (value.method, value.benchmark, value.protocol))
    return [
        max((compare(suite, value) for value in group), key=lambda found: found.measured.n)
        for group in repeats.values()
    ]


def cells(experiment: ExperimentResults) -> Table:
    comparisons = [compare(experiment.suite, value) for value in published_values()]
    data = list(map(_row, comparisons))
    notes = list(map(_note, comparisons))
    if any(notes):
        data = [row | {"note": note} for row, note in zip(data, notes, strict=True)]
    return Table(
        name=experiment.name,
        title=experiment.title,
        caption=f"How many published accuracies are reproduced. {REPRODUCTION_RULE}",
        sections=[_tally(experiment.suite)],
        data=data,
        scale_note=experiment.scale_note,
        legend=[
            "A cell that the paper prints twice is counted once.",
            *corrupt_note(name for found in comparisons for name in found.runs.corrupt),
        ],
    )


def _row(found: Comparison) -> dict[str, Any]:
    value, measured, interval = found.value, found.measured, mean_interval(found.measured)
    return {
        "table": value.table,
        "method": value.method,
        "benchmark": value.benchmark,
        "protocol": value.protocol,
        "n": measured.n,
        "mean": measured.mean if measured.n else None,
        "std": measured.std,
        "published_mean": value.mean,
        "published_std": value.std,
        "verdict": found.verdict,
        "interval_low": interval and interval.low,
        "interval_high": interval and interval.high,
        "too_wide_to_tell": found.is_unsure,
    }


def _note(found: Comparison) -> str:
    runs = found.runs
    parts = [f"{len(runs.diverged)} diverged"] if runs.diverged else []
    parts += [f"corrupt: {name}" for name in runs.corrupt] + runs.mixtures
    machines = list(runs.by_hardware())
    if found.value.unit == "minutes" and len(machines) > 1:
        parts.append(f"only the runs on {machines[0]}")
    return "; ".join(parts)


def _tally(suite: SuiteResults) -> Section:
    comparisons = accuracy_comparisons(suite)
    hidden = VERDICTS[:3] if suite.manifest.scale_note else (NOT_JUDGED,)
    verdicts = [verdict for verdict in VERDICTS if verdict not in hidden]
    rows = []
    for benchmark, group in group_by(comparisons, lambda found: found.value.benchmark).items():
        row = [Entry(suite.label(benchmark))]
        for verdict in verdicts:
            count = sum(found.verdict == verdict for found in group)
            ran = count and verdict != NOT_RUN
            unsure = sum(found.verdict == verdict and found.is_unsure for found in group)
            role: Role = "measured" if ran else "label" if count else "absent"
            row.append(Entry(str(count), role, f"{unsure} {TOO_WIDE}" if unsure else ""))
        rows.append(row)
    headers = [Header("Benchmark"), *(Header(verdict, numeric=True) for verdict in verdicts)]
    return Section("", headers, rows)
