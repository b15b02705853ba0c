"""The steps from ODDL's measured accuracy to its published one, and its training budget."""

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from oddl.report.figures.canvas import Canvas, seeds_text
from oddl.report.figures.style import COLOURS, INK, marker
from oddl.report.gap import Account, accounts, budget_curve
from oddl.report.published import Published, published_accuracy
from oddl.report.runs import Runs, by_benchmark
from oddl.report.text import NOT_RUN, magnitude, number

SHADES = {True: ("the paper's method", COLOURS["oddl"]), False: ("other methods (§)", "#BBBBBB")}
PUBLISHED = {"color": INK, "linewidth": 0.8, "linestyle": "--"}
OFF_CURVE_MARKERS = "DP*X"


def gap(canvas: Canvas) -> None:
    found = accounts(canvas.experiment.suite, canvas.experiment.name)
    found = [each for each in found if any(step.accuracy.n for step in each.steps.values())]
    if not found:
        return
    for axes, account in zip(canvas.panels(len(found), 2, 2.4, sharey=True), found, strict=True):
        _waterfall(canvas, axes, account)
    seeds = seeds_text(n for each in found for s in each.steps.values() if (n := s.accuracy.n))
    canvas.explain(
        f"Each bar runs from the step above it to its own mean over seeds ({seeds}); dots: single "
        "seeds. § is not the paper's method."
    )


def _waterfall(canvas: Canvas, axes: Axes, account: Account) -> None:
    start, highest = 0.0, account.published.mean if account.published else 0.0
    for row, step in enumerate(account.steps.values()):
        label, shade = SHADES[step.is_the_papers]
        text, place = NOT_RUN, 0.0
        if step.accuracy.n:
            mean, values = step.accuracy.mean, step.accuracy.values
            axes.barh(row, mean - start, 0.6, start, color=shade, edgecolor=shade, linewidth=0.8)
            axes.scatter(values, [row] * len(values), s=4, color=INK, linewidths=0, zorder=3)
            canvas.key(label, color=shade, linewidth=6)
            text, place, start = number(mean, 1), max(start, *values), mean
        beside = {"xytext": (4, 0), "textcoords": "offset points", "va": "center", "size": 7}
        paper = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
        axes.annotate(text, (place, row), bbox=paper, **beside)  # type: ignore[arg-type]
        highest = max(highest, place)
    if account.published:
        axes.axvline(account.published.mean, **PUBLISHED)  # type: ignore[arg-type]
        canvas.key("published accuracy", **PUBLISHED)
    labels = [step.marked_label for step in account.steps.values()]
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlim=(0, 1.2 * highest), ylim=(len(labels) - 0.5, -0.5), title=account.label)
    axes.set_xlabel("Test accuracy (%)")


def training_budget(canvas: Canvas) -> None:
    panels = by_benchmark(canvas.keep(lambda runs: runs.finished))
    if not panels:
        return
    apart = list(dict.fromkeys(r.label for r in canvas.experiment.cells if r.cell.variant))
    for axes, (label, cells) in zip(canvas.panels(len(panels), 2, 2.4), panels, strict=True):
        benchmark = cells[0].cell.benchmark
        for method in dict.fromkeys(runs.cell.method for runs in cells):
            _points(canvas, axes, budget_curve(cells, method, benchmark), marker=marker(method))
        for runs in (runs for runs in cells if runs.cell.variant):
            shape = OFF_CURVE_MARKERS[apart.index(runs.label) % len(OFF_CURVE_MARKERS)]
            _points(canvas, axes, [runs], marker=shape, linestyle="none", mfc="white")
        value: Published | None = published_accuracy("oddl", benchmark)
        if value and not canvas.experiment.scale_note:
            axes.axhline(value.mean, **PUBLISHED)  # type: ignore[arg-type]
            canvas.key("ODDL, published", **PUBLISHED)
        axes.set(xscale="log", xlabel="Samples processed", ylabel="Test accuracy (%)", title=label)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda count, _: magnitude(count)))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.grid(axis="y")
    seeds = seeds_text(len(runs.finished) for _, cells in panels for runs in cells)
    canvas.explain(f"Samples processed are updates times their batch size. Seeds: {seeds}.")


def _points(canvas: Canvas, axes: Axes, cells: list[Runs], **look: str) -> None:
    if cells:
        look["color"] = canvas.colour(cells[0].cell.method)
        costs = [runs.sample(lambda record: record.samples_processed).mean for runs in cells]
        axes.plot(costs, [runs.accuracy.mean for runs in cells], **look)  # type: ignore[arg-type]
        canvas.key(cells[0].label, **look)
