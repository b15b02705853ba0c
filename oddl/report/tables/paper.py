"""The paper's six tables, measured beside published."""

from collections.abc import Sequence
from dataclasses import replace

from oddl.report.architecture import with_the_papers_vaes
from oddl.report.loading import ExperimentResults
from oddl.report.misses import large_miss
from oddl.report.published import TOO_WIDE, Published, is_too_wide, published_for
from oddl.report.runs import Runs
from oddl.report.stats import Sample
from oddl.report.table import Entry, Section, Table
from oddl.report.tables import columns
from oddl.report.tables.columns import Column, mean_magnitude, measure, published
from oddl.report.tables.layout import side_by_side, stacked, tabulate
from oddl.report.text import listed, magnitude
from oddl.results.records import Record

TUNED_HERE = (
    "ODDL is tuned here on validation data, while the baselines keep their published settings, "
    "where there are any."
)


def accuracy(experiment: ExperimentResults) -> Table:
    values = _published(experiment)
    notes = [note for runs, value in values for note in large_miss(experiment.suite, runs, value)]
    inferred = [runs.label for runs, value in values if "protocol inferred" in value.note]
    if inferred:
        notes.append(f"The published value's protocol is inferred for {listed(inferred)}.")
    many_passes = [runs.label for runs, value in values if "many passes" in value.note]
    if many_passes:
        notes.append(f"{listed(many_passes)} makes many passes over the data, not one.")
    if any((v.table, v.benchmark) == ("accuracy", "split-cifar10") for _, v in values):
        notes.append(
            "CoPE's code, the source of the published cope baselines, scores CIFAR10 on 1,000 "
            "test images. Measured cells use the whole test set."
        )
    caption = (
        "Final test accuracy in per cent, each image classified without task information. "
        "Each row is run under the protocol that its published value came from."
    )
    if _paper_table(experiment) == "fuzzy":
        notes.append("The paper calls finetune Vanilla, and reservoir ER.")
    judged = {} if experiment.scale_note else dict(values)
    measured = columns.accuracy_column("measured")
    shown = [
        replace(measured, entry=lambda r: _with_verdict(measured.entry(r), r, judged.get(r))),
        published(_paper_table(experiment), "published"),
    ]
    table = tabulate(experiment, caption, side_by_side, shown, notes)
    return _with_source(replace(table, legend=[*table.legend, TUNED_HERE]), experiment)


def _with_verdict(entry: Entry, runs: Runs, value: Published | None) -> Entry:
    if not (value and runs.finished):
        return entry
    unsure = f", {TOO_WIDE}" if is_too_wide(runs.accuracy, value.mean, value.std) else ""
    return replace(entry, verdict=value.verdict(runs.accuracy) + unsure)


def time(experiment: ExperimentResults) -> Table:
    cells = [part for runs in experiment.cells for part in _per_machine(runs)]
    shown = [
        measure("minutes", "Minutes", minutes, lead=True),
        published("time"),
        columns.UPDATES,
        columns.SAMPLES_PROCESSED,
        Column(
            "Hardware",
            lambda runs: Entry(_hardware(runs)),
            lambda runs: {"hardware": _hardware(runs)},
            numeric=False,
        ),
    ]
    caption = (
        "Wall time of learning alone, without loading and evaluation, from runs made one at a "
        "time. Runs on different hardware are never averaged: each machine has its own row."
    )
    notes = ["Updates and samples processed are means over seeds, and do not depend on hardware."]
    if machines := listed(value.note for _, value in _published(experiment)):
        notes.append(f"The published minutes are from a {machines}: compare ratios, not minutes.")
    table = tabulate(experiment, caption, _optional_apart, shown, notes, cells)
    return _with_source(table, experiment)


def _optional_apart(cells: list[Runs], shown: Sequence[Column]) -> list[Section]:
    """The paper's rows, then those of its other methods that have been timed."""
    others = stacked([runs for runs in cells if runs.cell.optional and runs.attempted], shown)
    return [
        *stacked([runs for runs in cells if not runs.cell.optional], shown),
        *(replace(each, heading=f"{each.heading}: not timed in the paper") for each in others),
    ]


def parameters(experiment: ExperimentResults) -> Table:
    shown = [
        measure("total", "Total", total_parameters, _magnitude_spread, lead=True),
        measure("paper_vaes", "With the paper's VAEs", with_the_papers_vaes, mean_magnitude),
        published("parameters"),
        columns.COMPONENTS,
        measure("per_component", "Per component", _per_component, mean_magnitude),
        measure(
            "classifier", "Classifiers", lambda r: r.parameters.get("classifier"), mean_magnitude
        ),
        measure("vae", "VAEs", lambda r: r.parameters.get("vae"), mean_magnitude),
    ]
    caption = (
        "Parameters at the end of the stream (K: thousand, M: million). Classifiers and VAEs are "
        "sums over all components; per component is the total divided by their number. "
        "The paper's VAEs are counted from its appendix, with their first layers shared."
    )
    return _with_source(tabulate(experiment, caption, stacked, shown), experiment)


def minutes(record: Record) -> float:
    return record.train_seconds / 60


def total_parameters(record: Record) -> int | None:
    return record.parameters.get("total")


def _per_component(record: Record) -> float | None:
    total = total_parameters(record)
    return total / record.components if total is not None and record.components else None


def _magnitude_spread(sample: Sample) -> str:
    return magnitude(sample.mean) + ("" if sample.std is None else f" ± {magnitude(sample.std)}")


def _per_machine(runs: Runs) -> list[Runs]:
    """Seeds without a result are told of once, in the first row."""
    first, *others = list(runs.by_hardware().values()) or [runs]
    return [first, *(Runs(part.cell, part.finished) for part in others)]


def _hardware(runs: Runs) -> str:
    return next(iter(runs.by_hardware()), "")


def _paper_table(experiment: ExperimentResults) -> str:
    return experiment.suite.manifest.experiments[experiment.name].view


def _published(experiment: ExperimentResults) -> list[tuple[Runs, Published]]:
    table = _paper_table(experiment)
    return [(runs, value) for runs in experiment.cells if (value := published_for(table, runs))]


def _with_source(table: Table, experiment: ExperimentResults) -> Table:
    values = [value for _, value in _published(experiment)]
    if not values:
        return table
    paper = values[0].source.partition(": ")[0]
    places = listed((value.source.partition(": ")[2] for value in values), " and ")
    seeds = f"; {values[0].n} runs" if values[0].n else ""
    source = f"Published values, in italics, are quoted from {paper} ({places}{seeds})."
    return replace(table, legend=[table.legend[0], source, *table.legend[1:]])
