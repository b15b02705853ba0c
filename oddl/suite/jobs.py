"""Missing runs, packed into jobs. Short runs share a process, as importing PyTorch takes seconds.

A job's file holds all that its worker needs, so a cluster node never has to plan.
"""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ValidationError

from oddl.base.errors import UserError

if TYPE_CHECKING:
    from oddl.suite.plan import NeededRun, Plan

SHORTEST_JOB_SECONDS, LONGEST_SHARED_JOB_SECONDS = 20, 120
JOBS_PER_CORE = 3
TIERS = 7


class TrainingRequest(BaseModel):
    name: str
    method: str
    benchmark: str
    seed: int
    settings: dict[str, Any]
    record: Path
    extras: dict[str, Path]
    checkpoint: Path
    seconds: float = 0  # estimated

    def __str__(self) -> str:
        return f"{self.method} on {self.benchmark}, seed {self.seed}"


class Job(BaseModel):
    orders: list[TrainingRequest]
    seconds: float
    memory_mb: int
    alone: bool
    tier: int = 0
    device: str = "auto"
    jobs_per_gpu: int | None = None
    campaign: Path | None = None  # the file that tells of the call's other jobs

    @property
    def name(self) -> str:
        first = self.orders[0].record
        checkpoints = " ".join(order.checkpoint.name for order in self.orders)
        digest = hashlib.sha256(checkpoints.encode()).hexdigest()[:10]
        return f"{first.parent.name}.{first.parent.parent.name}.{digest}"

    @property
    def priority(self) -> int:
        """Cheapest first. A run that needs every core goes after those that do not."""
        cheapness = round(1e6 / (1 + self.seconds / len(self.orders)))
        return cheapness + 10**6 * (not self.alone) + 2 * 10**6 * (TIERS - self.tier)

    @property
    def slurm_extra(self) -> str:
        return "--exclusive" if self.alone else ""

    @property
    def minutes_allowed(self) -> int:
        return round(10 + 3 * self.seconds / 60)


def read_job(path: Path) -> Job:
    try:
        return Job.model_validate_json(path.read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except ValidationError as error:
        raise UserError(f"{path} is no list of runs. `oddl export` writes one.") from error


def pack(plan: "Plan", needs: list["NeededRun"], cores: int) -> Iterator[Job]:
    from oddl.suite.costs import memory_mb

    seconds = {need.run.name: plan.seconds(need) for need in needs}
    fair_share = sum(seconds.values()) / (JOBS_PER_CORE * cores)
    limit = min(max(fair_share, SHORTEST_JOB_SECONDS), LONGEST_SHARED_JOB_SECONDS)
    open_jobs: dict[tuple[str, bool, int], Job] = {}
    for need in sorted(needs, key=lambda need: seconds[need.run.name]):
        run, cost = need.run, seconds[need.run.name]
        kind = run.stream.dataset, run.stream.timed_alone, need.tier
        if kind in open_jobs and open_jobs[kind].seconds + cost > limit:
            yield open_jobs.pop(kind)
        empty = Job(orders=[], seconds=0, memory_mb=0, alone=run.stream.timed_alone)
        empty.tier, empty.device, empty.jobs_per_gpu = (
            need.tier,
            plan.device,
            plan.config.jobs_per_gpu,
        )
        job = open_jobs.setdefault(kind, empty)
        job.orders.append(request_for(plan, need))
        job.seconds += cost
        job.memory_mb = max(job.memory_mb, memory_mb(run, plan.device))
    yield from open_jobs.values()


def request_for(plan: "Plan", need: "NeededRun") -> TrainingRequest:
    run = need.run
    return TrainingRequest(
        name=run.name,
        method=run.method.name,
        benchmark=run.benchmark.name,
        seed=run.seed,
        settings=run.settings | run.execution.model_dump(),
        record=plan.store.record_path(run),
        extras={probe: plan.store.extra_path(run, probe) for probe in sorted(need.probes)},
        checkpoint=checkpoint_path(plan, need),
        seconds=round(plan.seconds(need), 1),
    )


def checkpoint_path(plan: "Plan", need: "NeededRun") -> Path:
    """The probes' state is in the checkpoint, so they are in its name."""
    extras = (plan.store.extra_path(need.run, probe) for probe in sorted(need.probes))
    stem = "+".join([need.run.name, *(path.parents[2].name for path in extras)])
    return plan.config.work / "checkpoints" / f"{stem}.checkpoint"
