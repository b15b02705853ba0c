"""Tables for experiments that have no view of their own."""

from collections import Counter
from dataclasses import replace
from typing import Any

from oddl.report.loading import ExperimentResults
from oddl.report.published import REPRODUCTION_RULE, TOO_WIDE, is_too_wide, judge
from oddl.report.runs import Runs, group_by
from oddl.report.scores import absent_trace_note, score
from oddl.report.settings_notes import edge_text
from oddl.report.stats import MIN_SEEDS, best_and_its_equals, best_means
from oddl.report.sweeps import at_the_edge, tuned_for
from oddl.report.table import Entry, Table
from oddl.report.tables.cells import NOT_JUDGED
from oddl.report.tables.columns import (
    COMPONENTS,
    UPDATES,
    Column,
    accuracy_column,
    any_size,
    mean_count,
    mean_magnitude,
    measure,
    megabytes,
    one_decimal,
)
from oddl.report.tables.layout import emphasised, side_by_side, stacked, tabulate
from oddl.report.text import NOT_RUN, listed, number, spread, value_text
from oddl.results.manifest import trace_in

CPU_SECONDS = measure("cpu_seconds", "CPU seconds", lambda record: record.cpu_seconds, mean_count)


SHOWN_AS = {
    "components": one_decimal,
    "train_seconds": mean_count,
    "updates": mean_count,
    "samples_processed": mean_magnitude,
    "parameters": mean_magnitude,
    "bytes_stored": megabytes,
}
BOLD = (
    "Among rows with the same stream and memory, the best mean is bold, with those that Welch's "
    "test cannot tell from it at 5%, after Holm's correction over all pairs of rows. A row with "
    f"fewer than {MIN_SEEDS} seeds is not tested."
)


def table(experiment: ExperimentResults) -> Table:
    has_mixture = any(runs.components.n for runs in experiment.cells)
    usual = ["accuracy", "components"] if has_mixture else ["accuracy"]
    scores = experiment.declared.columns or usual
    shown, notes = [], [BOLD]
    for name in scores:
        bold, remarks = _bold(name, experiment.cells)
        shown.append(emphasised(score_column(name, lead=name == scores[0]), bold.__contains__))
        notes += remarks
    caption = "Each image is classified without task information."
    if {"anytime_accuracy", "anytime_area", "worst_case_accuracy"} & set(scores):
        caption += f" Scored {listed(_how_often(runs) for runs in experiment.cells)}."
    return tabulate(experiment, caption, side_by_side, shown, notes + _trace_notes(experiment))


def score_column(name: str, lead: bool = False) -> Column:
    header, _, read = score(name)
    return measure(
        name, header, read, any_size if trace_in(name) else SHOWN_AS.get(name, spread), lead
    )


def _bold(name: str, cells: list[Runs]) -> tuple[set[Runs], list[str]]:
    """The cells to stress, and a note if somewhere the test tells nothing apart."""
    header, sign, read = score(name)
    bold, undecided = set(), []
    for group in group_by(cells, lambda runs: runs.conditions).values():
        samples = {runs: runs.sample(read) for runs in group if not runs.diverged}
        samples = {runs: sample for runs, sample in samples.items() if sample.n}
        if not sign or len(samples) < 2:
            continue
        chosen = best_and_its_equals(samples, sign)
        tested = {runs for runs, sample in samples.items() if sample.n >= MIN_SEEDS}
        if len(tested) > 1 and tested <= chosen:
            chosen = best_means(samples, sign)
            best = next(runs for runs in group if runs in chosen)
            undecided.append(f"{best.marked_label} on {best.cell.benchmark_label}")
        bold |= chosen
    note = f"In {header}, the test cannot tell any row from the best ({listed(undecided, '; ')})"
    return bold, [f"{note}, so there only the best mean is bold."] if undecided else []


def _trace_notes(experiment: ExperimentResults) -> list[str]:
    notes = []
    for name in filter(None, map(trace_in, experiment.declared.columns)):
        usual = [f"The column {name} holds the last value of that trace."]
        notes += absent_trace_note(name, experiment.cells) or usual
    return notes


def _how_often(runs: Runs) -> str:
    evaluate = runs.cell.settings.get("evaluate", "tasks")
    words = {"tasks": "after each task", "batches": "after each batch", "end": "at the end"}
    return words.get(evaluate) or f"every {value_text(evaluate)} samples"


