"""Figures along the stream, from the traces in the records."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from oddl.report.figures.canvas import Canvas
from oddl.report.figures.style import FAINT, GREY, INK
from oddl.report.runs import Runs
from oddl.report.text import setting_text
from oddl.results.records import Record

BOUNDARY: dict[str, Any] = {"color": "#C8C8C8", "linewidth": 0.6}
DOT: dict[str, Any] = {"marker": "o", "linestyle": "none", "markeredgewidth": 0}
RING: dict[str, Any] = DOT | {"markeredgewidth": 0.8, "mfc": "none", "mec": INK, "ms": 6}


def shift(canvas: Canvas) -> None:
    cells = canvas.keep(lambda runs: _traced(runs, "components"))
    if not cells:
        return
    for axes, runs in zip(canvas.panels(len(cells), 2, 2.1, sharey=True), cells, strict=True):
        records, shade = _traced(runs, "components"), canvas.colour(runs.cell.method)
        first = records[0]
        edges = np.array([0, *first.task_ends]) / batch_size(first)
        axes.stairs(np.arange(1, len(edges)), edges, fill=True, color=FAINT, alpha=0.7, lw=0)
        changes = {x for record in records for x, _ in record.traces["components"]}
        grid = np.array(sorted({0, *changes, max(record.samples_seen for record in records)}))
        counts = np.array([_held(record.traces["components"], grid) for record in records])
        steps = grid / batch_size(first)
        if len(records) > 1:
            axes.step(steps, counts.T, where="post", color=shade, linewidth=0.6, alpha=0.4)
        axes.step(steps, counts.mean(axis=0), where="post", color=shade, linewidth=1.6)
        step_axis(axes, first)
        axes.set(ylabel="Components; task", title=_title(canvas, runs, len(records)))
        axes.yaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        canvas.key(f"{runs.label}{runs.marks}: components", color=shade, linewidth=1.6)
    canvas.key("true task", color=FAINT, linewidth=7, solid_capstyle="butt")
    canvas.explain(
        "Thick line: mean over n seeds; thin lines: single seeds. The count includes the "
        "evaluator, so it starts at two."
        + ("" if any(r.uses_boundaries for r in cells) else " The learner is never told the task.")
    )


def discrepancy(canvas: Canvas) -> None:
    cells = canvas.keep(lambda runs: _traced(runs, "min_discrepancy"))
    if not cells:
        return
    for axes, runs in zip(canvas.panels(len(cells), 1, 2.2), cells, strict=True):
        first, *others = _traced(runs, "min_discrepancy")
        for record in others:
            axes.plot(*_points(record, "min_discrepancy"), color="#B0B0B0", ms=1.5, **DOT)
        shade = canvas.colour(runs.cell.method)
        axes.plot(*_points(first, "min_discrepancy"), color=shade, ms=2.2, **DOT)
        canvas.key(f"{runs.label}{runs.marks}, seed {first.seed}", color=shade, **DOT)
        if others:
            canvas.key("other seeds", color="#B0B0B0", **DOT)
        axes.plot(*_points(first, "expansions"), **RING)
        canvas.key("expansion", **RING)
        if (threshold := first.settings.get("threshold")) is not None:
            axes.axhline(threshold, color=GREY, linewidth=0.8, linestyle="--")
            canvas.key("threshold λ", color=GREY, linewidth=0.8, linestyle="--")
        mark_boundaries(canvas, axes, first)
        step_axis(axes, first)
        title = _title(canvas, runs, 1 + len(others), threshold=threshold)
        axes.set(ylabel="Smallest discrepancy", title=title)
        axes.set_ylim(bottom=0)
    canvas.explain(
        "A dot is one check of the smallest discrepancy between the evaluator and a frozen "
        "component; a long trace keeps one value for each few. There are no checks while "
        "the memory refills after an expansion."
    )


def batch_size(record: Record) -> int:
    return record.settings["batch_size"]


def step_axis(axes: Axes, record: Record) -> None:
    axes.set_xlabel(f"Step (batches of {batch_size(record)})")
    axes.set_xlim(0, max(record.samples_seen / batch_size(record), 1))
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 2.5, 5, 10]))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def mark_boundaries(canvas: Canvas, axes: Axes, record: Record) -> None:
    for end in record.task_ends[:-1]:
        axes.axvline(end / batch_size(record), zorder=0.5, **BOUNDARY)
        canvas.key("true task boundary", **BOUNDARY)


def _traced(runs: Runs, trace: str) -> list[Record]:
    return [record for record in runs.finished if record.traces.get(trace)]


def _points(record: Record, trace: str) -> tuple[list[float], list[float]]:
    points = record.traces.get(trace, [])
    return [x / batch_size(record) for x, _ in points], [y for _, y in points]


def _held(trace: list[tuple[int, float]], grid: np.ndarray) -> np.ndarray:
    """The value that a trace of changes has at each point of the grid."""
    xs, ys = np.array(trace).T
    return ys[np.maximum(np.searchsorted(xs, grid, side="right") - 1, 0)]


def _title(canvas: Canvas, runs: Runs, n: int, **settings: float | None) -> str:
    shown = {key: value for key, value in (settings | runs.cell.swept).items() if value is not None}
    parts = [runs.cell.benchmark_label, *(setting_text(key, value) for key, value in shown.items())]
    if len({r.label for r in canvas.experiment.cells if r.cell.method == runs.cell.method}) > 1:
        parts.insert(1, runs.label)  # the legend's colour stands for the whole method
    return f"{', '.join(parts)} (n = {n})"
