"""The five tables that ask what the paper does not show."""

from oddl.report.loading import ExperimentResults
from oddl.report.runs import Runs, by_benchmark, group_by
from oddl.report.stats import MIN_SEEDS, welch_interval
from oddl.report.table import Entry, Table
from oddl.report.tables import columns
from oddl.report.tables.columns import (
    ACCURACY,
    COMPONENTS,
    UPDATES,
    Column,
    measure,
    megabytes,
    routed,
)
from oddl.report.tables.layout import stacked, tabulate
from oddl.report.tables.paper import TUNED_HERE
from oddl.report.text import listed, number, value_text
from oddl.results.records import Record

USES_THE_TASK = "uses task information, and is never the headline accuracy"


def same_protocol(experiment: ExperimentResults) -> Table:
    ranks: dict[Runs, int] = {}
    cells = []
    for _, group in by_benchmark(experiment.cells):
        usual = max(group_by(group, lambda runs: runs.conditions).values(), key=len)
        means = {runs: runs.accuracy.mean for runs in usual if runs.finished}
        ranks |= {runs: 1 + sum(m > mean for m in means.values()) for runs, mean in means.items()}
        cells += sorted(group, key=lambda runs: ranks.get(runs, len(experiment.cells) + 1))
    shown = [
        Column(
            "Rank",
            lambda runs: Entry(str(ranks.get(runs, ""))),
            lambda runs: {"rank": ranks.get(runs)},
        ),
        ACCURACY,
        measure("forgetting", "Forgetting", _forgetting),
        UPDATES,
        measure("bytes_stored", "Stored (MB)", lambda record: record.bytes_stored, megabytes),
    ]
    caption = (
        "The paper's tables mix protocols. Here every method gets the same stream and memory "
        "size, and keeps its own optimiser settings. Rows are ranked by mean accuracy among "
        "those that were run; close ranks may differ by chance alone. A row with another stream "
        "or memory size, or with pretraining, has no rank."
    )
    notes = [
        "Forgetting is a task's best earlier accuracy minus its final one, in points, averaged "
        "over all tasks but the last. GDumb trains only at the end and has none.",
        "Updates and megabytes stored (weights plus memory) are means over seeds.",
        *_method_notes(experiment.cells),
    ]
    return tabulate(experiment, f"{caption} {TUNED_HERE}", stacked, shown, notes, cells)


def routing(experiment: ExperimentResults) -> Table:
    shown = [
        columns.accuracy_column("Per image"),
        routed("batch", "Per batch"),
        routed("task", "Per task"),
        COMPONENTS,
    ]
    caption = (
        "Test accuracy in per cent of the same trained models, when the component is chosen for "
        "each image, for each test batch of 64 from one task, or once for a task's whole test "
        f"set. Routing per batch or per task {USES_THE_TASK}."
    )
    return tabulate(experiment, caption, stacked, shown)


def discrepancy_loss(experiment: ExperimentResults) -> Table:
    caption = (
        "The released code measures disagreement as the distance between two predicted class "
        "indices; the theory needs a loss between 0 and 1, such as zero-one. Renumbering the "
        "classes leaves the stream as it is, and changes only those distances."
    )
    return tabulate(experiment, caption, stacked, [ACCURACY, COMPONENTS])


def equal_compute(experiment: ExperimentResults) -> Table:
    caption = (
        "Reservoir replay as published, and with the optimiser of ODDL-S's classifiers and about "
        "as many samples as they process, beside ODDL-S itself."
    )
    notes = [
        "Updates and samples processed are means over seeds. ODDL-S's include those of its VAEs, "
        "where these train by updates."
    ]
    return tabulate(
        experiment, caption, stacked, [ACCURACY, UPDATES, columns.SAMPLES_PROCESSED], notes
    )


def departures(experiment: ExperimentResults) -> Table:
    shown = [ACCURACY, _change(experiment.cells), routed("task", "Per task"), COMPONENTS, UPDATES]
    caption = (
        "The default recipe, then one of its departures from the paper undone at a time, then "
        "all the paper's settings together at several training budgets."
    )
    notes = [
        "Change is accuracy minus that of the first row, with a 95% Welch interval where both "
        f"have at least {MIN_SEEDS} seeds. Updates are means over seeds.",
        f"Per task is the accuracy with one component chosen for each task. It {USES_THE_TASK}.",
    ]
    return tabulate(experiment, caption, stacked, shown, notes)


def _change(cells: list[Runs]) -> Column:
    first = {runs: group[0] for _, group in by_benchmark(cells) for runs in group[1:]}

    def fields(runs: Runs) -> dict[str, float | None]:
        change = interval = None
        if runs in first and runs.finished and first[runs].finished:
            change = runs.accuracy.mean - first[runs].accuracy.mean
            interval = welch_interval(runs.accuracy, first[runs].accuracy)
        low, high = (interval.low, interval.high) if interval else (None, None)
        return {"change": change, "change_low": low, "change_high": high}

    def entry(runs: Runs) -> Entry:
        texts = [number(v, signed=True) for v in fields(runs).values() if v is not None]
        return Entry(texts[0], "measured", " to ".join(texts[1:])) if texts else Entry()

    return Column("Change", entry, fields)


def _forgetting(record: Record) -> float | None:
    return None if record.method == "gdumb" else record.forgetting


def _method_notes(cells: list[Runs]) -> list[str]:
    notes = []
    features = [
        f"{value_text(count)} on {runs.cell.benchmark_label}"
        for runs in cells
        if runs.cell.method == "randumb" and (count := runs.cell.settings.get("features"))
    ]
    if features:
        notes.append(f"RanDumb's random features: {listed(features)}.")
    methods = {runs.cell.method for runs in cells if not runs.cell.variant}
    if "curl" in methods:
        notes.append("CURL makes many passes over the data unless it is marked as single pass.")
    if "iid-online" in methods:
        notes.append("iid-online sees the stream shuffled: a reference, not a continual learner.")
    excess = [runs.label for runs in cells if any(r.memory_excess for r in runs.finished)]
    if excess:
        notes.append(f"Held more samples than the memory size allows: {listed(excess)}.")
    return notes
