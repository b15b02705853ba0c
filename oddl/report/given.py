"""The settings that a user's experiment fixes, which a benchmark's name would otherwise hide."""

from collections import defaultdict

from oddl.report.loading import ExperimentResults
from oddl.report.runs import Runs
from oddl.report.wording import listed, setting_text

SHOWN_ELSEWHERE_OR_HARMLESS = ("protocol", "score_on", "evaluate", "checkpoint_seconds")


def given_note(topic: ExperimentResults) -> list[str]:
    """One sentence, or none. A built-in experiment says this in its caption."""
    if not topic.declared.is_own:
        return []
    having: dict[str, list[Runs]] = defaultdict(list)
    for runs in topic.cells:
        for key, value in runs.cell.given.items():
            if key not in (*SHOWN_ELSEWHERE_OR_HARMLESS, *runs.cell.swept):
                having[setting_text(key, value)].append(runs)
    by_scope: dict[str, list[str]] = defaultdict(list)
    for setting, cells in having.items():
        by_scope[_scope(cells, topic.cells)].append(setting)
    parts = [listed(by_scope[scope]) + scope for scope in sorted(by_scope, key=bool)]
    return [f"In place of the protocol's and methods' settings: {'; '.join(parts)}."] * bool(parts)


def _scope(cells: list[Runs], everything: list[Runs]) -> str:
    if len(cells) == len(everything):
        return ""
    others = {runs.label for runs in everything if runs not in cells}
    return " for " + listed(
        runs.label + f" on {runs.cell.benchmark_label}" * (runs.label in others) for runs in cells
    )
