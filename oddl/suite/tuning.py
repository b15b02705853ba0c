"""The winner of a sweep on validation data, for a grid that is `tuned_by` it."""

from collections.abc import Collection, Iterable
from statistics import fmean
from typing import Any, NamedTuple

from oddl.base.errors import UserError
from oddl.report import SCORES
from oddl.report.sweeps import NEVER_TUNED, TUNED_FOR, at_the_edge, value_in
from oddl.report.text import listed, setting_text
from oddl.results.manifest import Cell, Experiment
from oddl.streams.protocols import find_benchmark
from oddl.suite.store import Store

# These change how a run is scored, and not what it learns.
SCORING = {"score_on", "evaluate", "timed_alone", "checkpoint_seconds"}


class Winner(NamedTuple):
    values: dict[str, Any]
    at_the_edge: list[str]


def winner_for(
    cell: Cell, fixed: Collection[str], name: str, sweep: Experiment, store: Store
) -> Winner | None:
    """The highest mean of the first column, for a cell whose grid fixes some settings.

    None while runs are missing.
    """
    rivals = _rivals(cell, fixed, name, sweep)
    if not all(r.slots and all(slot.record in store.records for slot in r.slots) for r in rivals):
        return None
    score = (sweep.columns or ["accuracy"])[0]

    def values(rival: Cell) -> list[Any]:
        return [getattr(store.records[slot.record], score) for slot in rival.slots]

    sound = [rival for rival in rivals if None not in values(rival)]  # a diverged seed has no score
    if not sound:
        raise UserError(
            f"tuned_by: every setting of {cell.method_label} in {name} diverged or has no {score}."
        )
    best = max(sound, key=lambda rival: (SCORES[score][1] or 1) * fmean(values(rival)))
    won = _left_open(best, fixed)
    edges = [*best.tuned_at_the_edge, *at_the_edge(best, rivals)]
    return Winner(won, [key for key in won if key in edges])


def _rivals(cell: Cell, fixed: Collection[str], name: str, sweep: Experiment) -> list[Cell]:
    """The sweep's cells that differ from this one only in what they would set."""
    subject = f"{cell.method_label} on {cell.benchmark}"
    rivals = [rival for rival in sweep.cells if _kind(rival) == _kind(cell)]
    if not rivals:
        raise UserError(f"tuned_by: {name} has no run of {subject}.")
    if any(rival.settings["score_on"] != "validation" for rival in rivals):
        raise UserError(f"tuned_by: {name} scores on the test set. Give it score_on: validation.")

    def keep_equal(keys: Iterable[str], rivals: list[Cell]) -> list[Cell]:
        for key in keys:
            own = value_in(cell, key)
            equal = [r for r in rivals if key in _left_open(r, fixed) or value_in(r, key) == own]
            if not equal:
                tried = listed(setting_text(key, value_in(rival, key)) for rival in rivals)
                raise UserError(
                    f"tuned_by: {name} has no run of {subject} with {setting_text(key, own)}, only "
                    f"with {tried}. Add that value to {name}, or change it in this grid."
                )
            rivals = equal
        return rivals

    rivals = keep_equal(TUNED_FOR, rivals)
    # Any other setting that the sweep fixes for all its runs is a way to make it cheaper.
    varied = {key for rival in rivals for key in rival.swept} | {
        key
        for key in {key for rival in rivals for key in rival.fixed}
        if any(value_in(rival, key) != value_in(rivals[0], key) for rival in rivals)
    }
    rivals = keep_equal(sorted(varied - SCORING), rivals)
    if not any(_left_open(rival, fixed) for rival in rivals):
        swept = listed(key for rival in rivals for key in rival.swept)
        cause = f"it sweeps {swept}, which this grid decides" if swept else "it sweeps nothing"
        raise UserError(f"tuned_by: {name} has nothing to choose for {subject}: {cause}.")
    return rivals


def _left_open(rival: Cell, fixed: Collection[str]) -> dict[str, Any]:
    closed = {*fixed, *NEVER_TUNED, *SCORING}
    return {key: value for key, value in (rival.tuned | rival.swept).items() if key not in closed}


def _kind(cell: Cell) -> tuple[str, str, bool]:
    return cell.method, cell.method_label, find_benchmark(cell.benchmark).permuted
