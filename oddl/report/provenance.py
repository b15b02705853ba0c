"""What stands behind a number: each seed's value, the settings, and how to train it again."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oddl.base.code import is_own
from oddl.report.loading import SuiteResults
from oddl.report.runs import Runs
from oddl.results.records import Record


@dataclass(frozen=True)
class Seed:
    record: Record
    command: str


@dataclass(frozen=True)
class Provenance:
    label: str
    settings: str
    seeds: list[Seed]


def provenance(suite: SuiteResults, name: str) -> list[Provenance]:
    return [_of_cell(suite, runs) for runs in suite.cells(name) if runs.finished or runs.diverged]


def seed_rows(found: list[Provenance]) -> list[dict[str, Any]]:
    """For a CSV."""
    fields = {"seed", "status", "accuracy", "components", "train_seconds"}
    return [
        {"runs": cell.label} | seed.record.model_dump(include=fields) | {"command": seed.command}
        for cell in found
        for seed in cell.seeds
    ]


def _of_cell(suite: SuiteResults, runs: Runs) -> Provenance:
    paths = {slot.seed: slot.record for slot in runs.cell.slots}
    records = sorted([*runs.finished, *runs.diverged], key=lambda record: record.seed)
    return Provenance(
        label=f"{runs.marked_label} on {runs.cell.benchmark_label}, {runs.cell.protocol}",
        settings=", ".join(f"{key}={value}" for key, value in records[0].settings.items()),
        seeds=[Seed(record, _command(suite, record, paths[record.seed])) for record in records],
    )


def _command(suite: SuiteResults, record: Record, path: Path) -> str:
    results = suite.manifest.results
    folder = Path(results.name) if results.is_absolute() else results  # the same in every clone
    words = ["oddl", "verify", (folder / suite.file_name(path)).as_posix()]
    named = {"method": record.method} | record.settings
    for kind in ("method", "network", "encoder", "dataset"):
        if is_own(str(named.get(kind))):
            words += [f"--{kind}", named[kind]]
    return shlex.join(words)
