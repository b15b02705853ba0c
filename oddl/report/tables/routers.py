"""The router suite: the same classifiers behind other routers."""

from typing import Any

from oddl.report.loading import ExperimentResults
from oddl.report.published import published_accuracy
from oddl.report.runs import Runs, legend_of_marks
from oddl.report.stats import Sample
from oddl.report.table import Entry, Header, Section, Table
from oddl.report.tables.layout import SPREAD, with_identities
from oddl.report.text import NOT_RUN, corrupt_note, spread
from oddl.results.extras import Routers

ROUTERS = {
    "default": "the run's own VAE",
    "script-vae": "the scripts' linear VAE",
    "best-linear": "the best linear autoencoder",
    "paper-vae": "the paper's dense VAE",
    "convolutional-vae": "a convolutional VAE",
    "patches": "a density on patch features",
    "oracle": "an oracle",
}
ROUTER_SCORES = {
    "routed": "Routed well (%)",
    "per_image": "Accuracy per image",
    "per_task": "Accuracy per task",
}
BUDGETS = (
    "Each router is fitted on each component's last memory. The scripts' VAE has rank 200 and one "
    "matrix each way, and gets 800 RMSProp updates; the paper's gets 200 Adam updates, and the "
    "convolutional one 400, all at batch 64. The authors train far longer. The best linear "
    "autoencoder is the least error that rank 200 can reach. The density uses the memories' labels."
)


def router_sample(runs: Runs, router: str, score: str) -> Sample:
    found = (data.routers.get(router) for _, data in runs.probed(Routers))
    return Sample(getattr(scores, score) for scores in found if scores)


def routers(experiment: ExperimentResults) -> Table:
    headers = [Header("Router"), *(Header(text, numeric=True) for text in ROUTER_SCORES.values())]
    sections, data = [], []
    for runs in experiment.cells:
        cell, count, rows = runs.cell, len(runs.probed(Routers)), []
        for router, label in ROUTERS.items():
            samples = {score: router_sample(runs, router, score) for score in ROUTER_SCORES}
            row: dict[str, Any] = {"benchmark": cell.benchmark, "pooled": "; ".join(runs.mixtures)}
            row |= {"router": router, "n": count, "status": "measured" if count else NOT_RUN}
            for score, sample in samples.items():
                row |= {
                    f"{score}_mean": sample.mean if sample.n else None,
                    f"{score}_std": sample.std,
                }
            data.append(row)
            if all(sample.n for sample in samples.values()):
                rows.append(
                    [Entry(label), *(Entry(spread(s, 1), "measured") for s in samples.values())]
                )
        seeds = ", ".join([f"n = {count} of {runs.planned}", *runs.mixtures])
        heading = f"{runs.marked_label} on {cell.benchmark_label} ({seeds})"
        value = published_accuracy(cell.method, cell.benchmark)
        quoted = f"Published accuracy: {value.printed}." if value and runs.comparable else ""
        sections.append(
            Section(heading, headers, rows, remark=quoted if rows else f"This was {NOT_RUN}.")
        )
    split = "validation" if any(runs.on_validation for runs in experiment.cells) else "test"
    caption = (
        f"One trained model's classifiers, behind each router, on {split} data. An image is routed "
        "well if its component's memory held its class: at least a tenth as much of it as any "
        "other did. Accuracy per task, and the oracle, use task information."
    )
    corrupt = corrupt_note(
        n for runs in experiment.cells for n in (*runs.corrupt, *runs.corrupt_probes)
    )
    return Table(
        name=experiment.name,
        title=experiment.title,
        caption=caption,
        sections=sections or [Section("", [], [], f"Nothing is declared, so this was {NOT_RUN}.")],
        data=with_identities([runs for runs in experiment.cells for _ in ROUTERS], data)
        or [{"status": NOT_RUN}],
        scale_note=experiment.scale_note,
        legend=[SPREAD, *legend_of_marks(experiment.cells), *corrupt],
        notes=[BUDGETS],
    )
