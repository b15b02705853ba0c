"""Expanding declared grids into cells: a user's additions, sweeps and the suite's scale."""

import itertools
from collections import Counter
from collections.abc import Iterator
from typing import Any

from oddl.methods.registry import is_own
from oddl.streams.protocols import find_benchmark
from oddl.suite.config import Config, Grid, OwnMethod

TABLES_WITH_OWN_ROWS = ("accuracy", "same-protocol")
SPLIT_BENCHMARKS = ["split-mnist", "split-cifar10", "split-cifar100"]


def own_methods(config: Config) -> dict[str, OwnMethod]:
    """By label. A file named only in `methods=` counts as well."""
    declared = {own.method for own in config.own_methods.values()}
    typed = [name for name in config.methods or [] if is_own(name) and name not in declared]
    classes = {name: name.rpartition(":")[2] for name in typed}
    labels = Counter([*config.own_methods, *classes.values()])
    return config.own_methods | {
        label if labels[label] == 1 else name: OwnMethod(method=name)
        for name, label in classes.items()
    }


def own_benchmarks(config: Config) -> dict[str, str]:
    """Labels by path. A path named only in `benchmarks=` counts as well."""
    typed = [name for name in config.benchmarks or [] if name not in config.own_benchmarks]
    labels = {b.name: b.label for b in map(find_benchmark, typed) if b.is_own}
    return labels | {path: label for label, path in config.own_benchmarks.items()}


def grids_of(name: str, config: Config) -> Iterator[tuple[Grid, str | None]]:
    """An experiment's grids, each with the label of its method if that is a user's."""
    declared, paths = config.experiments[name].grids, list(own_benchmarks(config))
    yield from ((grid, None) for grid in declared)
    if name not in TABLES_WITH_OWN_ROWS:
        return
    for grid in declared:
        if paths and "split-cifar10" in grid.benchmarks:  # so not the methods that only suit digits
            settings = {key: value for key, value in grid.settings.items() if key != "protocol"}
            yield grid.model_copy(update={"benchmarks": paths, "settings": settings}), None
    for label, own in own_methods(config).items():
        benchmarks = SPLIT_BENCHMARKS + paths
        yield Grid(methods=[own.method], benchmarks=benchmarks, settings=own.settings), label


def sweep_points(grid: Grid, config: Config) -> Iterator[dict[str, Any]]:
    axes = grid.sweep
    if config.scale:
        axes = {key: _spread(values, config.scale.sweep_values) for key, values in axes.items()}
    for values in itertools.product(*axes.values()):
        yield dict(zip(axes, values, strict=True))


def seeds_of(grid: Grid, config: Config) -> list[int]:
    seeds = sorted(set(grid.seeds or config.table_seeds + (config.seeds or [])))
    return seeds[:1] if grid.first_seed_only else seeds


def _spread(values: list[Any], count: int) -> list[Any]:
    positions = {round(step * (len(values) - 1) / (count - 1)) for step in range(count)}
    return [values[position] for position in sorted(positions)]
