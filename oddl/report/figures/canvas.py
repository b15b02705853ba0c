"""What every figure has: panels, one legend, the small print and the mark of a small scale."""

import io
import math
import textwrap
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from PIL import Image

from oddl.base.files import write_atomically
from oddl.report.figures.style import (
    ALERT,
    GREY,
    INK,
    LINE_STYLES,
    distinct_colours,
    fonts_for,
    theme,
)
from oddl.report.loading import ExperimentResults
from oddl.report.runs import Runs, by_benchmark, group_by, legend_of_marks
from oddl.report.settings_notes import fixed_note, tuning_note
from oddl.report.text import NOT_RUN, corrupt_note, listed, setting_text

WIDTH = 6.75  # inches: the text width of a two-column page
LINE = 0.135  # inches per line of small print
DPI = 170


class Canvas:
    def __init__(self, experiment: ExperimentResults) -> None:
        self.experiment = experiment
        self.figure = Figure(figsize=(WIDTH, 0.9), dpi=DPI)  # text is measured at its own size
        self.notes: list[str] = []
        self.legend: dict[str, Artist] = {}
        self.sources = list(experiment.cells)  # whose diverged and corrupt runs are told of

    def colour(self, method: str) -> str:
        return distinct_colours(runs.cell.method for runs in self.experiment.cells)[method]

    def name(self, runs: Runs, axis: str | None = None) -> str:
        """With its marks, and all that tells it from the figure's other cells except the axis."""
        cell = runs.cell
        alike = [r for r in self.experiment.cells if r.cell.benchmark == cell.benchmark]
        parts = [setting_text(key, value) for key, value in cell.swept.items() if key != axis]
        if "protocol" not in (axis, *cell.swept) and len({r.cell.protocol for r in alike}) > 1:
            parts.append(cell.protocol)
        if runs.on_validation and not all(other.on_validation for other in alike):
            parts.append("validation")
        return ", ".join([runs.label + runs.marks, *parts])

    def looks(self, axis: str | None = None) -> dict[str, dict[str, Any]]:
        """A line for each name: its method's colour, and another once the styles are used up."""
        methods = {self.name(runs, axis): runs.cell.method for runs in self.experiment.cells}
        shades, styles = {}, {}
        for method, names in group_by(methods, methods.__getitem__).items():
            for index, name in enumerate(names):
                turn, style = divmod(index, len(LINE_STYLES))
                shades[name], styles[name] = method + "+" * turn, LINE_STYLES[style]
        colours = distinct_colours([*methods.values(), *shades.values()])
        return {
            name: {"color": colours[shades[name]], "linestyle": styles[name]} for name in methods
        }

    def panels(self, count: int, columns: int, height: float, **options: Any) -> list[Axes]:
        """`count` panels in rows of at most `columns`, each row `height` inches high."""
        columns = min(count, columns)
        rows = math.ceil(count / columns)
        self.figure.set_size_inches(WIDTH, rows * height)
        axes = list(self.figure.subplots(rows, columns, squeeze=False, **options).flat)
        for spare in axes[count:]:
            spare.remove()
        return axes[:count]

    def key(self, label: str, **line: Any) -> None:
        self.legend.setdefault(label, Line2D([], [], **line))

    def keep(self, usable: Callable[[Runs], object]) -> list[Runs]:
        """The cells that can be drawn. The small print names the others."""
        kept = [runs for runs in self.experiment.cells if usable(runs)]
        absent, benchmarks = [], by_benchmark(self.experiment.cells)
        for label, group in benchmarks:
            left_out = [runs for runs in group if runs not in kept and not runs.diverged]
            if len(left_out) == len(group):
                absent.append(label)
            elif left_out:
                where = f" on {label}" if len(benchmarks) > 1 else ""
                absent.append(_name_cells(left_out, group) + where)
        if kept and absent:
            self.notes.append(f"Left out because {NOT_RUN}: {'; '.join(absent)}.")
        return kept

    def explain(self, sentence: str) -> None:
        """Say how to read the figure, ahead of what it lacks."""
        self.notes.insert(0, sentence)

    def finish(self) -> None:
        if not self.figure.axes:
            axes = self.figure.subplots()
            axes.set_axis_off()
            state = "no finished run" if any(r.diverged for r in self.sources) else NOT_RUN
            axes.text(
                0.5, 0.5, f"{self.experiment.title}: {state}", ha="center", size=10, color=GREY
            )
        banner = textwrap.wrap(self.experiment.scale_note or "", 95)
        notes = [*self.notes, *legend_of_marks([runs for runs in self.sources if runs.finished])]
        notes += [
            *tuning_note(self.experiment.cells),
            *fixed_note(self.experiment),
            *self._mishaps(),
        ]
        small_print = textwrap.wrap(" ".join(notes), 116)
        columns = _legend_columns(self.legend)
        banner_height = 1.3 * LINE * len(banner) + (0.06 if banner else 0)
        above = banner_height + 1.35 * LINE * math.ceil(len(self.legend) / columns) + 0.04
        below = 0.95 * LINE * len(small_print) + 0.08
        body = self.figure.get_figheight()
        total = above + body + below
        self.figure.set_size_inches(WIDTH, total)
        engine = ConstrainedLayoutEngine(rect=(0.003, below / total, 0.994, body / total))
        self.figure.set_layout_engine(engine)
        top, bottom = 1 - 0.04 / total, 0.04 / total
        self.figure.text(
            0.5, top, "\n".join(banner), ha="center", va="top", color=ALERT, weight="bold"
        )
        self.figure.text(0.01, bottom, "\n".join(small_print), va="bottom", size=7.5, color=INK)
        if self.legend:
            self.figure.legend(
                self.legend.values(),
                self.legend.keys(),
                loc="upper center",
                bbox_to_anchor=(0.5, 1 - banner_height / total),
                borderaxespad=0,
                ncols=columns,
                columnspacing=1.5,
            )
        # Laid out once, so that the PDF and the PNG agree.
        engine.execute(self.figure)
        self.figure.set_layout_engine("none")

    def _mishaps(self) -> list[str]:
        diverged = [
            f"{len(runs.diverged)} of {runs.full_label} on {runs.cell.benchmark_label}"
            for runs in self.sources
            if runs.diverged
        ]
        notes = [f"Seeds that diverged, not drawn: {listed(diverged, '; ')}."] if diverged else []
        if pooled := [runs for runs in self.sources if runs.mixtures]:
            kinds = listed(kind for runs in pooled for kind in runs.mixtures)
            names = (
                f"{listed(r.label for r in group)} on {at}" for at, group in by_benchmark(pooled)
            )
            notes.append(f"Pooled from {kinds}: {'; '.join(names)}.")
        return notes + corrupt_note(
            name for runs in self.sources for name in (*runs.corrupt, *runs.corrupt_probes)
        )


