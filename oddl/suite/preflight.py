"""Before a call trains: leave out the runs that have no data, and say what the rest will cost."""

import time
from collections.abc import Collection, Iterable

from oddl.base.errors import UserError, warn
from oddl.base.state import CPU
from oddl.data import how_to_get
from oddl.learning.encoders import Encoder, require_extra
from oddl.report.text import counted, duration
from oddl.suite.jobs import Job
from oddl.suite.plan import NeededRun, Plan, why_unavailable


def absent_data(plan: Plan, needs: list[NeededRun], known: dict[str, str]) -> dict[str, str]:
    """How to get each data set that is absent, or `known` to be; the plan's cells are told too."""
    for encoder in {need.run.stream.encoder for need in needs}:
        require_extra(encoder)
    absent = {}
    for dataset in sorted({need.run.stream.dataset for need in needs}):
        if advice := known.get(dataset) or why_unavailable(dataset):
            if plan.config.strict:
                raise UserError(f"{dataset} is absent, and strict=true. {advice}")
            absent[dataset] = advice
    for experiment in plan.manifest.experiments.values():
        for cell in experiment.cells:
            if cell.settings["dataset"] in absent:
                advice = how_to_get(cell.settings["dataset"], portable=True)
                cell.unavailable = cell.unavailable or advice
    return absent


def fetch_weights(needs: Iterable[NeededRun]) -> None:
    """Building a pretrained encoder leaves its weights in the cache that the jobs read."""
    for encoder in sorted({need.run.stream.encoder or "" for need in needs}):
        if encoder.startswith("timm:"):
            Encoder(encoder, None, CPU)


def announce(plan: Plan, jobs: Collection[Job], at_once: int, deadline: float | None) -> None:
    total = sum(job.seconds for job in jobs)
    if not jobs:
        warn("No run to train.")
    elif deadline:
        warn(
            f"Training for {duration(max(deadline - time.time(), 0))}. The runs that add most come "
            "first: a first seed, then three, then the rest."
        )
    else:
        alone = sum(job.seconds for job in jobs if job.is_timed)
        wall = max(alone + (total - alone) / at_once, *(job.seconds for job in jobs))
        unit = "one CPU core" if plan.device == "cpu" else "one job on the GPU"
        together = f"on {at_once}" if plan.device == "cpu" else f"with {at_once} at once"
        warn(
            f"{counted(len(jobs), 'missing run')} to train, cheapest first: about "
            f"{duration(total)} of {unit}, or {duration(wall)} {together}."
        )
        if wall > 8 * 3600:
            warn("`--config hours=8` trains what adds most in a night.")
    if any(job.settings.get("encoder") for job in jobs):
        warn("Encoding the images comes on top of that, unless their features are cached.")
    for note in plan.data_notes():
        warn(note)
