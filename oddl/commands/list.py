"""`oddl list`: methods, benchmarks and settings."""

from collections.abc import Iterable

from oddl.base.settings import BaseSettings, Settings
from oddl.commands.terminal import print_columns
from oddl.data import BUILT_IN
from oddl.methods.registry import METHODS, find_method
from oddl.streams.protocols import BENCHMARKS, PROTOCOLS
from oddl.training.runs import SCALE_PRESETS, Run, define_run


def main(method: str | None, benchmark: str) -> None:
    if method:
        run = define_run(method, benchmark)
        print(f"Settings of {run.method.label}, with their defaults on {run.benchmark.label}")
        _print_settings([run.learner, run.stream, run.execution])
        print(f"Presets (preset=NAME): {', '.join(_presets(run))}")
        return
    print("Methods, and their own settings (`oddl list METHOD [BENCHMARK]` explains them)")
    print_columns([_method_row(name) for name in METHODS])
    print("\nBenchmarks, and their protocols with the default first")
    print_columns([_benchmark_row(name) for name in BENCHMARKS])
    run = define_run("finetune", "split-mnist")
    print(f"\nSettings of every run, with their defaults for finetune on {run.benchmark.label}")
    _print_settings([run.learner, run.stream, run.execution])


def _method_row(name: str) -> tuple[str, str, str]:
    learner = find_method(name).learner
    own = [key for key in learner.settings_type.model_fields if key not in Settings.model_fields]
    shown = ", ".join(own[:4]) + (f" and {len(own) - 4} more" if len(own) > 4 else "")
    return name, "uses task boundaries" if learner.uses_boundaries else "task-free", shown


def _benchmark_row(name: str) -> tuple[str, str, str]:
    benchmark = BENCHMARKS[name]
    data = benchmark.kind_of_data(BUILT_IN[benchmark.dataset].facts.family)
    protocols = [
        f"{protocol} (memory {memory:,})"
        for (kind, protocol), (memory, _) in PROTOCOLS.items()
        if kind == data
    ]
    return name, f"{benchmark.tasks} tasks", ", ".join(protocols)


def _print_settings(groups: Iterable[BaseSettings]) -> None:
    rows = [
        (key, _as_typed(getattr(group, key)), " ".join((field.description or "").split()))
        for group in groups
        for key, field in type(group).model_fields.items()
    ]
    print_columns(rows)


def _as_typed(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value).lower()


def _presets(run: Run) -> list[str]:
    own = run.method.learner.presets(run.benchmark.kind_of_data(run.data.family))
    return list(dict.fromkeys([*own, *SCALE_PRESETS]))