def seeds_text(counts: Iterable[int]) -> str:
    ordered = sorted(counts)
    fewest, most = ordered[0], ordered[-1]
    return f"n = {fewest}" if fewest == most else f"n = {fewest} to {most}"


def write_figure(
    draw: Callable[[Canvas], None], experiment: ExperimentResults, paths: Sequence[Path]
) -> None:
    labels = "".join(runs.full_label + runs.cell.benchmark_label for runs in experiment.cells)
    fonts = {"font.family": fonts_for(f"{experiment.title}{experiment.scale_note}{labels}")}
    with matplotlib.style.context(["default", theme() | fonts]):  # whatever a matplotlibrc says
        canvas = Canvas(experiment)
        draw(canvas)
        canvas.finish()
        contents = {".pdf": _pdf(canvas.figure), ".png": _png(canvas.figure)}
    for path in paths:
        write_atomically(path, contents[path.suffix])


def _name_cells(left_out: list[Runs], group: list[Runs]) -> str:
    """A method that is wholly absent is named once, not once for each swept value."""
    partly_drawn = {runs.label for runs in group if runs not in left_out}
    names = [runs.full_label if runs.label in partly_drawn else runs.label for runs in left_out]
    if len(set(names)) > 3:
        return f"{len(left_out)} points of {listed(runs.label for runs in left_out)}"
    return listed(names, "; " if any(runs.cell.swept for runs in left_out) else ", ")


def _legend_columns(legend: dict[str, Artist]) -> int:
    widths = [len(label) + 9 for label in legend]
    if sum(widths) <= 120:
        return max(len(widths), 1)
    return max(120 // max(widths), 1)


def _pdf(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="pdf", metadata={"CreationDate": None})
    return buffer.getvalue()


def _png(figure: Figure) -> bytes:
    """With a palette, which makes the file a third of the size."""
    raw, small = io.BytesIO(), io.BytesIO()
    figure.savefig(raw, format="png", dpi=DPI, pil_kwargs={"compress_level": 0})
    image = Image.open(raw).convert("RGB")
    # Without k-means, a pale band can take the hue of another method.
    image = image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE)
    image.save(small, "PNG")
    return small.getvalue()