def replication(experiment: ExperimentResults) -> Table:
    def fields(runs: Runs) -> dict[str, Any]:
        if runs.cell.quoted is None:
            return dict.fromkeys(("published_mean", "published_std", "verdict"))
        mean, std = runs.cell.quoted
        verdict = judge(runs.accuracy, mean, std) if runs.attempted else NOT_RUN
        if experiment.scale_note and runs.attempted:
            verdict = NOT_JUDGED
        return {"published_mean": mean, "published_std": std, "verdict": verdict}

    def quoted(runs: Runs) -> Entry:
        return Entry(
            " ± ".join(number(value) for value in runs.cell.quoted or () if value), "published"
        )

    def verdict(runs: Runs) -> Entry:
        if runs.cell.quoted is None or not runs.attempted:
            return Entry(role="absent")
        unsure = is_too_wide(runs.accuracy, *runs.cell.quoted) and not experiment.scale_note
        return Entry(fields(runs)["verdict"], "measured", TOO_WIDE if unsure else "")

    shown = [
        accuracy_column("Measured"),
        Column("Published", quoted, fields),
        Column("Verdict", verdict, lambda runs: {}, numeric=False),
    ]
    return tabulate(
        experiment, f"Final test accuracy in per cent. {REPRODUCTION_RULE}", stacked, shown
    )


def tuning(experiment: ExperimentResults) -> Table:
    lead, *others = experiment.declared.columns or ["accuracy"]
    best = _winners(experiment.cells, lead)
    first = emphasised(score_column(lead, lead=True), best.__contains__)

    def fields(runs: Runs) -> dict[str, Any]:
        edges = "; ".join(best.get(runs, ()))
        return first.fields(runs) | {"best": runs in best, "at_the_edge": edges}

    shown = [replace(first, fields=fields)]
    shown += map(score_column, others)
    if any(runs.components.n for runs in experiment.cells):
        shown.append(COMPONENTS)
    shown += [UPDATES, Column(CPU_SECONDS.header, _cpu_entry, _cpu_fields)]
    on_validation = all(runs.on_validation for runs in experiment.cells)
    data = "validation data, not on the test set" if on_validation else "the data named in each row"
    caption = (
        f"Runs for choosing settings, scored on {data}. For each method, stream and memory, the "
        "best mean with no diverged seed is in bold."
    )
    machines = listed(
        sorted(name for runs in experiment.cells for name in runs.by_hardware()), "; "
    )
    where = f" Hardware: {machines}." if machines else ""
    notes = [f"Updates and CPU seconds (evaluation included) are means over seeds.{where}"]
    if edges := [
        f"{runs.full_label} on {runs.cell.benchmark_label} has {edge_text(keys)}"
        for runs, keys in best.items()
        if keys
    ]:
        notes.insert(0, f"A wider search may do better: {'; '.join(edges)}.")
    return tabulate(experiment, caption, stacked, shown, notes + _trace_notes(experiment))


def _winners(cells: list[Runs], name: str) -> dict[Runs, list[str]]:
    """Each, with the settings in which it lies at the edge of its grid."""
    _, sign, read = score(name)
    winners, swept = {}, {key for runs in cells for key in runs.cell.swept}
    for alike in group_by(cells, lambda runs: tuned_for(runs.cell, swept)).values():
        # Methods with a single row have nothing to choose from but each other.
        rows = Counter(runs.cell.method_label for runs in alike)
        contests = {r: r.cell.method_label if rows[r.cell.method_label] > 1 else "" for r in alike}
        for group in group_by(alike, contests.__getitem__).values():
            # A setting that can diverge is not the best, whatever its surviving seeds score.
            samples = {runs: runs.sample(read) for runs in group if not runs.diverged}
            means = {runs: (sign or 1) * s.mean for runs, s in samples.items() if s.n}
            for runs in (runs for runs in means if means[runs] == max(means.values())):
                winners[runs] = at_the_edge(runs.cell, (rival.cell for rival in group))
    return winners


def _cpu_entry(runs: Runs) -> Entry:
    mixed = len(runs.by_hardware()) > 1
    return Entry("mixed hardware", "absent") if mixed else CPU_SECONDS.entry(runs)


def _cpu_fields(runs: Runs) -> dict[str, float | None]:
    fields = CPU_SECONDS.fields(runs)
    return dict.fromkeys(fields) if len(runs.by_hardware()) > 1 else fields
