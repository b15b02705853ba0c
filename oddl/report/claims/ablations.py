"""Claims about what happens as one setting varies."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from oddl.report.claims.rankings import contest
from oddl.report.claims.verdicts import Part, Verdict, difference_within, exceeds, mean_within, part
from oddl.report.gap import last_rise
from oddl.report.loading import SuiteResults
from oddl.report.runs import Runs
from oddl.report.text import spread, value_text

MNIST = "split-mnist"
LITTLE, BADLY = 2, 5  # points of accuracy
COMPONENT_SLACK = 1
USUAL_THRESHOLD, LARGE_THRESHOLD, COMPONENTS_AT_LARGE = 0.2, 0.8, 3
USUAL_BATCH = 10
MEMORY_RIVALS = ("reservoir", "mir", "cope")
MEMORY_PROTOCOLS = {
    "split-mnist": "cope",
    "split-cifar10": "cope",
    "split-cifar100": "cope",
    "split-miniimagenet": "gmed",
}


def threshold_effects(suite: SuiteResults) -> Iterator[Part]:
    def at(method: str, threshold: float) -> Runs:
        return suite.find("threshold", method, MNIST, threshold=threshold)

    thresholds = _declared(suite, "threshold", "threshold", MNIST)
    for method in ("oddl", "oddl-s"):
        scope = f"{suite.label(method)}: a smaller λ gives more components"
        yield _components_fall(scope, [at(method, threshold) for threshold in thresholds])
    large = at("oddl", LARGE_THRESHOLD)
    yield component_count(f"{large.label} at λ 0.8 has three", large, COMPONENTS_AT_LARGE)
    for method, outcome in (("oddl", "degrades badly"), ("oddl-s", "loses little")):
        usual, large = at(method, USUAL_THRESHOLD), at(method, LARGE_THRESHOLD)
        if method == "oddl":
            loss = exceeds(usual.accuracy, large.accuracy, by=BADLY)
        else:
            loss = difference_within(usual.accuracy, large.accuracy, high=LITTLE)
        evidence = f"Accuracy at λ 0.2 minus that at λ 0.8: {loss.text()}."
        yield part(f"{large.label} at λ 0.8 {outcome}", [loss], evidence, [usual, large])


def memory_effects(suite: SuiteResults) -> Iterator[Part]:
    for benchmark, protocol in MEMORY_PROTOCOLS.items():
        sizes = _declared(suite, "memory", "memory", benchmark)
        own, *rivals = (
            [suite.find("memory", method, benchmark, protocol, memory=size) for size in sizes]
            for method in ("oddl", *MEMORY_RIVALS)
        )
        pairs = [
            (f"{runs.label} at {value_text(size)}", leader, runs)
            for rival in rivals
            for size, leader, runs in zip(sizes, own, rival, strict=True)
        ]
        yield contest(f"Leads on {suite.label(benchmark)}", pairs, last_rise(suite, benchmark))
        scope = f"Gains on {suite.label(benchmark)}"
        if len(sizes) < 2:
            yield Part(scope, Verdict.NOT_RUN)
            continue
        gain = exceeds(own[-1].accuracy, own[0].accuracy)
        evidence = f"From {value_text(sizes[0])} to {value_text(sizes[-1])} samples: {gain.text()}."
        yield part(scope, [gain], evidence, [own[0], own[-1]])


def batch_size_matters_little(suite: SuiteResults) -> Iterator[Part]:
    usual = suite.find("batch-size", "oddl-s", MNIST, batch_size=USUAL_BATCH)
    sizes = [
        size for size in _declared(suite, "batch-size", "batch_size", MNIST) if size != USUAL_BATCH
    ]
    if not sizes:
        yield Part("Other batch sizes", Verdict.NOT_RUN)
    for size in sizes:
        runs = suite.find("batch-size", "oddl-s", MNIST, batch_size=size)
        change = difference_within(runs.accuracy, usual.accuracy, -LITTLE, LITTLE)
        evidence = f"Accuracy minus that at batch {USUAL_BATCH}: {change.text()}."
        yield part(f"Batch {size}", [change], evidence, [runs, usual])


def component_count(scope: str, runs: Runs, claimed: int) -> Part:
    count = mean_within(runs.components, claimed - COMPONENT_SLACK, claimed + COMPONENT_SLACK)
    evidence = f"Mean {count.text(1, signed=False)}, against {claimed} in the paper."
    return part(scope, [count], evidence, [runs])


def _components_fall(scope: str, cells: list[Runs]) -> Part:
    if len(cells) < 2:
        return Part(scope, Verdict.NOT_RUN)
    overall = exceeds(cells[0].components, cells[-1].components)
    checks = [overall]
    for smaller, larger in itertools.pairwise(cells):
        step = difference_within(smaller.components, larger.components, low=0)
        # Neighbours may tie. They count against the claim by a clear rise, or by lacking seeds.
        counts_against = step.verdict is Verdict.FAILS or step.interval is None
        checks.append(step if counts_against else replace(step, verdict=Verdict.HOLDS))
    counts = "; ".join(
        f"{spread(runs.components, 1)} at {value_text(runs.cell.swept['threshold'])}"
        for runs in cells
        if runs.components.n
    )
    evidence = f"Smallest λ minus largest: {overall.text(1)}.\nComponents by λ: {counts}."
    return part(scope, checks, evidence, cells)


def _declared(suite: SuiteResults, experiment: str, key: str, benchmark: str) -> list[Any]:
    """The values that the experiment sweeps for ODDL or ODDL-S, stored or not."""
    cells = (runs.cell for runs in suite.cells(experiment))
    return sorted(
        {
            cell.swept[key]
            for cell in cells
            if cell.method in ("oddl", "oddl-s")
            and cell.benchmark == benchmark
            and not cell.variant
            and key in cell.swept
        }
    )
