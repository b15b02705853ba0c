"""Whether a run that was trained again agrees with its stored record."""

import contextlib
import statistics
from collections.abc import Sequence
from pathlib import Path

from oddl.base.errors import UserError
from oddl.results.records import Record, read_record

# Training amplifies other rounding up to about the spread between seeds. Two seeds lie
# within four of the others' standard deviations of each other about 9 times in 10, or more.
DEVIATIONS, FEWEST_SEEDS, FEWEST_POINTS = 4, 3, 1.0
TOLERATED_POINTS = {"mlp": 2.0, "slim-resnet": 5.0, "resnet": 5.0}  # with fewer seeds


def compare(stored: Record, fresh: Record, cell: Sequence[float] = ()) -> tuple[bool, str]:
    """`cell` holds the accuracies of the stored run's other seeds."""
    scores = f"stored {score_text(stored)}, retrained {score_text(fresh)}"
    differences = stored.differences(fresh)
    if not differences:
        return True, f"equal in every field but timing and environment ({scores})."
    changed = ", ".join(stored.environment.differences(fresh.environment))
    if not changed:
        portable = stored.environment.portable and fresh.environment.portable
        where = "though both are portable" if portable else "on the same hardware and versions"
        return False, f"DIFFERS {where}, in {', '.join(differences)} ({scores})."
    if stored.status != fresh.status or (
        stored.status == "finished" and stored.samples_seen != fresh.samples_seen
    ):
        return False, f"DIFFERS in how far it got, with other {changed} ({scores})."
    tolerance, basis = _tolerance(stored, cell)
    agrees = abs((stored.accuracy or 0) - (fresh.accuracy or 0)) <= tolerance
    return agrees, (
        f"{'within' if agrees else 'DIFFERS, beyond'} the {tolerance:.3g} points allowed {basis} "
        f"({scores}). This is a weaker check than equality: other {changed} round differently."
    )


def _tolerance(stored: Record, cell: Sequence[float]) -> tuple[float, str]:
    if len(cell) < FEWEST_SEEDS:
        points = TOLERATED_POINTS.get(stored.settings["network"], TOLERATED_POINTS["resnet"])
        return points, "where too few seeds show the spread"
    points = max(DEVIATIONS * statistics.stdev(cell), FEWEST_POINTS)
    return points, f"by the spread of {len(cell)} other seeds"


def accuracies_beside(path: Path, stored: Record) -> list[float]:
    """Of the records in the same folder that differ from it only in their seed.

    Its own is left out, since a wrong score would otherwise widen its own allowance.
    """

    def kind(record: Record) -> tuple[object, ...]:
        settings = {key: record.settings.get(key, value) for key, value in stored.settings.items()}
        return record.method, record.revision, record.benchmark, record.data, settings

    by_seed = {}
    for other in path.parent.glob("*.json"):
        with contextlib.suppress(UserError):
            record = read_record(other)
            if record.seed != stored.seed and kind(record) == kind(stored):
                by_seed[record.seed] = record.accuracy
    return [accuracy for accuracy in by_seed.values() if accuracy is not None]


def score_text(record: Record) -> str:
    return record.status if record.accuracy is None else f"{record.accuracy:.2f}%"
