"""How far each measured accuracy lies from the published one."""

from collections.abc import Iterator
from typing import Any

from matplotlib.axes import Axes

from oddl.report.figures.canvas import Canvas, seeds_text
from oddl.report.figures.style import COLOURS, GREY, INK
from oddl.report.runs import group_by
from oddl.report.stats import mean_interval
from oddl.report.tables.cells import Comparison, accuracy_comparisons
from oddl.report.text import NOT_RUN, counted, listed, number

ROW_INCHES = 0.145
FRAME_ROWS = 4.5  # a panel's title and axis, in rows
TOLERANCE, PUBLISHED = "#ECECEC", "#B5B5B5"


def reproduction(canvas: Canvas) -> None:
    comparisons = accuracy_comparisons(canvas.experiment.suite)
    canvas.sources = [found.runs for found in comparisons]
    groups = group_by(comparisons, lambda found: found.value.benchmark).values()
    drawn = [group for group in groups if any(found.measured.n for found in group)]
    if not drawn:
        return
    for axes, group in _arranged(canvas, drawn):
        _panel(canvas, axes, group)
    absent = [group for group in groups if not any(group is other for other in drawn)]
    if absent:
        names = listed(group[0].runs.cell.benchmark_label for group in absent)
        canvas.notes.append(
            f"Also {NOT_RUN}: {counted(sum(map(len, absent)), 'cell')}, on {names}."
        )
    seeds = seeds_text(found.measured.n for found in comparisons if found.measured.n)
    canvas.explain(
        f"Right of each row: the measured mean ({seeds}) / the published one, in per cent. "
        "Intervals are Student's. The panels have different scales."
    )


def _arranged(
    canvas: Canvas, groups: list[list[Comparison]]
) -> Iterator[tuple[Axes, list[Comparison]]]:
    """Panels in two columns of like height, so that rows are about equally high in all."""

    def rows(column: list[list[Comparison]]) -> float:
        return sum(len(group) + FRAME_ROWS for group in column)

    columns: list[list[list[Comparison]]] = [[] for _ in groups[:2]]
    for group in sorted(groups, key=len, reverse=True):
        min(columns, key=rows).append(group)
    tallest = max(map(rows, columns))
    canvas.figure.set_figheight(ROW_INCHES * tallest)
    places = canvas.figure.add_gridspec(1, len(columns))
    for place, column in enumerate(columns):
        heights = [*map(len, column), tallest - rows(column) + 0.01]
        grid = places[place].subgridspec(len(heights), 1, height_ratios=heights)
        for index, group in enumerate(column):
            yield canvas.figure.add_subplot(grid[index]), group


def _panel(canvas: Canvas, axes: Axes, group: list[Comparison]) -> None:
    values = []
    for row, found in enumerate(group):
        value, measured = found.value, found.measured
        if not measured.n:
            values.append("diverged" if found.runs.diverged else NOT_RUN)
            continue
        values.append(f"{number(measured.mean)} / {number(value.mean)}")
        # A small-scale run is not held to the paper's tolerance.
        if not canvas.experiment.scale_note:
            _bar(canvas, axes, row, value.tolerance, 0.8, TOLERANCE, "tolerance")
        _bar(canvas, axes, row, value.std or 0, 0.4, PUBLISHED, "published ± s.d.")
        _point(canvas, axes, row, found)
    axes.axvline(0, color=GREY, linewidth=0.6, zorder=1.5)
    axes.use_sticky_edges = False
    axes.set_yticks(range(len(group)), [found.runs.marked_label for found in group], size=7)
    axes.set(ylim=(len(group) - 0.4, -0.6), title=group[0].runs.cell.benchmark_label)
    axes.set_xlabel("Measured − published (points)")
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    for row, text in enumerate(values):
        place = axes.get_yaxis_transform()
        axes.text(1.03, row, text, transform=place, va="center", size=7, color=GREY)


def _bar(
    canvas: Canvas, axes: Axes, row: int, half: float, height: float, shade: str, label: str
) -> None:
    axes.barh(row, 2 * half, height, left=-half, color=shade, linewidth=0)
    canvas.key(label, color=shade, linewidth=9 * height, solid_capstyle="butt")


def _point(canvas: Canvas, axes: Axes, row: int, found: Comparison) -> None:
    method = found.value.method
    shade, origin = (
        COLOURS.get(method, INK) if method in ("oddl", "oddl-s") else INK,
        found.value.mean,
    )
    look: dict[str, Any] = {"marker": "o", "markersize": 3.5, "markeredgewidth": 0.9}
    if interval := mean_interval(found.measured):
        axes.plot([interval.low - origin, interval.high - origin], [row, row], color=shade, lw=1)
        canvas.key("mean, 95% interval", color=INK, linewidth=1, **look)
    else:
        look["markerfacecolor"] = "white"
        canvas.key("under three seeds", color=INK, linestyle="none", **look)
    axes.plot(found.measured.mean - origin, row, color=shade, **look)
