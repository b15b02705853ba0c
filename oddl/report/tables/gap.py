"""The tables that account for ODDL's miss on colour images."""

from typing import Any

from oddl.report.gap import Account, accounts, last_rise
from oddl.report.loading import ExperimentResults
from oddl.report.runs import by_benchmark
from oddl.report.table import Entry, Header, Section, Table
from oddl.report.tables.columns import (
    ACCURACY,
    COMPONENTS,
    SAMPLES_PROCESSED,
    UPDATES,
    seed_count,
    without_result,
)
from oddl.report.tables.layout import SPREAD, stacked, tabulate
from oddl.report.text import NOT_RUN, corrupt_note, number, spread

MARKS = "§ is not the paper's method. † uses task information."
HEADERS = [Header("Step"), Header("Accuracy (%)", numeric=True), Header("Change", numeric=True)]


def gap(experiment: ExperimentResults) -> Table:
    found = accounts(experiment.suite, experiment.name)
    corrupt = (name for runs in experiment.cells for name in (*runs.corrupt, *runs.corrupt_probes))
    return Table(
        name=experiment.name,
        title=experiment.title,
        caption="ODDL's final test accuracy, with one change in each step. The last five steps "
        "come from the same trained models, and differ only in how they predict.",
        sections=list(map(_section, found))
        or [Section("", [], [], f"Nothing is declared, so this was {NOT_RUN}.")],
        data=[row for account in found for row in _data(account)] or [{"status": NOT_RUN}],
        scale_note=experiment.scale_note,
        legend=[SPREAD, MARKS, *corrupt_note(corrupt)],
        notes=[
            "The router for each class models 8×8 thumbnails of all that its component saw. In "
            "the last step the components' own VAEs choose, as in the authors' CIFAR scripts."
        ],
    )


def training_budget(experiment: ExperimentResults) -> Table:
    caption = (
        "ODDL with its classifiers' updates scaled together, along the stream and before "
        "freezing, beside replay with ODDL's optimiser. Samples processed measure the compute."
    )
    notes = [
        f"On {label}, the largest budget changes ODDL's accuracy by {number(rise, signed=True)}."
        for label, cells in by_benchmark(experiment.cells)
        if (rise := last_rise(experiment.suite, cells[0].cell.benchmark)) is not None
    ]
    shown = [ACCURACY, UPDATES, SAMPLES_PROCESSED, COMPONENTS]
    return tabulate(experiment, caption, stacked, shown, notes)


def _changes(account: Account) -> list[float | None]:
    keys = list(account.steps)
    return [None, *map(account.gain, keys, keys[1:])]


def _section(account: Account) -> Section:
    rows = []
    for step, change in zip(account.steps.values(), _changes(account), strict=True):
        score = Entry(NOT_RUN, "absent") if step.runs.finished else without_result(step.runs)
        if step.accuracy.n:
            score = Entry(spread(step.accuracy), "measured", seed_count(step.runs, step.accuracy.n))
        moved = Entry() if change is None else Entry(number(change, signed=True), "measured")
        rows.append([Entry(step.marked_label), score, moved])
    quoted = f"Published accuracy: {account.published.printed}." if account.published else ""
    return Section(account.label, HEADERS, rows, remark=f"{quoted} {account.sentence()}".strip())


def _data(account: Account) -> list[dict[str, Any]]:
    return [
        {
            "benchmark": account.benchmark,
            "step": key,
            "is_the_papers_method": step.is_the_papers,
            "uses_tasks": step.uses_tasks,
            "status": "measured" if step.accuracy.n else NOT_RUN,
            "n": step.accuracy.n,
            "pooled": "; ".join(step.runs.mixtures),
            "accuracy_mean": step.accuracy.mean if step.accuracy.n else None,
            "accuracy_std": step.accuracy.std,
            "change": change,
            "published_mean": account.published and account.published.mean,
        }
        for (key, step), change in zip(account.steps.items(), _changes(account), strict=True)
    ]
