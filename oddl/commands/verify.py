"""`oddl verify`: train a stored run again, and compare."""

import sys
from pathlib import Path
from typing import Any

from oddl.base.code import is_own
from oddl.base.errors import UserError
from oddl.base.settings import with_known_keys
from oddl.commands.terminal import train_with_progress_bar
from oddl.methods.registry import find_method
from oddl.results.agreement import accuracies_beside, compare
from oddl.results.records import Record, read_record
from oddl.streams.protocols import find_benchmark
from oddl.training.environment import prepare_process
from oddl.training.runs import run_behind, setting_names


def main(record: Path, device: str, **allowed: str | None) -> None:
    prepare_process()
    stored = read_record(record)
    run = run_behind(_with_allowed_code(stored, record, allowed))
    settings = run.stream.model_dump()
    if run.data.version(settings) != stored.data.version(settings):
        raise UserError(f"{run.stream.dataset} is not the data that {record} was trained on.")
    if run.name != stored.name:
        raise UserError(
            f"{record} is stale or was edited: its settings and today's {run.method.label} "
            f"(revision {run.method.revision}) make the run {run.name}, not {stored.name}."
        )
    fresh = train_with_progress_bar(run, device)
    agrees, verdict = compare(
        stored,
        fresh.model_copy(update={"method": stored.method}),
        accuracies_beside(record, stored),
    )
    print(f"{run}: {verdict}")
    sys.exit(0 if agrees else 1)


def _with_allowed_code(stored: Record, path: Path, allowed: dict[str, str | None]) -> Record:
    """A record is data: it runs only the files that the command line names."""

    def permitted(kind: str, named: Any) -> Any:
        if not allowed.get(kind) and is_own(str(named)):
            raise UserError(f"{path} names code of its own. If you trust it, add --{kind} {named}.")
        return allowed.get(kind) or named

    method = permitted("method", stored.method)
    settings = with_known_keys(stored.settings, setting_names(find_method(method)))
    settings.setdefault("dataset", find_benchmark(stored.benchmark).dataset)
    for kind in ("network", "encoder", "dataset"):
        if kind in settings or allowed.get(kind):
            settings[kind] = permitted(kind, settings.get(kind))
    return stored.model_copy(update={"method": method, "settings": settings})
