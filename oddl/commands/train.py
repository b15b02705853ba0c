"""`oddl train`: the runs of an exported file, with no Snakemake and no report."""

import sys
import time
from pathlib import Path

from oddl.base.errors import UserError, warn
from oddl.suite.campaign import Campaign
from oddl.suite.jobs import read_job
from oddl.suite.supervisor import Supervisor


def main(file: Path, jobs: int, minutes: float | None, device: str) -> None:
    if jobs < 1 or (minutes is not None and not minutes > 0):
        raise UserError("--jobs and --minutes must be above zero.")
    deadline = None if minutes is None else time.time() + 60 * minutes
    job = read_job(file)
    for path in (p for o in job.orders for p in (o.record, o.checkpoint, *o.extras.values())):
        if path.parts[:1] != ("results",) or ".." in path.parts:
            raise UserError(f"{file} would write to {path}, outside results/.")
    from oddl.training.environment import choose_device

    job.device = str(choose_device(device))
    missing = [o for o in job.orders if not all(p.exists() for p in (o.record, *o.extras.values()))]
    campaign, status = Campaign.of(missing, deadline), 0
    for alone in (False, True):  # a timed run has the machine to itself
        job.orders = [order for order in missing if order.settings.get("timed_alone") == alone]
        if status <= 1:  # not stopped by a signal
            status = max(status, Supervisor(job, campaign).train(1 if alone else jobs))
    warn(f"{campaign.progress(with_time=False)} Copy results/runs and results/extras back.")
    sys.exit(status)
