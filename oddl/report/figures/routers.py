"""What each router makes of the same classifiers."""

from oddl.report.figures.canvas import Canvas
from oddl.report.figures.style import COLOURS, GREY, INK
from oddl.report.published import published_accuracy
from oddl.report.tables.routers import ROUTERS, router_sample
from oddl.results.extras import Routers

MARKS = {
    "routed": ("routed to a component that knows the class", "o", GREY, "white"),
    "per_image": ("accuracy, routed per image", "o", COLOURS["oddl"], COLOURS["oddl"]),
    "per_task": ("accuracy, routed per task (uses the task)", "D", COLOURS["oddl-s"], "white"),
}


def routers(canvas: Canvas) -> None:
    cells = canvas.keep(lambda runs: runs.probed(Routers))
    if not cells:
        return
    for axes, runs in zip(canvas.panels(len(cells), 2, 2.2, sharey=True), cells, strict=True):
        for score, (label, shape, edge, face) in MARKS.items():
            samples = (router_sample(runs, router, score) for router in ROUTERS)
            points = [(sample.mean, row) for row, sample in enumerate(samples) if sample.n]
            look = {"marker": shape, "color": edge, "mfc": face, "ls": "none", "ms": 5}
            axes.plot(*zip(*points, strict=True), clip_on=False, **look)  # type: ignore[arg-type]
            canvas.key(label, **look)
        value = published_accuracy(runs.cell.method, runs.cell.benchmark)
        if value and runs.comparable and not canvas.experiment.scale_note:
            axes.axvline(value.mean, color=INK, linewidth=0.8, linestyle="--")
            canvas.key("published accuracy", color=INK, linewidth=0.8, linestyle="--")
        axes.set_yticks(range(len(ROUTERS)), list(ROUTERS.values()))
        count = len(runs.probed(Routers))
        title = f"{canvas.name(runs)} on {runs.cell.benchmark_label} (n = {count})"
        axes.set(xlim=(0, 100), ylim=(len(ROUTERS) - 0.5, -0.5), xlabel="Per cent", title=title)
        axes.grid(axis="y")
    canvas.explain(
        "The classifiers and memories stay; only the router changes. Means over n seeds."
    )
