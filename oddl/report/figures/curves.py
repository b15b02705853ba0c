"""Accuracy, a method's traces, and the arrival of classes, along any stream."""

import numpy as np
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from oddl.report.figures.canvas import Canvas, seeds_text
from oddl.report.runs import CONDITIONS, Runs, by_benchmark, group_by
from oddl.report.scores import absent_trace_note
from oddl.report.text import listed, setting_text

ACCURACY = "accuracy_on_seen"


def curve(canvas: Canvas) -> None:
    name = canvas.experiment.declared.trace or ACCURACY
    finished = canvas.keep(lambda runs: runs.finished)
    cells = [runs for runs in finished if _traces(runs, name)]
    if not cells:
        canvas.notes += absent_trace_note(name, finished)
        return
    if others := [canvas.name(runs) for runs in finished if runs not in cells]:
        canvas.notes.append(f"Without this trace: {listed(others, '; ')}.")
    rows, looks = by_benchmark(cells), canvas.looks()
    for axes, (benchmark, group) in zip(canvas.panels(len(rows), 2, 2.5), rows, strict=True):
        for runs in group:
            grid, values = (_interpolated if name == ACCURACY else _latest)(_traces(runs, name))
            mean, look = values.mean(axis=0), looks[canvas.name(runs)]
            shade = look["color"]
            axes.plot(grid, mean, marker="o" if len(grid) < 8 else "", **look)
            if len(values) > 1:
                spread = values.std(axis=0, ddof=1)
                axes.fill_between(grid, mean - spread, mean + spread, color=shade, alpha=0.15, lw=0)
            canvas.key(canvas.name(runs), **look)
        axes.set(title=benchmark, xlabel="Samples seen", ylabel=name, xlim=(0, None))
        if name == ACCURACY:
            axes.set(ylabel="Accuracy on tasks so far (%)", ylim=(0, 100))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.grid(axis="y")
    seeds = seeds_text(len(_traces(runs, name)) for runs in cells)
    canvas.explain(f"Mean ± sample standard deviation over seeds ({seeds}).")


def _traces(runs: Runs, name: str) -> list[np.ndarray]:
    """Of each seed that has it: positions and values."""
    return [np.array(points).T for run in runs.finished if (points := run.traces.get(name))]


def _interpolated(traces: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    grid = traces[0][0]  # a stream's length, and so its evaluations, can differ by seed
    return grid, np.array([np.interp(grid, *trace) for trace in traces])


def _latest(traces: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Seeds may record at different times. Each keeps its latest value, once all have one."""
    grid = np.unique(np.concatenate([at for at, _ in traces]))
    grid = grid[grid >= max(at[0] for at, _ in traces)]
    latest = [values[np.searchsorted(at, grid, side="right") - 1] for at, values in traces]
    return grid, np.array(latest)


def arrivals(canvas: Canvas) -> None:
    usable = canvas.keep(lambda runs: any(record.class_arrivals for record in runs.finished))
    cells = [group[0] for group in group_by(usable, lambda runs: runs.conditions).values()]
    if not cells:
        return
    for axes, runs in zip(canvas.panels(len(cells), 2, 1.7), cells, strict=True):
        record = next(record for record in runs.finished if record.class_arrivals)
        counts = np.array(record.class_arrivals)
        shares = counts / counts.sum(axis=0).clip(min=1)
        extent = (0, record.samples_seen, len(counts) - 0.5, -0.5)
        axes.imshow(shares**0.5, cmap="Greys", aspect="auto", extent=extent, interpolation="none")
        name = runs.cell.variant or record.settings.get("stream", "tasks")
        for end in record.task_ends[:-1] if record.task_names else ():  # classes may not show them
            axes.axvline(end, color="white", linewidth=1)
        swept = [setting_text(*item) for item in runs.cell.swept.items() if item[0] in CONDITIONS]
        title = f"{runs.cell.benchmark_label}: {listed([name, *swept])}, seed {record.seed}"
        axes.set(title=title, xlabel="Samples seen", ylabel="Class")
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    canvas.explain("The darker, the larger a class's share of the samples, on a square-root scale.")
