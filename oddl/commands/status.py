"""`oddl status`: what is stored, what is stale, and what the rest would cost."""

from collections import Counter, defaultdict
from pathlib import Path

from oddl.commands.terminal import print_columns
from oddl.data import is_present
from oddl.learning.kernels import compiled
from oddl.report.runs import Runs
from oddl.report.text import duration
from oddl.suite.config import load_config, target_of
from oddl.suite.configfiles import read_config
from oddl.suite.plan import NeededRun, Plan, why_unavailable

CELLS_SHOWN = 15


def main(configfile: Path | None, overrides: list[str], cells: bool = False) -> None:
    plan = Plan(load_config(read_config(filter(None, [configfile]), overrides)))
    missing = plan.missing(set(plan.config.built) - plan.config.tuning)
    print(f"Layers on the CPU: {compiled.state()}\n\nData")
    datasets = dict.fromkeys(need.run.stream.dataset for need in plan.needs.values())
    print_columns([(dataset, _whereabouts(dataset)) for dataset in datasets])
    _print_by_benchmark(plan, missing)
    _print_by_experiment(plan, missing)
    _print_by_cell(plan, missing, cells)
    _print_unused(plan)
    unit = "one CPU core" if plan.device == "cpu" else f"one job on {plan.device}"
    possible = [need for need in missing if not why_unavailable(need.run.stream.dataset)]
    print(f"\nMissing runs: {len(missing):,}, about {_cost(plan, missing)} of {unit}.")
    if len(possible) < len(missing):
        print(f"Those with their data here: {len(possible):,}, about {_cost(plan, possible)}.")


def _whereabouts(dataset: str) -> str:
    if is_present(dataset):
        return "found"
    return f"absent. {why_unavailable(dataset) or 'It will be downloaded.'}"


def _cost(plan: Plan, needs: list[NeededRun]) -> str:
    return duration(sum(map(plan.seconds, needs)))


def _print_by_benchmark(plan: Plan, missing: list[NeededRun]) -> None:
    runs = [need.run for need in plan.needs.values()]
    stored = Counter(run.benchmark.name for run in runs if plan.store.has_record(run))
    rows: list[tuple[object, ...]] = [("benchmark", "stored", "missing", "time")]
    for name in dict.fromkeys(run.benchmark.name for run in runs):
        lacking = [need for need in missing if need.run.benchmark.name == name]
        rows.append((name, stored[name], len(lacking), _cost(plan, lacking)))
    print("\nRuns")
    print_columns(rows)


def _print_by_experiment(plan: Plan, missing: list[NeededRun]) -> None:
    lacking = defaultdict(list)
    for need in missing:
        for name in sorted(need.experiments):
            lacking[target_of(name)].append(need)
    if lacking:
        print("\nMissing, by target (targets share runs)")
        print_columns([(name, len(needs), _cost(plan, needs)) for name, needs in lacking.items()])


def _print_by_cell(plan: Plan, missing: list[NeededRun], every: bool) -> None:
    needs = {need.run.name: need for need in missing}
    rows: dict[str, tuple[float, tuple[str, ...]]] = {}
    for name, experiment in plan.manifest.experiments.items():
        for cell in experiment.cells:
            if lacking := [needs[slot.run] for slot in cell.slots if slot.run in needs]:
                seeds = f"{len(cell.slots) - len(lacking)} of {len(cell.slots)}"
                cost = _cost(plan, lacking[:1])
                row = target_of(name), Runs(cell).full_label, cell.benchmark, seeds, cost
                rows.setdefault(lacking[0].run.name, (plan.seconds(lacking[0]), row))
    if rows:
        shown = [row for _, row in sorted(rows.values())][: None if every else CELLS_SHOWN]
        more = (
            f" ({len(shown)} of {len(rows)}; --cells lists all)" if len(shown) < len(rows) else ""
        )
        print(f"\nCells that lack runs, cheapest first{more}")
        print_columns([("target", "method", "benchmark", "seeds", "per run"), *shown])


def _print_unused(plan: Plan) -> None:
    unused = [r for r in plan.store.records.values() if r.name not in plan.needs]
    current = {record.name for record in plan.store.versions.current()}
    stale = Counter(record.method for record in unused if record.name not in current)
    details = ", ".join(f"{method} {count}" for method, count in sorted(stale.items()))
    count = f"{stale.total()} ({details})" if stale else "0"
    print(f"\nStale, as their code or data has changed: {count}")
    print(f"Others that are in no experiment: {len(unused) - stale.total()}")
    for problem in plan.store.problems:
        print(f"Not counted: {problem}")
