"""`oddl train`: the runs of an exported file, with no Snakemake and no report."""

import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from oddl.base.errors import UserError, warn
from oddl.suite.jobs import read_export
from oddl.suite.runner import Runner
from oddl.suite.worker import is_stored
from oddl.training.environment import choose_device


def main(file: Path, jobs: int, minutes: float | None, device: str) -> None:
    if jobs < 1 or (minutes is not None and not minutes > 0):
        raise UserError("--jobs and --minutes must be above zero.")
    deadline = None if minutes is None else time.time() + 60 * minutes
    exported = read_export(file)
    for path in (path for job in exported for path in (*job.files, job.checkpoint)):
        if path.parts[:1] != ("results",) or ".." in path.parts:
            raise UserError(f"{file} would write to {path}, outside results/.")
    runner, signals = Runner(str(choose_device(device)), deadline), []
    runner.jobs = {job.name: job for job in exported if not is_stored(job)}

    def stop(number: int, _: object) -> None:
        signals.append(number)
        runner.deadline = min(runner.deadline, time.time())

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    with ThreadPoolExecutor(jobs) as pool:
        endings = list(pool.map(runner.train, [j for j in runner.jobs.values() if not j.is_timed]))
    endings += [runner.train(job) for job in runner.jobs.values() if job.is_timed]
    warn(f"{runner.progress(with_time=False)} Copy results/runs and results/extras back.")
    sys.exit(128 + signals[0] if signals else int("failed" in endings))
