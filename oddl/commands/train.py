"""`oddl train`: the runs of an exported file, with no Snakemake and no report."""

import sys
import time
from pathlib import Path

from oddl.base.errors import CorruptFile, UserError, warn
from oddl.base.files import set_aside
from oddl.results.records import Record, read_named_record
from oddl.suite.campaign import Campaign
from oddl.suite.jobs import TrainingRequest, read_job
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
    missing = [order for order in job.orders if not _is_stored(order)]
    campaign, status = Campaign.of(missing, deadline), 0
    for alone in (False, True):  # a timed run has the machine to itself
        job.orders = [order for order in missing if order.settings.get("timed_alone") == alone]
        if status <= 1:  # not stopped by a signal
            status = max(status, Supervisor(job, campaign).train(1 if alone else jobs))
    warn(f"{campaign.progress(with_time=False)} Copy results/runs and results/extras back.")
    sys.exit(status)


def _is_stored(order: TrainingRequest) -> bool:
    """A corrupt file is set aside at once, since progress is counted by the files that exist."""
    from oddl.suite.store import is_sound_extra

    record: Record | None = None
    for probe, path in [(None, order.record), *order.extras.items()]:
        try:
            if probe is None:
                record = read_named_record(path)
            else:
                is_sound_extra(path, probe, record)
        except CorruptFile as error:
            warn(f"{error} Kept as {set_aside(path)}.")
        except UserError:  # absent; or unreadable and perhaps sound, so never to be replaced
            continue
    return all(path.exists() for path in (order.record, *order.extras.values()))
