"""`oddl status`: what is stored, what is stale, and what the rest would cost."""

from collections import Counter, defaultdict
from pathlib import Path

from oddl.base.errors import UserError
from oddl.commands.terminal import key_values, print_columns
from oddl.data import is_present
from oddl.methods.registry import is_own
from oddl.results.records import Record
from oddl.suite import packaged
from oddl.suite.config import load_config, read_yaml
from oddl.suite.costs import duration
from oddl.suite.plan import NeededRun, Plan, why_unavailable
from oddl.training.runs import run_behind


def main(configfile: Path | None, overrides: list[str]) -> None:
    given = read_yaml(packaged(configfile)) if configfile else {}
    plan = Plan(load_config(given | key_values(overrides)))
    missing = plan.missing(set(plan.config.built) - plan.config.tuning)
    print("Data")
    datasets = dict.fromkeys(need.run.stream.dataset for need in plan.needs.values())
    print_columns([(dataset, _whereabouts(dataset)) for dataset in datasets])
    _print_by_benchmark(plan, missing)
    _print_by_experiment(plan, missing)
    _print_unused(plan)
    possible = [need for need in missing if not why_unavailable(need.run.stream.dataset)]
    print(f"\nMissing runs: {len(missing):,}, about {_cost(plan, missing)} of one CPU core.")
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
    rows: list[tuple[object, ...]] = [("benchmark", "stored", "missing", "core time")]
    for name in dict.fromkeys(run.benchmark.name for run in runs):
        lacking = [need for need in missing if need.run.benchmark.name == name]
        rows.append((name, stored[name], len(lacking), _cost(plan, lacking)))
    print("\nRuns")
    print_columns(rows)


def _print_by_experiment(plan: Plan, missing: list[NeededRun]) -> None:
    lacking = defaultdict(list)
    for need in missing:
        for name in sorted(need.experiments):
            lacking[name].append(need)
    if lacking:
        print("\nMissing, by target (targets share runs)")
        print_columns([(name, len(needs), _cost(plan, needs)) for name, needs in lacking.items()])


def _print_unused(plan: Plan) -> None:
    unused = [r for r in plan.store.records.values() if r.name not in plan.needs]
    revisions = {need.run.method.name: need.run.method.revision for need in plan.needs.values()}
    stale = Counter(record.method for record in unused if _is_stale(record, revisions))
    details = ", ".join(f"{method} {count}" for method, count in sorted(stale.items()))
    print(f"\nStale, as their method has changed: {stale.total()}" + f" ({details})" * bool(stale))
    print(f"Others that are in no experiment: {len(unused) - stale.total()}")
    for problem in plan.store.problems:
        print(f"Not counted: {problem}")


def _is_stale(record: Record, planned_revisions: dict[str, str]) -> bool:
    if is_own(record.method):  # never import a file because a record names it
        return planned_revisions.get(record.method, record.revision) != record.revision
    try:
        return run_behind(record, record.data).name != record.name
    except UserError:
        return True
