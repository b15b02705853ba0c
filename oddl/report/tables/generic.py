"""Tables for experiments that have no view of their own."""

from dataclasses import replace

from oddl.report.loading import ExperimentResults
from oddl.report.runs import Runs, by_benchmark
from oddl.report.table import Entry, Table
from oddl.report.tables.columns import (
    COMPONENTS,
    UPDATES,
    Column,
    accuracy_column,
    mean_count,
    measure,
)
from oddl.report.tables.layout import emphasised, side_by_side, stacked, tabulate
from oddl.report.wording import listed

CPU_SECONDS = measure("cpu_seconds", "CPU seconds", lambda record: record.cpu_seconds, mean_count)


def table(topic: ExperimentResults) -> Table:
    shown = [accuracy_column("accuracy (%)")]
    if any(runs.components.n for runs in topic.cells):
        shown.append(replace(COMPONENTS, header="components"))
    caption = "Final accuracy, each image classified without task information."
    return tabulate(topic, caption, side_by_side, shown)


def tuning(topic: ExperimentResults) -> Table:
    best = set()
    for _, group in by_benchmark(topic.cells):
        # A setting that can diverge is not the best, whatever its surviving seeds score.
        means = {runs: runs.accuracy.mean for runs in group if runs.finished and not runs.diverged}
        best |= {runs for runs, mean in means.items() if mean == max(means.values())}
    score = emphasised(accuracy_column(), best.__contains__)
    shown = [replace(score, fields=lambda runs: score.fields(runs) | {"best": runs in best})]
    if any(runs.components.n for runs in topic.cells):
        shown.append(COMPONENTS)
    shown += [UPDATES, Column(CPU_SECONDS.header, _cpu_entry, _cpu_fields)]
    on_validation = all(runs.on_validation for runs in topic.cells)
    data = "validation data, not on the test set" if on_validation else "the data named in each row"
    caption = (
        f"Runs for choosing settings, scored on {data}. On each benchmark the highest mean "
        "with no diverged seed is in bold."
    )
    machines = listed(sorted(name for runs in topic.cells for name in runs.by_hardware()), "; ")
    where = f" Hardware: {machines}." if machines else ""
    notes = [f"Updates and CPU seconds (evaluation included) are means over seeds.{where}"]
    return tabulate(topic, caption, stacked, shown, notes)


def _cpu_entry(runs: Runs) -> Entry:
    mixed = len(runs.by_hardware()) > 1
    return Entry("mixed hardware", "absent") if mixed else CPU_SECONDS.entry(runs)


def _cpu_fields(runs: Runs) -> dict[str, float | None]:
    fields = CPU_SECONDS.fields(runs)
    return dict.fromkeys(fields) if len(runs.by_hardware()) > 1 else fields
