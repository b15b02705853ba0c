"""A result against one swept setting."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from oddl.base.errors import UserError
from oddl.report.figures.canvas import Canvas, seeds_text
from oddl.report.figures.style import LINE_STYLES as LINE_STYLES
from oddl.report.figures.style import marker
from oddl.report.runs import Runs, by_benchmark, group_by
from oddl.report.stats import Sample
from oddl.report.sweeps import is_number
from oddl.report.text import value_text

AXIS_LABELS = {
    "threshold": "Threshold λ",
    "memory": "Memory (samples)",
    "batch_size": "Stream batch size",
    "lr": "Learning rate",
}
CHARACTERS_PER_AXIS = 42
ROTATED_WIDTH = 2.1  # of a tick label, in characters
MIN_ACCURACY_RANGE = 5  # points; a tighter axis would blow noise up into a trend


def sweep(canvas: Canvas) -> None:
    panels = by_benchmark(_drawable(canvas))
    if not panels:
        return
    for axes, (label, cells) in zip(canvas.panels(len(panels), 2, 2.4), panels, strict=True):
        _accuracy_panel(canvas, axes, cells)
        axes.set_title(label)


def threshold(canvas: Canvas) -> None:
    rows = by_benchmark(_drawable(canvas))
    if not rows:
        return
    panels = canvas.panels(2 * len(rows), 2, 2.4)
    for left, right, (label, cells) in zip(panels[::2], panels[1::2], rows, strict=True):
        _accuracy_panel(canvas, left, cells)
        _lines(canvas, right, cells, lambda runs: runs.components)
        right.set(ylabel="Components at the end", title=label, ylim=(0, None))
        right.yaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        left.set_title(label)


def _drawable(canvas: Canvas) -> list[Runs]:
    if canvas.experiment.cells:
        _swept_key(canvas)  # a figure that cannot be drawn is refused before any run exists
    cells = canvas.keep(lambda runs: runs.finished)
    if cells:
        seeds = seeds_text(len(runs.finished) for runs in cells)
        canvas.explain(
            f"Mean ± sample standard deviation over seeds ({seeds}); dots: single seeds."
        )
    return cells


def _swept_key(canvas: Canvas) -> str:
    cells = canvas.experiment.cells
    values = group_by((item for runs in cells for item in runs.cell.swept.items()), lambda i: i[0])
    varied = [key for key, items in values.items() if len(set(map(repr, items))) > 1]
    keys = varied or list(values)[:1]
    if len(keys) != 1:
        raise UserError(
            f"The figure {canvas.experiment.name!r} needs exactly one swept setting, but has "
            f"{', '.join(keys) or 'none'}. Sweep one setting, or use `kind: table`."
        )
    return keys[0]


def _accuracy_panel(canvas: Canvas, axes: Axes, cells: list[Runs]) -> None:
    _lines(canvas, axes, cells, lambda runs: runs.accuracy)
    splits = sorted({"Validation" if runs.on_validation else "Test" for runs in cells})
    axes.set_ylabel(f"{' or '.join(splits).capitalize()} accuracy (%)")
    low, high = axes.get_ylim()
    padding = max(MIN_ACCURACY_RANGE - (high - low), 0) / 2
    axes.set_ylim(max(low - padding, -0.5), min(high + padding, 100.5))


def _lines(canvas: Canvas, axes: Axes, cells: list[Runs], read: Callable[[Runs], Sample]) -> None:
    key = _swept_key(canvas)
    planned = [r for r in canvas.experiment.cells if r.cell.benchmark == cells[0].cell.benchmark]
    position = _x_axis(axes, [_value(runs, key) for runs in planned])
    looks = canvas.looks(key)
    for name, group in group_by(cells, lambda runs: canvas.name(runs, key)).items():
        look = looks[name] | {"marker": marker(group[0].cell.method)}
        points = [(position(_value(runs, key)), y) for runs in group for y in read(runs).values]
        if not points:
            continue
        dots = pd.DataFrame(points, columns=["x", "y"])
        axes.scatter(dots.x, dots.y, s=5, color=look["color"], alpha=0.45, linewidths=0)
        bars = {"errorbar": "sd", "err_style": "bars", "err_kws": {"elinewidth": 0.8, "capsize": 2}}
        sns.lineplot(dots, x="x", y="y", ax=axes, markeredgewidth=0, **bars, **look)
        canvas.key(name, **look)
    axes.set_xlabel(AXIS_LABELS.get(key, key))
    axes.grid(axis="y")


def _value(runs: Runs, key: str) -> Any:
    """A grid that does not sweep the setting still has a value for it."""
    return runs.cell.swept.get(key, runs.cell.settings.get(key))


def _x_axis(axes: Axes, values: list[Any]) -> Callable[[Any], float]:
    """Put a labelled tick at each planned value, and return what places a value on the axis."""
    places: dict[str, float] = {}
    if all(map(is_number, values)):
        values = sorted(values)
        places = {value_text(value): value for value in values}
        if min(values) > 0 and max(values) >= 4 * min(values):
            axes.set_xscale("log")
            axes.minorticks_off()
    if not places or _is_crowded(axes, places, lambda text: ROTATED_WIDTH):
        axes.set_xscale("linear")
        places = {text: index for index, text in enumerate(dict.fromkeys(map(value_text, values)))}
    rotation = 90 * _is_crowded(axes, places, len)
    axes.set_xticks(list(places.values()), list(places), rotation=rotation)
    # By the planned values, since a panel with one point has no range of its own.
    scale = axes.xaxis.get_transform()
    low, high = scale.transform(np.array([min(places.values()), max(places.values())], dtype=float))
    margin = 0.06 * (high - low) or 0.5
    axes.set_xlim(*scale.inverted().transform(np.array([low - margin, high + margin])))
    return lambda value: places[value_text(value)]


def _is_crowded(axes: Axes, places: dict[str, float], width: Callable[[str], float]) -> bool:
    """Whether a tick label, so many characters wide, would run into the next."""
    spots = axes.xaxis.get_transform().transform(np.array(list(places.values()), dtype=float))
    halves = np.array(list(map(width, places))) / 2 * np.ptp(spots) / CHARACTERS_PER_AXIS
    return bool((np.diff(spots) < halves[:-1] + halves[1:]).any())
