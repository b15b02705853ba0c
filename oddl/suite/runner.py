"""Trains each run in a process of its own, so that one which is killed costs no other.

The processes are forked from a server that has imported PyTorch, which takes seconds.
"""

import contextlib
import math
import multiprocessing
import signal
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from oddl.base.errors import warn
from oddl.report.text import duration
from oddl.suite.jobs import Job

SECONDS_TO_CHECKPOINT = 30  # a method that is deep in one long batch is then killed
SECONDS_TO_SETTLE = 20  # jobs that waited for the same features end their first runs together

_processes = threading.Lock()  # starting or joining one also reaps the others


class Runner:
    """Its threads may train side by side. At the deadline, runs are checkpointed and stopped."""

    def __init__(
        self, device: str, deadline: float | None, jobs_per_gpu: int | None = None
    ) -> None:
        self.device, self.jobs_per_gpu = device, jobs_per_gpu
        self.deadline = deadline or math.inf
        self.jobs: dict[str, Job] = {}  # all that are to be trained, by name
        self.started = time.time()
        self.ends: dict[str, float] = {}

    def train(self, job: Job, say: Callable[[str], None] = warn) -> str:
        """How it ended: `done`, `stopped` or `failed`."""
        if time.time() >= self.deadline:
            return "stopped"
        context = multiprocessing.get_context("forkserver")
        # A child imports the main script again, which for `snakemake` would take a second.
        main = ["snakemake.cli"] if "snakemake.cli" in sys.modules else []
        context.set_forkserver_preload(["oddl.suite.worker", *main])
        pipe, far_end = context.Pipe(duplex=False)
        process = context.Process(target=_work, args=(far_end, job, self.device, self.jobs_per_gpu))
        kind = message = ""
        with contextlib.suppress(EOFError, ConnectionError):  # it, or the server, was killed
            with _processes, far_end:
                process.start()
            kind, message = self._follow(process, pipe, say)
        with _processes, pipe:
            if process.pid:
                process.join()
        if kind == "done":
            self.ends[job.name] = time.time()
            message += f" {self.progress()}"
        elif not kind and time.time() >= self.deadline:
            kind, message = "stopped", f"{job}: stopped. The same command goes on."
        elif not kind:
            kind, message = "failed", f"{job} failed: {_cause(process.exitcode)}"
        say(message)
        return kind

    def _follow(
        self, process: BaseProcess, pipe: Connection, say: Callable[[str], None]
    ) -> tuple[str, str]:
        """The worker's last message."""
        kill_at = math.inf
        while True:
            if time.time() >= self.deadline and kill_at == math.inf:
                process.terminate()  # it saves a checkpoint first
                kill_at = time.time() + SECONDS_TO_CHECKPOINT
            if time.time() >= kill_at:
                process.kill()
            if pipe.poll(0.5):
                kind, message = pipe.recv()
                if kind != "progress":
                    return kind, message
                say(message)

    def progress(self, with_time: bool = True) -> str:
        """The estimates of the runs left, at the pace of those that are done."""
        jobs, ends, now = dict(self.jobs), dict(self.ends), time.time()
        counts = f"Overall: {len(ends):,} of {len(jobs):,} runs done"
        since, paced = self.started, list(ends)
        if ends and any(job.settings.get("encoder") for job in jobs.values()):
            # The first runs waited for their features, and say nothing of the pace.
            settled = min(ends.values()) + SECONDS_TO_SETTLE
            since = max(end for end in ends.values() if end <= settled)
            paced = [name for name, end in ends.items() if end > settled]
        done = sum(jobs[name].seconds for name in paced)
        if not with_time or done == 0 or len(ends) == len(jobs):
            return f"{counts}."
        to_do = sum(job.seconds for name, job in jobs.items() if name not in ends)
        left = min((now - since) * to_do / done, self.deadline - now)
        return f"{counts}, about {duration(max(left, 0))} left."


def _work(pipe: Connection, job: Job, device: str, jobs_per_gpu: int | None) -> None:
    from oddl.suite.worker import work

    work(pipe, job, device, jobs_per_gpu)


def _cause(exit_code: int | None) -> str:
    if exit_code == -signal.SIGKILL:
        return "its process was killed, as happens when memory runs out. Try fewer at once."
    return f"its process ended with status {exit_code}."
