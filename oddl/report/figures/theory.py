"""The quantities of the paper's theory, as the probes measured them."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from oddl.report.figures.canvas import Canvas, seeds_text
from oddl.report.figures.stream import batch_size, mark_boundaries, step_axis
from oddl.report.figures.style import GREY, INK, marker
from oddl.report.runs import Runs, by_benchmark
from oddl.results.extras import Bound, Curves, Diversity, Risk

RISKS = {"memory": "On the memory", "seen": "On all data seen", "test": "On the test set"}
HOW_MEASURED = (
    "Risks are estimated on subsamples. At each point, a copy of ODDL's evaluator first gets the "
    "extra VAE updates that it gets before the final score."
)
# Greys, because the colours belong to the methods.
TERMS = {
    "source_risk": ("source risk", "#8C8C8C"),
    "discrepancy": ("discrepancy", "#BFBFBF"),
    "eta": ("η", "#E6E6E6"),
}


def risk(canvas: Canvas) -> None:
    cells = canvas.keep(lambda runs: runs.probed(Risk))
    if not cells:
        return
    rows, looks = by_benchmark(cells), canvas.looks()
    panels = iter(canvas.panels(3 * len(rows), 3, 2.3))
    for benchmark, group in rows:
        for field, title in RISKS.items():
            axes = next(panels)
            for runs in group:
                _band(axes, _curves(runs, Risk), field, **looks[canvas.name(runs)])
                canvas.key(canvas.name(runs), **looks[canvas.name(runs)])
            _label_panel(
                canvas,
                axes,
                group[0],
                title,
                f"Error rate on {benchmark}" if field == "memory" else "",
            )
    canvas.explain(
        f"Mean ± sample standard deviation over seeds ({_seeds(cells, Risk)}). The test set holds "
        f"every class from the start. The panels have different vertical scales. {HOW_MEASURED}"
    )


def bound(canvas: Canvas) -> None:
    cells = canvas.keep(lambda runs: runs.probed(Bound))
    if not cells:
        return
    for label, shade in TERMS.values():
        canvas.key(label, color=shade, linewidth=7, solid_capstyle="butt")
    canvas.key("measured risk (in colour)", color=INK)
    panels = canvas.panels(len(cells), 2 if len(cells) == 4 else 3, 2.0, sharey=True)
    for axes, runs in zip(panels, cells, strict=True):
        curves = _curves(runs, Bound)
        means = curves.groupby("step").mean()
        shades = [shade for _, shade in TERMS.values()]
        axes.stackplot(means.index, means[list(TERMS)].to_numpy().T, colors=shades, linewidth=0)
        for field, label, style in (
            ("finite_sample", "finite-sample term", ":"),
            ("selection_bound", "mixture's selection bound", "--"),
        ):
            if means[field].notna().any():
                look: dict[str, Any] = {"color": INK, "linewidth": 0.9, "linestyle": style}
                axes.plot(means.index, means[field], **look)
                canvas.key(label, **look)
        _band(axes, curves, "risk", color=canvas.colour(runs.cell.method))
        title = f"{canvas.name(runs)} ({_seeds([runs], Bound)})"
        _label_panel(canvas, axes, runs, title, f"Risk on {runs.cell.benchmark_label}")
    # The panels share this axis, so its top is fixed only once all are drawn.
    panels[0].set_ylim(0, 1.05 * max(0.01, *(axes.dataLim.ymax for axes in panels)))
    canvas.explain(
        "The three grey terms are stacked, so their upper edge is the bound; the finite-sample "
        "term is drawn on its own and would add to it. Means over seeds; the band is ± the sample "
        "standard deviation of the risk on all data seen. Trained reference classifiers stand in "
        "for the ideal ones, and the discrepancy is a maximum over finitely many classifiers, so "
        f"a lower estimate. {HOW_MEASURED}"
    )


def diversity(canvas: Canvas) -> None:
    cells = canvas.keep(lambda runs: runs.probed(Diversity))
    if not cells:
        return
    *maps, summary = canvas.panels(len(cells) + 1, 3, 2.25)
    for place, (axes, runs) in enumerate(zip(maps, cells, strict=True)):
        record, first = runs.probed(Diversity)[0]
        edges = np.arange(len(first.matrix) + 1) + 0.5
        mesh = axes.pcolormesh(edges, edges, first.matrix, cmap="cividis", vmin=0, vmax=1)
        axes.set(xlabel="Component", ylabel="Component", ylim=edges[[-1, 0]], aspect="equal")
        axes.set_title(f"{canvas.name(runs)}, seed {record.seed}")
        axes.spines[:].set_visible(False)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
        _mean_discrepancies(summary, place, runs, canvas.colour(runs.cell.method))
    scale = maps[-1].inset_axes((1.05, 0, 0.05, 1))
    canvas.figure.colorbar(mesh, cax=scale, label="Discrepancy")
    summary.set_xticks(range(len(cells)), list(map(canvas.name, cells)))
    summary.set(xlim=(-0.6, len(cells) - 0.4), ylim=(0, 1), ylabel="Mean over pairs")
    summary.set(title=f"All seeds ({_seeds(cells, Diversity)})", xlabel="Method", box_aspect=1)
    benchmarks = ", ".join(label for label, _ in by_benchmark(cells))
    canvas.explain(
        f"{benchmarks}. A lower estimate, under zero-one loss, of the discrepancy between the "
        "memories that two components learned from. The number of components differs by seed, "
        "so the maps show one seed. The last panel has a dot per seed, and "
        "their mean ± sample standard deviation."
    )


def _mean_discrepancies(axes: Axes, place: int, runs: Runs, shade: str) -> None:
    matrices = [np.array(data.matrix) for _, data in runs.probed(Diversity)]
    means = pd.Series([m[~np.eye(len(m), dtype=bool)].mean() for m in matrices if len(m) > 1])
    if means.empty:
        return
    axes.scatter([place - 0.15] * len(means), means, s=8, color=GREY, alpha=0.6, linewidths=0)
    method = runs.cell.method
    spread = means.std() if len(means) > 1 else None
    axes.errorbar(place, means.mean(), spread, color=shade, marker=marker(method), capsize=2)


def _curves(runs: Runs, kind: type[Curves]) -> pd.DataFrame:
    """All seeds' curves at the first seed's steps, since a stream's length can differ by seed."""
    probed = runs.probed(kind)
    grid = np.array(probed[0][1].samples)
    frames = []
    for record, data in probed:
        columns = {"step": grid / batch_size(record)}
        for field in sorted(kind.model_fields.keys() - {"samples"}):
            values = np.array(getattr(data, field) or [None] * len(data.samples), dtype=float)
            columns[field] = np.interp(grid, data.samples, values, left=np.nan)
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def _band(axes: Axes, curves: pd.DataFrame, field: str, **look: Any) -> None:
    if curves[field].notna().any():
        sns.lineplot(curves, x="step", y=field, errorbar="sd", err_kws={"lw": 0}, ax=axes, **look)


def _label_panel(canvas: Canvas, axes: Axes, runs: Runs, title: str, ylabel: str) -> None:
    record = runs.probes[0][0]
    mark_boundaries(canvas, axes, record)
    step_axis(axes, record)
    axes.set(title=title, ylim=(0, None))
    axes.set_ylabel(ylabel)
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))


def _seeds(cells: list[Runs], kind: type[Curves] | type[Diversity]) -> str:
    return seeds_text(len(runs.probed(kind)) for runs in cells)
