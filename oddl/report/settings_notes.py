"""The settings that an experiment fixes or tunes, which a benchmark's name would otherwise hide."""

from collections import defaultdict
from collections.abc import Iterable

from oddl.report.loading import ExperimentResults
from oddl.report.runs import Runs, group_by
from oddl.report.text import listed, setting_name, setting_text

SHOWN_ELSEWHERE_OR_HARMLESS = ("protocol", "score_on", "evaluate", "checkpoint_seconds")


def fixed_note(experiment: ExperimentResults) -> list[str]:
    """One sentence, or none. A built-in experiment says this in its caption."""
    if not experiment.declared.is_own:
        return []
    having: dict[str, list[Runs]] = defaultdict(list)
    for runs in experiment.cells:
        for key, value in runs.cell.fixed.items():
            if key not in (*SHOWN_ELSEWHERE_OR_HARMLESS, *runs.cell.swept):
                having[setting_text(key, value)].append(runs)
    by_scope: dict[str, list[str]] = defaultdict(list)
    for setting, cells in having.items():
        by_scope[_scope(cells, experiment.cells)].append(setting)
    parts = [listed(by_scope[scope]) + scope for scope in sorted(by_scope, key=bool)]
    note = f"In place of the protocol's and methods' settings: {'; '.join(parts)}."
    return [note] if parts else []


def tuning_note(cells: list[Runs]) -> list[str]:
    tuned = group_by((runs for runs in cells if runs.cell.tuned), tuned_text)
    chosen = [tuned_text(group[0], f" for {_named(group, cells)}") for group in tuned.values()]
    return [f"Chosen on validation data: {'; '.join(chosen)}."] if chosen else []


def tuned_text(runs: Runs, scope: str = "") -> str:
    values = listed(setting_text(*item) for item in runs.cell.tuned.items())
    edges = runs.cell.tuned_at_the_edge
    return values + scope + (f" ({edge_text(edges)})" if edges else "")


def edge_text(keys: Iterable[str]) -> str:
    return f"{listed(map(setting_name, keys), ' and ')} at the edge of its grid"


def _scope(cells: list[Runs], everything: list[Runs]) -> str:
    return "" if len(cells) == len(everything) else f" for {_named(cells, everything)}"


def _named(cells: list[Runs], everything: list[Runs]) -> str:
    """Each by as little as tells it from the rest."""
    others = [runs for runs in everything if runs not in cells]

    def name(runs: Runs) -> str:
        alike = [other for other in others if other.label == runs.label]
        text = runs.label
        if any(other.cell.benchmark == runs.cell.benchmark for other in alike):
            swept = listed(setting_text(*item) for item in runs.cell.swept.items())
            text += f" at {swept}" if swept else ""
        elsewhere = any(other.cell.benchmark != runs.cell.benchmark for other in alike)
        return f"{text} on {runs.cell.benchmark_label}" if elsewhere else text

    return listed(map(name, cells))
