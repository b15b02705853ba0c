"""The answer in a few sentences, each worked out from the records."""

from collections import Counter

from oddl.report.claims.catalogue import judge_claims
from oddl.report.claims.verdicts import Verdict
from oddl.report.gap import accounts, last_rise
from oddl.report.loading import SuiteResults
from oddl.report.misses import score_text
from oddl.report.runs import Runs, group_by
from oddl.report.stats import MIN_SEEDS
from oddl.report.tables.cells import Comparison, accuracy_comparisons
from oddl.report.text import counted, number

EXPANSION_MATTERS = 1  # point
SMALL_BUDGET = "We train it far less than the paper describes"


def finding(suite: SuiteResults) -> list[str]:
    """For a reader outside the field."""
    if suite.manifest.scale_note:
        return ["At this scale no result is held against the paper's."]
    own = _measured_of("oddl-s", suite)
    if not own:
        return ["The paper's method has no stored run yet."]
    by_kind = group_by(own, lambda found: found.value.benchmark.endswith("-mnist"))
    kinds = {is_digits: _firmest(group) for is_digits, group in by_kind.items()}
    sentences = [
        _standing("handwritten digits" if is_digits else "colour photographs", group)
        for is_digits, group in kinds.items()
    ]
    if misses := [found for group in kinds.values() for found in group if _falls_short(found)]:
        sentences.append(_when_told_the_task(misses))
    sentences.append(_wider_miss(own, misses))
    return [*filter(None, sentences), _budget(suite)]


def summary(suite: SuiteResults) -> list[str]:
    """What the finding leaves out."""
    found = accuracy_comparisons(suite)
    count = sum(comparison.measured.n > 0 for comparison in found)
    measured = f"So far {count} of the paper's {len(found)} accuracies have one seed or more."
    if suite.manifest.scale_note:
        return [measured]
    return list(filter(None, [measured, _reproduced(found), _causes(suite), _repair(suite)]))


def claims_sentence(suite: SuiteResults) -> str:
    counts = Counter(claim.verdict for claim in judge_claims(suite))
    hold, fail = counts[Verdict.HOLDS], counts[Verdict.FAILS]
    return (
        f"Of the paper's {counts.total()} claims, {hold} {'holds' if hold == 1 else 'hold'}, "
        f"{fail} {'does' if fail == 1 else 'do'} not, and {counts.total() - hold - fail} cannot be "
        "decided yet."
    )


def _measured_of(method: str, suite: SuiteResults) -> list[Comparison]:
    return [c for c in accuracy_comparisons(suite) if c.value.method == method and c.measured.n]


def _firmest(group: list[Comparison]) -> list[Comparison]:
    """A cell with few seeds is a hint, and counts only where no other has enough."""
    return [found for found in group if found.measured.n >= MIN_SEEDS] or group


def _falls_short(found: Comparison) -> bool:
    return found.measured.mean < found.value.mean - found.value.tolerance


def _gap(found: Comparison) -> int:
    return round(found.value.mean - found.measured.mean)


def _wider_miss(own: list[Comparison], stated: list[Comparison]) -> str:
    """Left unsaid, a hint beyond the stated gaps would make the method look better than it is."""
    widest = max(filter(_falls_short, own), key=_gap, default=None)
    if widest is None or any(_gap(found) == _gap(widest) for found in stated):
        return ""
    return (
        f"On {widest.runs.cell.benchmark_label} it falls {_gap(widest)} points short, on too few "
        "runs to be sure."
    )


def _standing(images: str, group: list[Comparison]) -> str:
    gaps = sorted(map(_gap, filter(_falls_short, group)))
    outcome = "reaches its published accuracy"
    if gaps:
        points = " to ".join(map(str, sorted({gaps[0], gaps[-1]})))
        outcome = f"falls {points} percentage points short of its published accuracy"
    if 0 < len(gaps) < len(group):
        outcome += f" in {len(gaps)} of {counted(len(group), 'benchmark')}"
    if any(found.measured.n < MIN_SEEDS for found in group):
        outcome += ", on too few runs to be sure"
    return f"On {images}, the paper's method {outcome}."


def _when_told_the_task(misses: list[Comparison]) -> str:
    told = [(c, c.runs.sample(lambda record: record.routed_accuracy.get("task"))) for c in misses]
    closed = sum(s.mean >= c.value.mean - c.value.tolerance for c, s in told if s.n)
    if not closed:
        return ""
    subject = "That gap closes" if closed == len(misses) else f"In {closed} of those the gap closes"
    return (
        f"{subject} if the model is told which test images belong together, as it is in the "
        "authors' CIFAR scripts."
    )


def _budget(suite: SuiteResults) -> str:
    benchmarks = dict.fromkeys(runs.cell.benchmark for runs in suite.cells("training-budget"))
    changes = [
        f"{number(rise, 1, signed=True)} points on {suite.label(benchmark)}"
        for benchmark in benchmarks
        if (rise := last_rise(suite, benchmark)) is not None
    ]
    if not changes:
        return f"{SMALL_BUDGET}, and have not yet measured what more training would add."
    return (
        f"{SMALL_BUDGET}; our longest training changed its accuracy by {' and '.join(changes)}, "
        "in one run each."
    )


def _causes(suite: SuiteResults) -> str:
    largest = [
        f"in {max(shares, key=shares.__getitem__)} on {account.label}"
        for account in accounts(suite)
        if "routing" in (shares := account.shares())
    ]
    if not largest:
        return ""
    return f"We infer that the largest share of ODDL's miss lies {', and '.join(largest)}."


def _repair(suite: SuiteResults) -> str:
    def plus(miss: Comparison, variant: str = "") -> Runs:
        return suite.find("plus", "oddl-plus", miss.value.benchmark, miss.value.protocol, variant)

    misses = [c for c in _measured_of("oddl-s", suite) if _falls_short(c) and plus(c).finished]
    if not misses:
        return ""
    *others, last = (
        f"{score_text(plus(miss).accuracy)} on {miss.runs.cell.benchmark_label}" for miss in misses
    )
    scores = f"{', '.join(others)} and {last}" if others else last
    sentence = f"oddl-plus, this project's own method on fixed patch features, scores {scores}."
    pairs = [(plus(miss).accuracy, plus(miss, "no expansion").accuracy) for miss in misses]
    gains = [own.mean - control.mean for own, control in pairs if control.n]
    if gains and max(gains) < EXPANSION_MATTERS:
        sentence += " It does about as well there without expanding."
    return sentence


def _reproduced(found: list[Comparison]) -> str:
    judged = [c for c in found if c.measured.n >= MIN_SEEDS]
    if not judged:
        return ""
    counts = Counter(c.verdict for c in judged)
    return (
        f"Of the {len(judged)} that have {MIN_SEEDS} seeds or more, {counts['reproduced']} "
        f"reproduce, {counts['higher']} come out higher and {counts['lower']} lower. For "
        f"{sum(c.is_unsure for c in judged)} of them our interval is too wide to be sure."
    )
