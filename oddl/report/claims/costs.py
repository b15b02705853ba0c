"""Claims about ODDL-S's time and size beside CN-DPM's."""

import math
from collections.abc import Iterator

from oddl.report.architecture import with_the_papers_vaes
from oddl.report.claims.verdicts import Check, Part, Verdict, difference_within, exceeds, part
from oddl.report.loading import SuiteResults
from oddl.report.published import Published, published_in
from oddl.report.runs import Runs, group_by
from oddl.report.stats import Interval, Sample
from oddl.report.tables.paper import total_parameters
from oddl.report.text import magnitude, number

A_LITTLE_MORE = 1.5


def time_is_close(suite: SuiteResults) -> Iterator[Part]:
    for own_value, rival_value in _pairs("time"):
        own, rival = suite.counterpart(own_value), suite.counterpart(rival_value)
        own_machines, rival_machines = own.by_hardware(), rival.by_hardware()
        ratios = {
            hardware: _time_ratio(runs, rival_machines[hardware])
            for hardware, runs in own_machines.items()
            if hardware in rival_machines
        }
        # A machine with too few seeds adds nothing where another has enough.
        checks = [check for check in ratios.values() if check.interval] or list(ratios.values())
        evidence = ""
        if own.finished and rival.finished:
            checks = checks or [Check(Verdict.INCONCLUSIVE)]
            measured = "; ".join(f"{c.text(signed=False)} on {name}" for name, c in ratios.items())
            updates = (runs.sample(lambda record: record.updates).mean for runs in (own, rival))
            evidence = (
                f"Time ratio {measured or 'unknown, as the two ran on different hardware'}; "
                f"published {own_value.mean / rival_value.mean:.2f}. "
                f"Updates: {' against '.join(number(count, 0) for count in updates)}."
            )
        yield part(own.cell.benchmark_label, checks, evidence, [own, rival])


def fewer_parameters(suite: SuiteResults) -> Iterator[Part]:
    for own_value, rival_value in _pairs("parameters"):
        sides = [suite.counterpart(own_value), suite.counterpart(rival_value)]
        own, rival = (runs.sample(with_the_papers_vaes) for runs in sides)
        saving = exceeds(_millions(rival), _millions(own))
        evidence = ""
        if own.n and rival.n:
            evidence = (
                f"{magnitude(own.mean)} against {magnitude(rival.mean)} (published: "
                f"{magnitude(own_value.mean, 4)} against {magnitude(rival_value.mean, 4)}). "
                f"CN-DPM's minus ODDL-S's, in millions: {saving.text()}. With this suite's "
                f"VAEs, ODDL-S has {magnitude(sides[0].sample(total_parameters).mean)}."
            )
        yield part(sides[0].cell.benchmark_label, [saving], evidence, sides)


def _pairs(table: str) -> Iterator[tuple[Published, Published]]:
    for values in group_by(published_in(table), lambda value: value.benchmark).values():
        by_method = {value.method: value for value in values}
        yield by_method["oddl-s"], by_method["cn-dpm"]


def _millions(counts: Sample) -> Sample:
    return Sample(count / 1e6 for count in counts.values)


def _time_ratio(own: Runs, rival: Runs) -> Check:
    """A Welch interval on log times, which is one on the ratio of their geometric means."""
    first, second = (
        runs.sample(lambda record: math.log(max(record.train_seconds, 1e-9)))
        for runs in (own, rival)
    )
    check = difference_within(first, second, high=math.log(A_LITTLE_MORE))
    ends = check.interval and Interval(math.exp(check.interval.low), math.exp(check.interval.high))
    return Check(check.verdict, math.exp(first.mean - second.mean), ends, check.p_value)
