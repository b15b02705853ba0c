"""From samples over seeds to a verdict. One method serves every claim."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum

from oddl.report.runs import Runs
from oddl.report.stats import Interval, Sample, holm, mean_interval, welch_interval
from oddl.report.text import listed, number

METHOD = (
    "Differences carry a 95% Welch interval, in brackets, and need three seeds a side. A part "
    "holds if the whole interval lies where its rule says, does not hold if none of it does, and "
    "is inconclusive otherwise. A claim holds only if every part does, and is incomplete if "
    "those that were run do. It fails if any part does, so a failure must survive Holm's "
    "correction over all of the claim's comparisons. Verdicts are about this implementation at "
    "its stated recipe and budget."
)


class Verdict(StrEnum):
    HOLDS = "holds"
    FAILS = "does not hold"
    INCONCLUSIVE = "inconclusive"
    INCOMPLETE = "incomplete"
    NOT_RUN = "not run"


@dataclass(frozen=True)
class Check:
    """An estimate held against the range that a claim puts it in."""

    verdict: Verdict
    estimate: float | None = None
    interval: Interval | None = None
    p_value: float = 1  # of an estimate this far outside the range, if the claim is true

    def text(self, digits: int = 2, signed: bool = True, remark: bool = True) -> str:
        if self.estimate is None:
            return "no result"
        centre = number(self.estimate, digits, signed)
        if self.interval is None:
            return f"{centre} (too few seeds)" if remark else centre
        low, high = (number(end, digits, signed) for end in (self.interval.low, self.interval.high))
        return f"{centre} [{low}, {high}]"


@dataclass(frozen=True)
class Part:
    scope: str
    verdict: Verdict
    evidence: str = ""
    sources: list[Runs] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)


def mean_within(sample: Sample, low: float = -math.inf, high: float = math.inf) -> Check:
    """Is the mean in the closed range from `low` to `high`?"""
    if not sample.n:
        return Check(Verdict.NOT_RUN)
    return _check(sample.mean, mean_interval(sample), low, high)


def as_share(check: Check, lowest: float = 0) -> Check:
    """Its interval cut to what a share, or a difference of two, can be."""
    ends = check.interval and Interval(max(check.interval.low, lowest), min(check.interval.high, 1))
    return replace(check, interval=ends)


def difference_within(
    first: Sample, second: Sample, low: float = -math.inf, high: float = math.inf
) -> Check:
    if not (first.n and second.n):
        return Check(Verdict.NOT_RUN)
    return _check(first.mean - second.mean, welch_interval(first, second), low, high)


def exceeds(first: Sample, second: Sample, by: float = 0) -> Check:
    """Strictly: a tie is no lead."""
    return difference_within(first, second, low=math.nextafter(by, math.inf))


def all_of(verdicts: Iterable[Verdict]) -> Verdict:
    found = set(verdicts)
    if Verdict.FAILS in found:
        return Verdict.FAILS
    if found <= {Verdict.NOT_RUN}:
        return Verdict.NOT_RUN
    if Verdict.INCONCLUSIVE in found:
        return Verdict.INCONCLUSIVE
    return Verdict.HOLDS if found == {Verdict.HOLDS} else Verdict.INCOMPLETE


def with_holms_correction(parts: list[Part]) -> list[Part]:
    """Among many comparisons, one would fail by chance alone too often."""
    # A comparison that two parts make, as under a protocol that both rows share, counts once.
    tested = list(dict.fromkeys(check for part in parts for check in part.checks if check.interval))
    rejected = set(itertools.compress(tested, holm([check.p_value for check in tested])))
    remark = f"That does not survive Holm's correction for the claim's {len(tested)} comparisons."
    return [
        replace(part, verdict=Verdict.INCONCLUSIVE, evidence=f"{part.evidence}\n{remark}")
        if part.verdict is Verdict.FAILS and rejected.isdisjoint(part.checks)
        else part
        for part in parts
    ]


def part(scope: str, checks: Iterable[Check], evidence: str, sources: Iterable[Runs]) -> Part:
    """Seeds that diverged are told of, and keep a part from holding on its survivors alone."""
    sources, checks = list(sources), list(checks)
    verdict = all_of(check.verdict for check in checks)
    if verdict is Verdict.NOT_RUN:
        evidence = ""
    diverged = [f"{len(runs.diverged)} of {runs.full_label}" for runs in sources if runs.diverged]
    if diverged:
        evidence = f"{evidence}\nDiverged seeds: {listed(diverged, '; ')}.".strip()
        verdict = verdict if verdict is Verdict.FAILS else Verdict.INCONCLUSIVE
    return Part(scope, verdict, evidence, sources, checks)


def tally(parts: list[Part]) -> str:
    counts = Counter(part.verdict for part in parts)
    words = {
        Verdict.HOLDS: ("holds", "hold"),
        Verdict.FAILS: ("does not hold", "do not hold"),
        Verdict.INCONCLUSIVE: ("inconclusive",) * 2,
        Verdict.INCOMPLETE: ("incomplete",) * 2,
        Verdict.NOT_RUN: ("not run",) * 2,
    }
    return ", ".join(f"{counts[v]} {words[v][counts[v] > 1]}" for v in Verdict if counts[v])


def _check(estimate: float, interval: Interval | None, low: float, high: float) -> Check:
    verdict = _judge(interval, low, high)
    outside = max(low - estimate, estimate - high, 0)
    return Check(verdict, estimate, interval, interval.p_value(outside) if interval else 1)


def _judge(interval: Interval | None, low: float, high: float) -> Verdict:
    if interval is None:
        return Verdict.INCONCLUSIVE
    if low <= interval.low and interval.high <= high:
        return Verdict.HOLDS
    return Verdict.FAILS if interval.high < low or interval.low > high else Verdict.INCONCLUSIVE
