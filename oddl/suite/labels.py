"""Labels that tell an experiment's cells apart, so that no output takes two of them for one."""

import itertools
from collections.abc import Callable

from oddl.methods.registry import METHODS
from oddl.report.runs import group_by
from oddl.report.sweeps import value_in
from oddl.report.text import listed, setting_text
from oddl.results.manifest import Cell
from oddl.streams.protocols import BENCHMARKS


def tell_apart(cells: list[Cell]) -> None:
    for alike in group_by(cells, lambda cell: cell.method_label).values():
        if len({cell.method for cell in alike}) > 1:
            for cell in alike:
                if cell.method not in METHODS or METHODS[cell.method][0] != cell.method_label:
                    cell.method_label = cell.method
    for alike in group_by(cells, lambda cell: cell.benchmark_label).values():
        if len({cell.benchmark for cell in alike}) > 1:
            for cell in alike:
                if cell.benchmark not in BENCHMARKS:
                    cell.benchmark_label = cell.benchmark
    for differences in (_in_settings, _in_tuning, _in_seeds):
        for alike in group_by(cells, lambda cell: (cell.method_label, cell.variant)).values():
            _add_to_variants(alike, differences)


Differences = Callable[[Cell, Cell], set[str]]


def _add_to_variants(cells: list[Cell], differences: Differences) -> None:
    """On every benchmark, so that a row goes on across them."""
    keys: set[str] = set()
    for first, second in itertools.combinations(cells, 2):
        if _share_a_place(first, second):
            keys |= differences(first, second)
    for cell in cells:
        texts = [_text(cell, key) for key in sorted(keys - cell.swept.keys())]
        cell.variant = listed(filter(None, [cell.variant, *texts]))


def _share_a_place(first: Cell, second: Cell) -> bool:
    """Whether a table would give them one entry, or a figure one point."""
    shown = ("protocol", "score_on", *first.swept, *second.swept)
    return first.benchmark == second.benchmark and all(
        value_in(first, key) == value_in(second, key) for key in shown
    )


def _in_settings(first: Cell, second: Cell) -> set[str]:
    fixed = {*first.fixed, *second.fixed} - {*first.tuned, *second.tuned}
    return {key for key in fixed if value_in(first, key) != value_in(second, key)}


def _in_tuning(first: Cell, second: Cell) -> set[str]:
    return {"tuned_by"} if first.tuned_by != second.tuned_by else set()


def _in_seeds(first: Cell, second: Cell) -> set[str]:
    return {"seeds"} if _seeds(first) != _seeds(second) else set()


def _seeds(cell: Cell) -> list[int]:
    return [slot.seed for slot in cell.slots]


def _text(cell: Cell, key: str) -> str:
    if key == "tuned_by":
        return f"tuned by {cell.tuned_by}" if cell.tuned_by else ""
    if key == "seeds":
        return f"seeds {listed(map(str, _seeds(cell)))}"
    value = value_in(cell, key)
    return "" if key == "preset" and value is None else setting_text(key, value)
