"""Summaries of accuracy rows: row i holds the accuracies on tasks 0..i after task i."""

from collections.abc import Sequence
from statistics import fmean

Rows = Sequence[Sequence[float]]


def forgetting(rows: Rows) -> float:
    """Best earlier accuracy minus the final one, averaged over all tasks but the last."""
    *earlier, final = rows
    drops = [max(row[task] for row in earlier[task:]) - final[task] for task in range(len(earlier))]
    return fmean(drops) if drops else 0.0


def backward_transfer(rows: Rows) -> float:
    """Final accuracy minus that just after learning, averaged over all tasks but the last."""
    *earlier, final = rows
    gains = [final[task] - row[task] for task, row in enumerate(earlier)]
    return fmean(gains) if gains else 0.0
