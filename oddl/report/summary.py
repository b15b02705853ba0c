"""The answer in a few sentences, each worked out from the records."""

from oddl.report.claims.catalogue import judge_claims
from oddl.report.claims.verdicts import Verdict
from oddl.report.loading import SuiteResults
from oddl.report.runs import Runs
from oddl.report.stats import MIN_SEEDS, Sample
from oddl.report.tables.cells import Comparison, accuracy_comparisons
from oddl.report.tables.routers import router_sample
from oddl.report.text import counted, number

PIXEL_ROUTERS = ("default", "script-vae", "best-linear", "paper-vae", "convolutional-vae")
EXPANSION_MATTERS = 1  # point


def summary(suite: SuiteResults) -> list[str]:
    found = accuracy_comparisons(suite)
    if suite.manifest.scale_note:
        return [_measured(found), "At this scale no result is held against the paper's."]
    sentences = [_reproduced(found), *finding(suite), *_claims(suite), _measured(found)]
    return list(filter(None, sentences))


def finding(suite: SuiteResults) -> list[str]:
    """Where ODDL-S meets the paper and where not, why, and what repairs it."""
    own = [c for c in accuracy_comparisons(suite) if c.value.method == "oddl-s" and c.measured.n]
    misses = [c for c in own if c.measured.mean < c.value.mean - c.value.tolerance]
    met = [c for c in own if c.verdict in ("reproduced", "higher")]
    clauses = [f"reaches its published accuracy on {_and([_name(c) for c in met])}"] if met else []
    gaps = [f"{_name(c)} ({_score(c.measured)} against {number(c.value.mean, 1)})" for c in misses]
    clauses += [f"falls short on {_and(gaps)}"] if misses else []
    sentences = [f"ODDL-S, the paper's method, {', and '.join(clauses)}."] if clauses else []
    if misses:
        sentences += [_cause(suite, misses[0]), _repair(suite, misses)]
    return list(filter(None, sentences))


def _cause(suite: SuiteResults, miss: Comparison) -> str:
    told = miss.runs.sample(lambda record: record.routed_accuracy.get("task"))
    if not told.n or told.mean < miss.value.mean - miss.value.tolerance:
        return ""
    sentence = (
        f"The cause is routing, the choice of a component for each image: on {_name(miss)} the "
        f"same models score {_score(told)} when that choice is made once for each task, as in "
        "the authors' CIFAR scripts"
    )
    probed = suite.find("routers", "oddl", miss.value.benchmark)
    shares = [s for router in PIXEL_ROUTERS if (s := router_sample(probed, router, "routed")).n]
    if shares:
        sentence += (
            f", and the best of {len(shares)} routers on pixels, at budgets far below the "
            f"authors', sends {number(max(s.mean for s in shares), 0)}% of the images to "
            f"a component that knows their class ({counted(shares[0].n, 'seed')})"
        )
    return f"{sentence}."


def _repair(suite: SuiteResults, misses: list[Comparison]) -> str:
    def plus(miss: Comparison, variant: str = "") -> Runs:
        return suite.find("plus", "oddl-plus", miss.value.benchmark, miss.value.protocol, variant)

    run = [miss for miss in misses if plus(miss).finished]
    if not run:
        return ""
    scores = _and([f"{_score(plus(miss).accuracy)} on {_name(miss)}" for miss in run])
    sentence = f"oddl-plus, this project's own method on fixed patch features, scores {scores}"
    pairs = [(plus(miss).accuracy, plus(miss, "no expansion").accuracy) for miss in run]
    gains = [own.mean - control.mean for own, control in pairs if control.n]
    if gains and max(gains) < EXPANSION_MATTERS:
        sentence += "; it does about as well there without expanding, so expansion is not the cure"
    return f"{sentence}."


def _reproduced(found: list[Comparison]) -> str:
    judged = [c for c in found if c.measured.n >= MIN_SEEDS]
    if not judged:
        return ""
    same, higher, lower = (
        [c for c in judged if c.verdict == verdict] for verdict in ("reproduced", "higher", "lower")
    )
    return (
        f"Of the {len(judged)} published accuracies that have {MIN_SEEDS} seeds or more here, "
        f"{len(same)} reproduce, {len(higher)} come out higher and {len(lower)} lower; for "
        f"{sum(c.is_unsure for c in judged)} of them our interval is too wide to be sure."
    )


def _claims(suite: SuiteResults) -> list[str]:
    claims = judge_claims(suite)

    def named(*verdicts: Verdict) -> list[str]:
        return [f"{claim.brief} ({claim.number})" for claim in claims if claim.verdict in verdicts]

    groups = {
        "hold": named(Verdict.HOLDS),
        "hold as far as they were run": named(Verdict.INCOMPLETE),
    }
    standing = [f"these {verb}: {', '.join(names)}" for verb, names in groups.items() if names]
    sentences = [f"Of the paper's {len(claims)} claims, {'; '.join(standing) or 'none holds yet'}."]
    undecided = len(named(Verdict.INCONCLUSIVE, Verdict.NOT_RUN))
    if failing := named(Verdict.FAILS):
        rest = f"; {undecided} more cannot be decided yet" if undecided else ""
        sentences.append(f"These do not hold: {', '.join(failing)}{rest}.")
    return sentences


def _measured(found: list[Comparison]) -> str:
    count = sum(comparison.measured.n > 0 for comparison in found)
    return (
        f"So far {count} of the paper's {len(found)} accuracies are measured with one seed or more."
    )


def _score(sample: Sample) -> str:
    few = f" from {counted(sample.n, 'seed')}" if sample.n < MIN_SEEDS else ""
    return f"{number(sample.mean, 1)}{few}"


def _name(comparison: Comparison) -> str:
    return comparison.runs.cell.benchmark_label


def _and(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
