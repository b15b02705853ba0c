"""Missing runs, packed into jobs. Short runs share a process, as importing PyTorch takes seconds.

A job's file holds all that its worker needs, so a cluster node never has to plan.
"""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from oddl.moves import former_names

if TYPE_CHECKING:
    from oddl.suite.plan import NeededRun, Plan

SHORTEST_JOB_SECONDS, LONGEST_SHARED_JOB_SECONDS = 20, 120
JOBS_PER_CORE = 3


class TrainingRequest(BaseModel):
    name: str
    method: str
    benchmark: str
    seed: int
    settings: dict[str, Any]
    record: Path
    extras: dict[str, Path]
    checkpoint: Path


class Job(BaseModel):
    orders: list[TrainingRequest]
    seconds: float
    memory_mb: int
    alone: bool

    @property
    def name(self) -> str:
        first = self.orders[0].record
        checkpoints = " ".join(order.checkpoint.name for order in self.orders)
        digest = hashlib.sha256(checkpoints.encode()).hexdigest()[:10]
        return f"{first.parent.name}.{first.parent.parent.name}.{digest}"

    @property
    def priority(self) -> int:
        """Cheapest first. A run that needs every core goes after those that do not."""
        return round(1e6 / (1 + self.seconds / len(self.orders))) + 10**6 * (not self.alone)

    @property
    def slurm_extra(self) -> str:
        return "--exclusive" if self.alone else ""

    @property
    def minutes_allowed(self) -> int:
        return round(10 + 3 * self.seconds / 60)


def read_job(path: Path) -> Job:
    return Job.model_validate_json(path.read_bytes())


def pack(plan: "Plan", needs: list["NeededRun"], cores: int) -> Iterator[Job]:
    from oddl.suite.costs import memory_mb

    seconds = {need.run.name: plan.seconds(need) for need in needs}
    fair_share = sum(seconds.values()) / (JOBS_PER_CORE * cores)
    limit = min(max(fair_share, SHORTEST_JOB_SECONDS), LONGEST_SHARED_JOB_SECONDS)
    open_jobs: dict[tuple[str, bool], Job] = {}
    for need in sorted(needs, key=lambda need: seconds[need.run.name]):
        run, cost = need.run, seconds[need.run.name]
        kind = run.stream.dataset, run.stream.timed_alone
        if kind in open_jobs and open_jobs[kind].seconds + cost > limit:
            yield open_jobs.pop(kind)
        empty = Job(orders=[], seconds=0, memory_mb=memory_mb(run), alone=run.stream.timed_alone)
        job = open_jobs.setdefault(kind, empty)
        job.orders.append(_order(plan, need))
        job.seconds += cost
    yield from open_jobs.values()


def _order(plan: "Plan", need: "NeededRun") -> TrainingRequest:
    run = need.run
    extras = {probe: plan.store.extra_path(run, probe) for probe in sorted(need.probes)}
    # The probes' state is in the checkpoint, so they are in its name.
    stem = "+".join([run.name, *(path.parents[2].name for path in extras.values())])
    return TrainingRequest(
        name=run.name,
        method=run.method.name,
        benchmark=run.benchmark.name,
        seed=run.seed,
        settings=run.settings | run.execution.model_dump(),
        record=plan.store.record_path(run),
        extras=extras,
        checkpoint=plan.config.work / "checkpoints" / f"{stem}.checkpoint",
    )


__getattr__ = former_names(__name__)
