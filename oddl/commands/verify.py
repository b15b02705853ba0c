"""`oddl verify`: train a stored run again, and compare."""

import sys
from pathlib import Path

from oddl.base.errors import UserError
from oddl.commands.terminal import train_with_progress_bar
from oddl.results.records import Record, read_record
from oddl.training.runs import run_behind

# Elsewhere rounding differs and training amplifies that, up to about the spread between seeds.
TOLERATED_POINTS = {"mlp": 2.0, "slim-resnet": 5.0, "resnet": 5.0}


def main(record: Path, device: str) -> None:
    stored = read_record(record)
    run = run_behind(stored)
    if run.data.fingerprint != stored.data.fingerprint:
        raise UserError(f"{run.stream.dataset} is not the data that {record} was trained on.")
    if run.name != stored.name:
        raise UserError(
            f"{record} is stale or was edited: its settings and today's {run.method.label} "
            f"(revision {run.method.revision}) make the run {run.name}, not {stored.name}."
        )
    agrees, verdict = compare(stored, train_with_progress_bar(run, device))
    print(f"{run}: {verdict}")
    sys.exit(0 if agrees else 1)


def compare(stored: Record, fresh: Record) -> tuple[bool, str]:
    scores = f"stored {_score(stored)}, retrained {_score(fresh)}"
    differences = stored.differences(fresh)
    if not differences:
        return True, f"equal in every field but timing and environment ({scores})."
    then, now = (r.environment.model_dump(exclude={"commit"}) for r in (stored, fresh))
    changed = ", ".join(key for key in now if then[key] != now[key])
    if not changed:
        return False, (
            f"DIFFERS on the same hardware and versions, in {', '.join(differences)} ({scores})."
        )
    tolerance = TOLERATED_POINTS[stored.settings["network"]]
    gap = abs((stored.accuracy or 0) - (fresh.accuracy or 0))
    same_course = stored.status == fresh.status and (
        stored.status == "diverged" or stored.samples_seen == fresh.samples_seen
    )
    agrees = same_course and gap <= tolerance
    relation = "within" if agrees else "DIFFERS, beyond"
    return agrees, f"{relation} the {tolerance:g} points allowed with other {changed} ({scores})."


def _score(record: Record) -> str:
    return record.status if record.accuracy is None else f"{record.accuracy:.2f}%"
