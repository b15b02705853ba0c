"""The paper's tables and figures in its own order, and how far each is measured."""

from collections import Counter
from dataclasses import dataclass

from oddl.report.loading import SuiteResults
from oddl.report.published import published_in
from oddl.report.tables.cells import compare
from oddl.report.text import NOT_RUN

ITEMS = {
    "Table 1": "accuracy",
    "Table 2": "large-scale",
    "Figure 2a, 2b": "risk",
    "Figure 2c": "shift",
    "Appendix Table 1": "accuracy",
    "Appendix Table 2": "selection",
    "Appendix Table 3": "fuzzy",
    "Appendix Table 4": "time",
    "Appendix Table 5": "parameters",
    "Appendix Figure 2": "threshold",
    "Appendix Figure 3": "memory",
    "Appendix Figure 4": "batch-size",
    "Appendix Figure 5": "shift",
    "Appendix Figure 6": "shift-threshold",
    "Appendix Figure 7": "reconstructions",
    "Appendix Figure 8": "samples",
    "Appendix Figure 9": "discrepancy",
}


@dataclass(frozen=True)
class Item:
    place: str  # in the paper
    experiment: str
    title: str
    state: str


def paper_index(suite: SuiteResults) -> list[Item]:
    experiments = suite.manifest.experiments
    return [
        Item(place, name, experiments[name].title, _state(suite, name))
        for place, name in ITEMS.items()
        if name in experiments
    ]


def places_of(experiment: str) -> str:
    return " and ".join(place for place, name in ITEMS.items() if name == experiment)


def _state(suite: SuiteResults, name: str) -> str:
    cells = [runs for runs in suite.cells(name) if not runs.cell.optional]
    planned = sum(runs.planned for runs in cells)
    stored = sum(len(runs.finished) + len(runs.diverged) for runs in cells)
    if not stored:
        return NOT_RUN
    state = "all runs stored" if stored == planned else f"{stored} of {planned} runs stored"
    accuracies = (value for value in published_in(name) if value.unit == "percent")
    verdicts = Counter(compare(suite, value).verdict for value in accuracies)
    tally = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    return f"{state}. Cells: {tally}" if tally else state
