"""Why ODDL misses on colour images, and what this project's own method makes of them."""

from dataclasses import replace
from typing import Any

from oddl.report.claims.detection import WINDOW, detections
from oddl.report.loading import ExperimentResults, SuiteResults
from oddl.report.published import Published, published_values
from oddl.report.runs import Runs, by_benchmark
from oddl.report.stats import Sample
from oddl.report.table import Entry, Header, Section, Table
from oddl.report.tables import columns
from oddl.report.tables.columns import ACCURACY, COMPONENTS, Column, measure, seed_count
from oddl.report.tables.layout import SPREAD, stacked, tabulate
from oddl.report.wording import NOT_RUN, corrupt_note, listed, number, spread
from oddl.results.extras import Routers

OURS = "oddl-plus is this project's method, not the paper's."
ROUTERS = {
    "default": "the default VAE",
    "script-vae": "the scripts' linear VAE",
    "best-linear": "the best linear autoencoder",
    "paper-vae": "the paper's dense VAE",
    "convolutional-vae": "a convolutional VAE",
    "patches": "a density on patch features",
    "oracle": "an oracle",
}
ROUTER_SCORES = {
    "routed": "Routed well (%)",
    "per_image": "Accuracy per image",
    "per_task": "Accuracy per task",
}
BUDGETS = (
    "Each router is fitted on each component's last memory. The scripts' VAE has rank 200 and one "
    "matrix each way, and gets 800 RMSProp updates; the paper's gets 200 Adam updates, and the "
    "convolutional one 400, all at batch 64. The authors train far longer. The best linear "
    "autoencoder is the least error that rank 200 can reach. The density uses the memories' labels."
)
PAPER_TABLES = ("accuracy", "fuzzy", "large-scale", "same-protocol")


def router_sample(runs: Runs, router: str, score: str) -> Sample:
    found = (data.routers.get(router) for _, data in runs.probed(Routers))
    return Sample(getattr(scores, score) for scores in found if scores)


def published_accuracy(method: str, benchmark: str) -> Published | None:
    values = (value for value in published_values() if value.unit == "percent")
    return next((v for v in values if (v.method, v.benchmark) == (method, benchmark)), None)


def routers(topic: ExperimentResults) -> Table:
    headers = [Header("Router"), *(Header(text, numeric=True) for text in ROUTER_SCORES.values())]
    sections, data = [], []
    for runs in topic.cells:
        cell, count, rows = runs.cell, len(runs.probed(Routers)), []
        for router, label in ROUTERS.items():
            samples = {score: router_sample(runs, router, score) for score in ROUTER_SCORES}
            row: dict[str, Any] = {"method": cell.method, "benchmark": cell.benchmark}
            row |= {"router": router, "n": count, "status": "measured" if count else NOT_RUN}
            for score, sample in samples.items():
                row |= {
                    f"{score}_mean": sample.mean if sample.n else None,
                    f"{score}_std": sample.std,
                }
            data.append(row)
            if all(sample.n for sample in samples.values()):
                rows.append(
                    [Entry(label), *(Entry(spread(s, 1), "measured") for s in samples.values())]
                )
        heading = f"{runs.full_label} on {cell.benchmark_label} (n = {count} of {runs.planned})"
        value = published_accuracy(cell.method, cell.benchmark)
        quoted = f"Published accuracy: {value.printed}." if value and runs.comparable else ""
        sections.append(
            Section(heading, headers, rows, remark=quoted if rows else f"This was {NOT_RUN}.")
        )
    split = "validation" if any(runs.on_validation for runs in topic.cells) else "test"
    caption = (
        f"One trained model's classifiers, behind each router, on {split} data. An image is routed "
        "well if its component's memory held its class: at least a tenth as much of it as any "
        "other did. Accuracy per task, and the oracle, use task information."
    )
    corrupt = corrupt_note(n for runs in topic.cells for n in (*runs.corrupt, *runs.corrupt_probes))
    return Table(
        name=topic.name,
        title=topic.title,
        caption=caption,
        sections=sections or [Section("", [], [], f"Nothing is declared, so this was {NOT_RUN}.")],
        data=data or [{"status": NOT_RUN}],
        scale_note=topic.scale_note,
        legend=[SPREAD, *corrupt],
        notes=[BUDGETS],
    )


def plus(topic: ExperimentResults) -> Table:
    cells = []
    for _, group in by_benchmark(topic.cells):
        others = _in_the_papers_tables(topic.study, group[0])
        baselines = [
            r for r in others if r.finished and not r.cell.method.startswith(("oddl", "iid"))
        ]
        best = sorted(baselines, key=lambda runs: -runs.accuracy.mean)[:1]
        cells += group + [runs for runs in others if runs.cell.method == "oddl-s"][:1]
        cells += [
            replace(r, cell=r.cell.model_copy(update={"variant": "best baseline"})) for r in best
        ]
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
    return tabulate(topic, caption, stacked, shown, notes, cells)


def _in_the_papers_tables(study: SuiteResults, like: Runs) -> list[Runs]:
    cells = (runs for table in PAPER_TABLES for runs in study.cells(table))
    return [
        r for r in cells if r.conditions == like.conditions and r.comparable and not r.cell.variant
    ]


def shifts(topic: ExperimentResults) -> Table:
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
    table = tabulate(topic, caption, stacked, shown)
    rows = [
        [Entry(section.heading), row[0], *row[-len(shown) :]]
        for section in table.sections
        for row in section.rows
    ]
    headers = [
        Header("Benchmark"),
        Header("Method"),
        *(Header(c.header, numeric=True) for c in shown),
    ]
    return replace(table, sections=[Section("", headers, rows)]) if rows else table


def overview(topic: ExperimentResults) -> Table:
    rows, data = [], []
    for benchmark in ("split-mnist", "split-cifar10", "split-cifar100", "split-miniimagenet"):
        value = published_accuracy("oddl-s", benchmark)
        assert value
        own = topic.study.counterpart(value)
        ours = topic.study.find("plus", "oddl-plus", benchmark, value.protocol)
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
        data.append({"benchmark": benchmark, "status": status, "published": value.mean} | means)
    texts = ("ODDL-S, published", "ODDL-S, measured", "ODDL-S, told the task", "oddl-plus (ours)")
    sections = [Section("", [Header("Benchmark"), *(Header(t, numeric=True) for t in texts)], rows)]
    legend = [f"Test accuracy in per cent. {SPREAD}"]
    return Table(topic.name, topic.title, OURS, sections, data, topic.scale_note, legend)
