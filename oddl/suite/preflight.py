"""Before a call trains: leave out the runs that have no data, and say what the rest will cost."""

from collections.abc import Collection

from oddl.base.errors import DataUnavailable, UserError, warn
from oddl.base.state import CPU
from oddl.data import how_to_get, is_present, load_dataset
from oddl.learning.encoders import Encoder, require_extra
from oddl.report.text import duration
from oddl.suite.jobs import Job
from oddl.suite.plan import NeededRun, Plan, why_unavailable


def absent_data(plan: Plan, needs: list[NeededRun], download: bool) -> dict[str, str]:
    """How to get each data set that is absent; the plan's cells are told too.

    Downloads happen here, once, since a cluster's nodes often have no network.
    """
    for encoder in {need.run.stream.encoder for need in needs}:
        require_extra(encoder)
    absent = {}
    for dataset in sorted({need.run.stream.dataset for need in needs}):
        advice = why_unavailable(dataset)
        if download and not (advice or is_present(dataset)):
            try:
                load_dataset(dataset)
            except DataUnavailable as error:
                advice = str(error)
        if advice and plan.config.strict:
            raise UserError(f"{dataset} is absent, and strict=true. {advice}")
        if advice:
            absent[dataset] = advice
    for experiment in plan.manifest.experiments.values():
        for cell in experiment.cells:
            if cell.settings["dataset"] in absent:
                advice = how_to_get(cell.settings["dataset"], portable=True)
                cell.unavailable = cell.unavailable or advice
    return absent


def fetch_weights(needs: list[NeededRun]) -> None:
    """Building a pretrained encoder leaves its weights in the cache that the jobs read."""
    for encoder in sorted({need.run.stream.encoder or "" for need in needs}):
        if encoder.startswith("timm:"):
            Encoder(encoder, None, CPU)


def announce(
    plan: Plan, jobs: Collection[Job], missing: int, at_once: int, seconds_left: float | None
) -> None:
    count, total = sum(len(job.orders) for job in jobs), sum(job.seconds for job in jobs)
    if not jobs:
        warn("No run to train.")
    elif seconds_left is not None:
        warn(
            f"{missing:,} runs are missing. Those that add most come first: a first seed, "
            f"then three, then the rest. Training for {duration(seconds_left)}."
        )
    else:
        alone = sum(job.seconds for job in jobs if job.alone)
        wall = max(alone + (total - alone) / at_once, *(job.seconds for job in jobs))
        unit = "one CPU core" if plan.device == "cpu" else "one job on the GPU"
        together = f"on {at_once}" if plan.device == "cpu" else f"with {at_once} at once"
        warn(
            f"{count:,} missing run{'s' * (count > 1)} to train, cheapest first: about "
            f"{duration(total)} of {unit}, or {duration(wall)} {together}."
            + " `--config hours=8` trains what adds most in a night."
            * (wall > 8 * 3600)
        )
    if any(order.settings.get("encoder") for job in jobs for order in job.orders):
        warn("Encoding the images comes on top of that, unless their features are cached.")
    for note in plan.data_notes():
        warn(note)
