"""A result against one swept setting."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from oddl.base.errors import UserError
from oddl.report.figures.sheet import Sheet, seeds_text
from oddl.report.figures.style import LINE_STYLES, marker
from oddl.report.runs import Runs, by_benchmark, group_by
from oddl.report.stats import Sample
from oddl.report.wording import value_text

AXIS_LABELS = {
    "threshold": "Threshold λ",
    "memory": "Memory (samples)",
    "batch_size": "Stream batch size",
    "lr": "Learning rate",
}
CHARACTERS_PER_AXIS = 42
MIN_ACCURACY_RANGE = 5  # points; a tighter axis would blow noise up into a trend


def sweep(sheet: Sheet) -> None:
    panels = by_benchmark(_drawable(sheet))
    if not panels:
        return
    for axes, (label, cells) in zip(sheet.panels(len(panels), 2, 2.4), panels, strict=True):
        _accuracy_panel(sheet, axes, cells)
        axes.set_title(label)


def threshold(sheet: Sheet) -> None:
    rows = by_benchmark(_drawable(sheet))
    if not rows:
        return
    panels = sheet.panels(2 * len(rows), 2, 2.4)
    for left, right, (label, cells) in zip(panels[::2], panels[1::2], rows, strict=True):
        _accuracy_panel(sheet, left, cells)
        _lines(sheet, right, cells, lambda runs: runs.components)
        right.set(ylabel="Components at the end", title=label, ylim=(0, None))
        right.yaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        left.set_title(label)


def _drawable(sheet: Sheet) -> list[Runs]:
    if sheet.topic.cells:
        _swept_key(sheet)  # a figure that cannot be drawn is refused before any run exists
    cells = sheet.keep(lambda runs: runs.finished)
    if cells:
        seeds = seeds_text(len(runs.finished) for runs in cells)
        sheet.explain(f"Mean ± sample standard deviation over seeds ({seeds}); dots: single seeds.")
    return cells


def _swept_key(sheet: Sheet) -> str:
    cells = sheet.topic.cells
    values = group_by((item for runs in cells for item in runs.cell.swept.items()), lambda i: i[0])
    varied = [key for key, items in values.items() if len(set(map(repr, items))) > 1]
    keys = varied or list(values)[:1]
    if len(keys) != 1:
        raise UserError(
            f"The figure {sheet.topic.name!r} needs exactly one swept setting, but has "
            f"{', '.join(keys) or 'none'}. Sweep one setting, or use `kind: table`."
        )
    return keys[0]


def _accuracy_panel(sheet: Sheet, axes: Axes, cells: list[Runs]) -> None:
    _lines(sheet, axes, cells, lambda runs: runs.accuracy)
    splits = sorted({"Validation" if runs.on_validation else "Test" for runs in cells})
    axes.set_ylabel(f"{' or '.join(splits).capitalize()} accuracy (%)")
    low, high = axes.get_ylim()
    padding = max(MIN_ACCURACY_RANGE - (high - low), 0) / 2
    axes.set_ylim(max(low - padding, -0.5), min(high + padding, 100.5))


def _lines(sheet: Sheet, axes: Axes, cells: list[Runs], read: Callable[[Runs], Sample]) -> None:
    key = _swept_key(sheet)
    planned = [r for r in sheet.topic.cells if r.cell.benchmark == cells[0].cell.benchmark]
    position = _x_axis(axes, [_value(runs, key) for runs in planned])
    names = _series_names(sheet.topic.cells)
    for name, group in group_by(cells, names.__getitem__).items():
        method = group[0].cell.method
        same_colour = dict.fromkeys(
            other
            for runs, other in names.items()
            if sheet.colour(runs.cell.method) == sheet.colour(method)
        )
        look: dict[str, Any] = {
            "color": sheet.colour(method),
            "marker": marker(method),
            "linestyle": LINE_STYLES[list(same_colour).index(name) % len(LINE_STYLES)],
        }
        points = [(position(_value(runs, key)), y) for runs in group for y in read(runs).values]
        if not points:
            continue
        frame = pd.DataFrame(points, columns=["x", "y"])
        axes.scatter(frame.x, frame.y, s=5, color=look["color"], alpha=0.45, linewidths=0)
        bars = {"errorbar": "sd", "err_style": "bars", "err_kws": {"elinewidth": 0.8, "capsize": 2}}
        sns.lineplot(frame, x="x", y="y", ax=axes, markeredgewidth=0, **bars, **look)
        sheet.key(name, **look)
    axes.set_xlabel(AXIS_LABELS.get(key, key))
    axes.grid(axis="y")


def _series_names(cells: list[Runs]) -> dict[Runs, str]:
    """Runs under different protocols are different lines, unless the protocol is what varies."""
    mixed = any(
        len({runs.cell.protocol for runs in group if "protocol" not in runs.cell.swept}) > 1
        for _, group in by_benchmark(cells)
    )
    return {runs: runs.label + (f", {runs.cell.protocol}" if mixed else "") for runs in cells}


def _value(runs: Runs, key: str) -> Any:
    """A grid that does not sweep the setting still has a value for it."""
    return runs.cell.swept.get(key, runs.cell.settings.get(key))


def _x_axis(axes: Axes, values: list[Any]) -> Callable[[Any], float]:
    """Put a tick at each planned value, and return what places a value on the axis."""
    numeric = all(isinstance(v, int | float) and not isinstance(v, bool) for v in values)
    places: dict[str, float]
    if numeric:
        places = {value_text(value): value for value in sorted(values)}
        if min(values) > 0 and max(values) >= 4 * min(values):
            axes.set_xscale("log")
            axes.minorticks_off()
    else:
        places = {text: index for index, text in enumerate(dict.fromkeys(map(value_text, values)))}
    axes.set_xticks(list(places.values()), _uncrowded(axes, places) if numeric else list(places))
    # By the planned values, since a panel with one point has no range of its own.
    scale = axes.xaxis.get_transform()
    low, high = scale.transform(np.array([min(places.values()), max(places.values())], dtype=float))
    margin = 0.06 * (high - low) or 0.5
    axes.set_xlim(*scale.inverted().transform(np.array([low - margin, high + margin])))
    return lambda value: places[value_text(value)]


def _uncrowded(axes: Axes, places: dict[str, float]) -> list[str]:
    """The tick labels, blank where one would run into the one before."""
    spots = axes.xaxis.get_transform().transform(np.array(list(places.values()), dtype=float))
    character = np.ptp(spots) / CHARACTERS_PER_AXIS
    labels, free_from = [], -np.inf
    for text, spot in zip(places, spots, strict=True):
        half = character * len(text) / 2
        fits = spot - half >= free_from
        labels.append(text if fits else "")
        free_from = spot + half if fits else free_from
    return labels
