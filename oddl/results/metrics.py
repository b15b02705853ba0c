"""Summaries of accuracy rows: row i holds the accuracies on tasks 0..i after task i."""

import itertools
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


def anytime_area(positions: Sequence[int], accuracies: Sequence[float]) -> float:
    """The area under a curve, per sample: each value stands for the samples since the last."""
    lengths = [end - start for start, end in itertools.pairwise([0, *positions])]
    return fmean(accuracies, lengths)


def worst_case_accuracy(rows: Rows) -> float:
    """WC-ACC: the last task's final accuracy and each other's lowest since it ended, averaged.

    Here a row is any evaluation, on the tasks up to the one being learned.
    """
    *earlier, last = range(len(rows[-1]))
    lowest = [min(row[task] for row in rows if len(row) > task + 1) for task in earlier]
    return fmean([*lowest, rows[-1][last]])
