"""Claims about when the mixture grows, how far, and what that does for its risk."""

from collections.abc import Iterator

from oddl.report.claims.ablations import MNIST, component_count
from oddl.report.claims.detection import Detection, detections
from oddl.report.claims.verdicts import Part, as_share, exceeds, mean_within, part
from oddl.report.loading import SuiteResults
from oddl.report.runs import Runs
from oddl.report.stats import Sample
from oddl.report.text import number
from oddl.results.extras import Risk
from oddl.results.records import Record

MOST = 0.5
FLAT = 10  # points of error
# What the claim itself asserts: (table that holds the runs, benchmark, protocol, components).
FINAL_COMPONENTS = (
    ("paper-threshold", "split-mnist", "cope", 7),
    ("paper-threshold", "split-cifar10", "cope", 9),
    ("paper-threshold", "split-cifar100", "cope", 7),
    ("paper-threshold", "split-miniimagenet", "gmed", 6),
)
PAPER_THRESHOLDS = {
    "split-mnist": 0.2,
    "split-cifar10": 0.45,
    "split-cifar100": 3.0,
    "split-miniimagenet": 1.2,
}


def expansions_mark_shifts(suite: SuiteResults) -> Iterator[Part]:
    for benchmark in (MNIST, "split-cifar10"):
        runs = suite.find("shift", "oddl-s", benchmark)
        found, clock = detections(runs)
        for score in ("recall", "precision"):
            own, chance = (Sample(getattr(d, score) for d in side) for side in (found, clock))
            level, lead = as_share(mean_within(own, low=MOST)), as_share(exceeds(own, chance), -1)
            evidence = (
                f"{score.capitalize()} {level.text(signed=False)}; evenly spaced "
                f"{as_share(mean_within(chance)).text(signed=False)}; difference {lead.text()}."
            )
            if score == "recall":
                evidence += f"\nMean delay {_delay(found)}; evenly spaced {_delay(clock)}."
            yield part(f"{suite.label(benchmark)}: {score}", [level, lead], evidence, [runs])


def final_components(suite: SuiteResults) -> Iterator[Part]:
    for table, benchmark, protocol, claimed in FINAL_COMPONENTS:
        runs = suite.find(
            table, "oddl-s", benchmark, protocol, threshold=PAPER_THRESHOLDS[benchmark]
        )
        scope = f"{suite.label(benchmark)} at λ {PAPER_THRESHOLDS[benchmark]:g}"
        yield component_count(scope, runs, claimed)


def risk_stays_flat(suite: SuiteResults) -> Iterator[Part]:
    mixture = suite.find("risk", "oddl", MNIST)
    single = suite.find("risk", "oddl-random", MNIST, variant="single model")
    flat = mean_within(_rises(mixture), high=FLAT)
    yield part("ODDL's stays flat", [flat], f"It changes by {flat.text()}.", [mixture])
    grows, faster = mean_within(_rises(single), low=FLAT), exceeds(_rises(single), _rises(mixture))
    evidence = f"It changes by {grows.text()}; minus ODDL's change: {faster.text()}."
    yield part("A single model's grows", [grows, faster], evidence, [single, mixture])


def _delay(detections: list[Detection]) -> str:
    delays = Sample(detection.delay for detection in detections)
    return f"{number(delays.mean, 0)} samples" if delays.n else "undefined"


def _rises(runs: Runs) -> Sample:
    return Sample(_rise(record, risk) for record, risk in runs.probed(Risk))


def _rise(record: Record, risk: Risk) -> float | None:
    """Points of error on all data seen, from the end of the first task to the end of the stream."""
    points = [(x, y) for x, y in zip(risk.samples, risk.seen, strict=True) if y is not None]
    early = [y for x, y in points if x <= record.task_ends[0]]
    return 100 * (points[-1][1] - early[-1]) if 0 < len(early) < len(points) else None
