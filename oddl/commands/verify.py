"""`oddl verify`: train a stored run again, and compare."""

import sys
from pathlib import Path

from oddl.base.code import is_own
from oddl.base.errors import UserError
from oddl.commands.terminal import train_with_progress_bar
from oddl.results.agreement import accuracies_beside, compare
from oddl.results.records import Record, read_record
from oddl.training.environment import prepare_process
from oddl.training.runs import run_behind


def main(record: Path, device: str, **allowed: str | None) -> None:
    prepare_process()
    stored = read_record(record)
    run = run_behind(_with_allowed_code(stored, record, allowed))
    if run.data.fingerprint != stored.data.fingerprint:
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
    named = stored.settings | {"method": stored.method}
    for kind, typed in allowed.items():
        if typed is None and is_own(str(named.get(kind))):
            raise UserError(
                f"{path} names code of its own. If you trust it, add --{kind} {named[kind]}."
            )
        named |= {kind: typed} if typed else {}
    return stored.model_copy(update={"method": named.pop("method"), "settings": named})
