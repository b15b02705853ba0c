"""Claims that one method's accuracy beats that of others.

The rivals come from the published tables, not from the manifest: a user's method cannot join
them, and leaving a baseline out of the experiments cannot make a claim hold.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from oddl.report.claims.verdicts import Check, Part, Verdict, exceeds, part
from oddl.report.gap import last_rise
from oddl.report.loading import SuiteResults
from oddl.report.published import Published, published_in
from oddl.report.runs import Runs, group_by
from oddl.report.text import number

MOST_LEADS_LISTED = 4
STANDINGS = ("Behind", "Level with", "Too close to call", "Ahead of", "Too few seeds", "Not run")


def beats_baselines(suite: SuiteResults) -> Iterator[Part]:
    for one_protocol in (False, True):
        for method in ("oddl", "oddl-s"):
            yield from _leads(suite, "accuracy", method, _is_baseline, one_protocol)


def selection_helps(suite: SuiteResults) -> Iterator[Part]:
    return _leads(suite, "selection", "oddl-s")


def leads_on_fuzzy(suite: SuiteResults) -> Iterator[Part]:
    for one_protocol in (False, True):
        yield from _leads(suite, "fuzzy", "oddl-s", _is_baseline, one_protocol)


def leads_at_large_scale(suite: SuiteResults) -> Iterator[Part]:
    return _leads(suite, "large-scale", "oddl-s")


def contest(scope: str, pairs: list[tuple[str, Runs, Runs]], rise: float | None = None) -> Part:
    """In every named pair, the first's accuracy must exceed the second's.

    `rise` is what the first gains from the last step of more training.
    """
    checks = {name: exceeds(first.accuracy, second.accuracy) for name, first, second in pairs}
    evidence = _standings(checks)
    for name, check in checks.items():
        if rise and check.verdict is Verdict.FAILS and -(check.estimate or 0) < rise:
            checks[name] = replace(check, verdict=Verdict.INCONCLUSIVE, p_value=1)
            evidence += f"\nMore training adds {number(rise)}, which could pass {name}."
    sources = dict.fromkeys(runs for _, *pair in pairs for runs in pair)
    return part(scope, checks.values(), evidence, sources)


def _is_baseline(value: Published) -> bool:
    return not value.method.startswith("oddl")


def _leads(
    suite: SuiteResults,
    table: str,
    method: str,
    is_rival: Callable[[Published], bool] = lambda value: True,
    one_protocol: bool | None = None,
) -> Iterator[Part]:
    for benchmark, values in group_by(published_in(table), lambda v: v.benchmark).items():
        own = next(value for value in values if value.method == method)
        rivals = [value for value in values if value is not own and is_rival(value)]
        mixed = any(value.protocol != own.protocol for value in rivals)
        if one_protocol and not mixed:
            continue  # the published comparison already is one
        leader, *others = (
            suite.find("same-protocol", value.method, benchmark)
            if one_protocol
            else suite.counterpart(value)
            for value in (own, *rivals)
        )
        scope = f"{suite.label(method)} on {suite.label(benchmark)}"
        if mixed:
            scope += ", one protocol" if one_protocol else ", mixed protocols"
        rise = last_rise(suite, benchmark) if is_rival is _is_baseline else None
        yield contest(scope, [(rival.label, leader, rival) for rival in others], rise)


def _standing(check: Check) -> str:
    if check.verdict is Verdict.NOT_RUN:
        return "Not run"
    if check.verdict is Verdict.INCONCLUSIVE:
        return "Too close to call" if check.interval else "Too few seeds"
    if check.verdict is Verdict.FAILS:
        return "Behind" if check.estimate else "Level with"
    return "Ahead of"


def _standings(checks: dict[str, Check]) -> str:
    """The rivals in groups, the worst news for the claim first."""
    names = sorted(checks, key=lambda name: checks[name].estimate or 0)
    groups = group_by(names, lambda name: _standing(checks[name]))
    sentences = []
    for heading in filter(groups.__contains__, STANDINGS):
        items = [
            name if heading == "Not run" else f"{name} {checks[name].text(remark=False)}"
            for name in groups[heading]
        ]
        if heading == "Ahead of" and len(items) > MOST_LEADS_LISTED:
            sentences.append(f"Ahead of {len(items)} of {len(checks)}; the closest is {items[0]}.")
        else:
            sentences.append(f"{heading}: {'; '.join(items)}.")
    return "\n".join(sentences)
