"""What the stored runs say about a cell that falls far below its published value."""

from oddl.report.loading import SuiteResults
from oddl.report.published import Published
from oddl.report.runs import Runs
from oddl.report.stats import Sample
from oddl.report.text import counted, number

LARGE = 2  # times the tolerance


def large_miss(suite: SuiteResults, runs: Runs, value: Published) -> list[str]:
    """One sentence, or none."""
    shortfall = value.mean - runs.accuracy.mean if runs.finished else 0
    if suite.manifest.scale_note or shortfall <= LARGE * value.tolerance:
        return []
    ours = suite.find("dynamic-ocm", value.method, value.benchmark, variant="our random promotion")
    changes = {
        "With samples promoted at random, which is our change, it scores": ours.accuracy,
        "With one component for each task's test set, which uses the task, it scores": runs.sample(
            lambda record: record.routed_accuracy.get("task")
        ),
    }
    # A change explains a miss if it closes most of it.
    reasons = [
        f"{change} {score_text(sample)}."
        for change, sample in changes.items()
        if sample.n and sample.mean > value.mean - shortfall / 2
    ]
    subject = f"{runs.label} on {runs.cell.benchmark_label}"
    reason = reasons[0] if reasons else "No stored run explains that."
    return [f"{subject} is {number(shortfall, 1)} points short. {reason}"]


def score_text(sample: Sample) -> str:
    return f"{number(sample.mean, 1)} ({counted(sample.n, 'seed')})"
