"""Which missing runs add most, and which of them fit into the time that there is."""

from oddl.report.stats import MIN_SEEDS
from oddl.suite.plan import NeededRun, Plan

BEGUN, FIRST_SEED, FOR_A_VERDICT, THE_REST = range(4)
# Estimates are rough and the deadline is what stops the work, so more is planned than fits.
OVERBOOKING = 2


def by_worth(plan: Plan, needs: list[NeededRun]) -> list[NeededRun]:
    """Runs already begun, a first seed of empty cells, three seeds, the rest; cheapest first."""
    missing = {need.run.name: need for need in needs}
    for need in needs:
        need.tier = THE_REST
    for experiment in plan.manifest.experiments.values():
        for cell in experiment.cells:
            lacking = [missing[slot.run] for slot in cell.slots if slot.run in missing]
            stored = sum(
                slot.record in plan.store.records and slot.run not in missing for slot in cell.slots
            )
            for rank, need in enumerate(lacking, start=stored):
                tier = FIRST_SEED if rank == 0 else FOR_A_VERDICT if rank < MIN_SEEDS else THE_REST
                need.tier = min(need.tier, tier)
    for need in needs:
        if plan.job(need).checkpoint.exists():
            need.tier = BEGUN
    return sorted(needs, key=lambda need: (need.tier, plan.seconds(need)))


def within(plan: Plan, needs: list[NeededRun], seconds: float, cores: int) -> list[NeededRun]:
    """Runs that can end in time come first. Time that is left over begins longer ones."""
    ranked = by_worth(plan, needs)
    for need in ranked:
        if need.tier != BEGUN and plan.seconds(need) > seconds:
            need.tier += THE_REST
    chosen, booked = [], 0.0
    for need in sorted(ranked, key=lambda need: need.tier):
        if booked >= OVERBOOKING * cores * seconds:
            break
        chosen.append(need)
        booked += min(plan.seconds(need), seconds) * (cores if need.run.stream.timed_alone else 1)
    return chosen
