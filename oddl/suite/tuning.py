"""The winner of a sweep on validation data, for a grid that is `tuned_by` it."""

from statistics import fmean
from typing import Any

from oddl.base.errors import UserError
from oddl.report import SCORES
from oddl.results.manifest import Cell, Experiment
from oddl.suite.store import Store


def winning_values(
    name: str, sweep: Experiment, label: str, benchmark: str, store: Store
) -> dict[str, Any] | None:
    """The swept values with the highest mean of the first column. None while runs are missing."""
    own = [cell for cell in sweep.cells if cell.method_label == label]
    if len({cell.benchmark for cell in own}) > 1:
        own = [cell for cell in own if cell.benchmark == benchmark]
    if not own:
        raise UserError(f"tuned_by: {name} has no run of {label} on {benchmark}.")
    if any(cell.settings["score_on"] != "validation" for cell in own):
        raise UserError(f"tuned_by: {name} scores on the test set. Give it score_on: validation.")
    if any(slot.record not in store.records for cell in own for slot in cell.slots):
        return None
    score = (sweep.columns or ["accuracy"])[0]

    def values(cell: Cell) -> list[Any]:
        return [getattr(store.records[slot.record], score) for slot in cell.slots]

    sound = [cell for cell in own if None not in values(cell)]  # a diverged seed has no score
    if not sound:
        raise UserError(f"tuned_by: every setting of {label} in {name} diverged or has no {score}.")
    return max(sound, key=lambda cell: (SCORES[score][1] or 1) * fmean(values(cell))).swept
