"""Which cells of a sweep compete, and whether the winner lies at the edge of their grid."""

from collections.abc import Iterable
from typing import Any

from oddl.results.manifest import Cell

# The data, stream and memory: a winner holds only for those that it was found with.
TUNED_FOR = (
    *("dataset", "encoder", "image_size", "protocol", "stream", "tasks", "batch_size", "fuzzy"),
    *("class_order", "task_sizes", "disjoint_percent", "blurry_percent", "memory"),
    *("own_tasks", "order"),
)
NEVER_TUNED = {*TUNED_FOR, "samples_per_task"} - {"encoder", "image_size", "batch_size"}


def value_in(cell: Cell, key: str) -> Any:
    """`preset` is set like a setting, but is none of the resolved ones."""
    return (cell.fixed | cell.settings | cell.tuned | cell.swept).get(key)


def tuned_for(cell: Cell, tuned: Iterable[str]) -> str:
    """The same for cells that compete, in a sweep that chooses these settings."""
    values = [value_in(cell, key) for key in TUNED_FOR if key in NEVER_TUNED or key not in tuned]
    return repr((cell.benchmark, cell.protocol, values))


def at_the_edge(winner: Cell, rivals: Iterable[Cell]) -> list[str]:
    """The swept settings of which it has the lowest or the highest number that was tried."""
    edges, rivals = [], list(rivals)
    for key, value in winner.swept.items():
        tried = {v for rival in rivals if is_number(v := value_in(rival, key))}
        if key not in NEVER_TUNED and len(tried) > 1 and value in (min(tried), max(tried)):
            edges.append(key)
    return edges


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
