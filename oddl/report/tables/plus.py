"""The tables of oddl-plus, this project's own method."""

from collections.abc import Sequence
from dataclasses import replace

from oddl.report.claims.detection import WINDOW, detections
from oddl.report.loading import ExperimentResults, SuiteResults
from oddl.report.published import published_accuracy
from oddl.report.runs import MIXED, Runs, by_benchmark
from oddl.report.stats import Sample
from oddl.report.table import Entry, Header, Section, Table
from oddl.report.tables import columns
from oddl.report.tables.columns import ACCURACY, COMPONENTS, Column, measure, seed_count
from oddl.report.tables.layout import SPREAD, stacked, tabulate
from oddl.report.text import NOT_RUN, listed, number, spread

OURS = "oddl-plus is this project's method, not the paper's."
BASELINE_TABLES = ("accuracy", "fuzzy", "large-scale", "same-protocol", "contrastive")


def plus(experiment: ExperimentResults) -> Table:
    cells = []
    for _, group in by_benchmark(experiment.cells):
        others = _comparable_with(experiment.suite, group[0])
        baselines = [
            r for r in others if r.finished and not r.cell.method.startswith(("oddl", "iid"))
        ]
        best = sorted(baselines, key=lambda runs: -runs.accuracy.mean)[:1]
        cells += group + [runs for runs in others if runs.cell.method == "oddl-s"][:1]
        is_alone = len({runs.cell.method for runs in baselines}) == 1
        variant = {"variant": "the only baseline run" if is_alone else "best baseline"}
        cells += [replace(runs, cell=runs.cell.model_copy(update=variant)) for runs in best]
    shown = [
        ACCURACY,
        COMPONENTS,
        measure(
            "cpu_seconds", "CPU seconds", lambda record: record.cpu_seconds, columns.mean_count
        ),
        measure("bytes_stored", "Stored (MB)", lambda run: run.bytes_stored, columns.megabytes),
    ]
    caption = (
        f"{OURS} Final test accuracy without task information or pretraining, beside two controls, "
        "ODDL-S, and the best baseline that was run under the same protocol."
    )
    machines = listed(sorted(name for runs in cells for name in runs.by_hardware()), "; ")
    notes = [
        "CPU seconds include scoring, which for ODDL-S and the baselines follows every task, and "
        f"leave out the encoding for replay on features. Compare them loosely: {machines}."
    ]
    return tabulate(experiment, caption, stacked, shown, notes, cells)


def _comparable_with(suite: SuiteResults, like: Runs) -> list[Runs]:
    cells = (runs for table in BASELINE_TABLES for runs in suite.cells(table))
    return [
        r for r in cells if r.conditions == like.conditions and r.comparable and not r.cell.variant
    ]


def shifts(experiment: ExperimentResults) -> Table:
    def column(header: str, score: str, by_clock: bool) -> Column:
        def sample(runs: Runs) -> Sample:
            return Sample(getattr(found, score) for found in detections(runs)[by_clock])

        def entry(runs: Runs) -> Entry:
            values = sample(runs)
            return Entry(number(values.mean), "measured") if values.n else Entry(role="absent")

        key = f"evenly_spaced_{score}" if by_clock else score
        return Column(header, entry, lambda r: {key: sample(r).mean if sample(r).n else None})

    shown = [
        measure("components", "Components", lambda r: r.components, columns.one_decimal, lead=True),
        column("Recall", "recall", False),
        column("Precision", "precision", False),
        column("Recall by chance", "recall", True),
    ]
    caption = (
        f"As in claim 8, an expansion detects a boundary if it is the first in the opening "
        f"{WINDOW:.0%} of the new task. Chance is as many evenly spaced expansions."
    )
    return tabulate(experiment, caption, _in_one_section, shown)


def _in_one_section(cells: list[Runs], shown: Sequence[Column]) -> list[Section]:
    headers = [Header("Benchmark"), Header("Method")]
    headers += [Header(column.header, numeric=True) for column in shown]
    rows = [
        [Entry(label), Entry(runs.marked_label), *(column.entry(runs) for column in shown)]
        for label, group in by_benchmark(cells)
        for runs in group
    ]
    return [Section("", headers, rows)]


def overview(experiment: ExperimentResults) -> Table:
    rows, data = [], []
    for benchmark in ("split-mnist", "split-cifar10", "split-cifar100", "split-miniimagenet"):
        value = published_accuracy("oddl-s", benchmark)
        assert value
        own = experiment.suite.counterpart(value)
        ours = experiment.suite.find("plus", "oddl-plus", benchmark, value.protocol)
        samples = {
            "oddl_s": (own, own.accuracy),
            "oddl_s_per_task": (own, own.sample(lambda record: record.routed_accuracy.get("task"))),
            "oddl_plus": (ours, ours.accuracy),
        }
        entries = (
            Entry(spread(s, 1), "measured", seed_count(r, s.n)) if s.n else Entry(NOT_RUN, "absent")
            for r, s in samples.values()
        )
        rows.append(
            [Entry(own.cell.benchmark_label), Entry(number(value.mean, 1), "published"), *entries]
        )
        means = {key: sample.mean if sample.n else None for key, (_, sample) in samples.items()}
        status = "measured" if own.finished or ours.finished else NOT_RUN
        mixtures = (f"{runs.label}: {kind}" for runs in (own, ours) for kind in runs.mixtures)
        row = {"benchmark": benchmark, "status": status, "published": value.mean}
        data.append(row | means | {"pooled": "; ".join(mixtures)})
    texts = ("ODDL-S, published", "ODDL-S, measured", "ODDL-S, told the task", "oddl-plus (ours)")
    sections = [Section("", [Header("Benchmark"), *(Header(t, numeric=True) for t in texts)], rows)]
    legend = [f"Test accuracy in per cent. {SPREAD}"]
    if any(row["pooled"] for row in data):
        legend.append(MIXED)
    return Table(
        experiment.name, experiment.title, OURS, sections, data, experiment.scale_note, legend
    )
