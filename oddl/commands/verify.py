"""`oddl verify`: train a stored run again, and compare."""

import sys
from pathlib import Path

from oddl.base.errors import UserError
from oddl.commands.terminal import train_with_progress_bar
from oddl.results.agreement import accuracies_beside, compare
from oddl.results.records import read_record
from oddl.training.environment import prepare_process
from oddl.training.runs import run_behind


def main(record: Path, device: str) -> None:
    prepare_process()
    stored = read_record(record)
    run = run_behind(stored)
    if run.data.fingerprint != stored.data.fingerprint:
        raise UserError(f"{run.stream.dataset} is not the data that {record} was trained on.")
    if run.name != stored.name:
        raise UserError(
            f"{record} is stale or was edited: its settings and today's {run.method.label} "
            f"(revision {run.method.revision}) make the run {run.name}, not {stored.name}."
        )
    fresh = train_with_progress_bar(run, device)
    agrees, verdict = compare(stored, fresh, accuracies_beside(record, stored))
    print(f"{run}: {verdict}")
    sys.exit(0 if agrees else 1)
