"""Accuracy, and the arrival of classes, along any stream."""

import numpy as np
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from oddl.report.figures.canvas import Canvas, seeds_text
from oddl.report.runs import CONDITIONS, by_benchmark, group_by
from oddl.report.text import listed, setting_text


def curve(canvas: Canvas) -> None:
    cells = canvas.keep(lambda runs: runs.finished)
    if not cells:
        return
    rows, looks = by_benchmark(cells), canvas.looks()
    for axes, (benchmark, group) in zip(canvas.panels(len(rows), 2, 2.5), rows, strict=True):
        for runs in group:
            traces = [np.array(record.traces["accuracy_on_seen"]).T for record in runs.finished]
            grid = traces[0][0]  # a stream's length, and so its evaluations, can differ by seed
            values = np.array([np.interp(grid, *trace) for trace in traces])
            mean, look = values.mean(axis=0), looks[canvas.name(runs)]
            shade = look["color"]
            axes.plot(grid, mean, marker="o" if len(grid) < 8 else "", **look)
            if len(values) > 1:
                spread = values.std(axis=0, ddof=1)
                axes.fill_between(grid, mean - spread, mean + spread, color=shade, alpha=0.15, lw=0)
            canvas.key(canvas.name(runs), **look)
        axes.set(title=benchmark, xlabel="Samples seen", ylabel="Accuracy on tasks so far (%)")
        axes.set(xlim=(0, None), ylim=(0, 100))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.grid(axis="y")
    seeds = seeds_text(len(runs.finished) for runs in cells)
    canvas.explain(f"Mean ± sample standard deviation over seeds ({seeds}).")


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
