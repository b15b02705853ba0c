"""What was not run, why, and what it would cost."""

from dataclasses import dataclass
from pathlib import Path

from oddl.report.loading import SuiteResults
from oddl.report.runs import Runs, group_by
from oddl.report.table import Entry, Header, Section
from oddl.report.text import corrupt_note, counted, duration, listed
from oddl.results.manifest import SeedFiles

UNTRAINED = "Not trained yet."
OPTIONAL = "Optional: the full suite leaves it out."


@dataclass(frozen=True)
class Coverage:
    planned: int
    stored: int
    total: str  # what `all` has left to do
    sections: list[Section]
    notes: list[str]


def coverage(suite: SuiteResults) -> Coverage:
    cells = [runs for name in suite.manifest.experiments for runs in suite.cells(name)]
    # A run that several experiments share counts once, and is optional only if all say so.
    missing: dict[Path, tuple[Runs, SeedFiles]] = {}
    for runs in sorted(cells, key=lambda runs: runs.cell.optional):
        for slot in runs.missing:
            missing.setdefault(slot.record, (runs, slot))
    planned = len({slot.record for runs in cells for slot in runs.cell.slots})
    corrupt = {name for runs in cells for name in runs.corrupt}
    sections = [_by_reason(list(missing.values())), _by_experiment(suite)]
    return Coverage(
        planned=planned,
        stored=planned - len(missing) - len(corrupt),
        total=_total([slot for runs, slot in missing.values() if not runs.cell.optional]),
        sections=[section for section in sections if section.rows],
        notes=_mishaps(cells),
    )


def _total(slots: list[SeedFiles]) -> str:
    if not slots:
        return ""
    return (
        f"Apart from optional ones, the tables and figures lack {counted(len(slots), 'run')}, "
        f"estimated at {_cost(slots)} one after another."
    )


def _by_reason(missing: list[tuple[Runs, SeedFiles]]) -> Section:
    def key(item: tuple[Runs, SeedFiles]) -> tuple[str, str]:
        cell = item[0].cell
        return cell.benchmark_label, OPTIONAL if cell.optional else cell.unavailable or UNTRAINED

    rows = []
    for (benchmark, reason), group in group_by(missing, key).items():
        methods = listed((r.label if r.cell.optional else r.cell.method_label for r, _ in group))
        cost = _cost([slot for _, slot in group])
        texts = (benchmark, f"{len(group):,}", cost, reason, methods)
        rows.append(list(map(Entry, texts)))
    headers = [
        Header("Benchmark"),
        Header("Runs missing", numeric=True),
        Header("Estimated time", numeric=True),
        Header("Why", width=0.25),
        Header("Methods", width=0.4),
    ]
    return Section("By benchmark", headers, rows)


def _by_experiment(suite: SuiteResults) -> Section:
    rows = []
    for name in suite.manifest.experiments:
        cells = suite.cells(name)
        missing = list({slot.record: slot for runs in cells for slot in runs.missing}.values())
        if missing:
            planned = len({slot.record for runs in cells for slot in runs.cell.slots})
            rows.append(
                [Entry(name), Entry(f"{len(missing):,} of {planned:,}"), Entry(_cost(missing))]
            )
    headers = [
        Header("Experiment"),
        Header("Runs missing", numeric=True),
        Header("Estimated time", numeric=True),
    ]
    return Section("By experiment", headers, rows, "Experiments share runs, so these rows overlap.")


def _cost(slots: list[SeedFiles]) -> str:
    seconds = sum(slot.estimated_seconds for slot in slots)
    return duration(seconds) if seconds else "unknown"


def _mishaps(cells: list[Runs]) -> list[str]:
    def named(runs: Runs, seed: int) -> str:
        return f"{runs.full_label} on {runs.cell.benchmark_label}, seed {seed}"

    diverged = [named(runs, record.seed) for runs in cells for record in runs.diverged]
    unprobed = [
        f"{probe} of {named(runs, slot.seed)}"
        for runs in cells
        for slot in runs.cell.slots
        for probe, path in slot.extras.items()
        if slot.seed in {record.seed for record in runs.finished} and not path.exists()
    ]
    notes = corrupt_note(name for runs in cells for name in (*runs.corrupt, *runs.corrupt_probes))
    if diverged:
        notes.append(f"Diverged, and never averaged as a score: {listed(diverged, '; ')}.")
    if unprobed:
        notes.append(f"Probes not run, though their runs are stored: {listed(unprobed, '; ')}.")
    return notes
