"""Trains runs in child processes, so that one which is killed costs no other.

`python -m oddl.suite.supervisor JOB.json LOG` is one job of the workflow. It imports no PyTorch.
"""

import multiprocessing
import signal
import sys
import time
from collections import deque
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from pathlib import Path

from oddl.base.errors import exit_on_user_error, warn
from oddl.suite.campaign import Campaign
from oddl.suite.jobs import Job, TrainingRequest, read_job

SECONDS_TO_CHECKPOINT = 30  # a method that is deep in one long batch is then killed


class Lane:
    """One child, which is handed one run at a time."""

    def __init__(self, job: Job) -> None:
        spawn = multiprocessing.get_context("spawn")
        self.pipe, far_end = spawn.Pipe()
        self.process = spawn.Process(target=_serve, args=(far_end, job.device, job.jobs_per_gpu))
        self.process.start()
        far_end.close()

    def hand(self, request: TrainingRequest) -> None:
        self.request = request
        self.pipe.send(request)

    def close(self) -> None:
        self.pipe.close()
        self.process.join()


class Supervisor:
    def __init__(self, job: Job, campaign: Campaign, say: Callable[[str], None] = warn) -> None:
        self.job, self.campaign, self.say = job, campaign, say
        self.waiting = deque(job.orders)
        self.lanes: list[Lane] = []
        self.failures = 0
        self.signal_number = 0
        self.stopped_at: float | None = None

    def train(self, at_once: int = 1) -> int:
        """The exit status. Reaching the deadline is no failure."""
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda received, _: setattr(self, "signal_number", received))
        while self._goes_on():
            while self.waiting and len(self.lanes) < at_once:
                self.lanes.append(Lane(self.job))
                self.lanes[-1].hand(self.waiting.popleft())
            ready = wait([lane.pipe for lane in self.lanes], timeout=0.5)
            for lane in [lane for lane in self.lanes if lane.pipe in ready]:
                self._listen(lane)
        return 128 + self.signal_number if self.signal_number else int(self.failures > 0)

    def _goes_on(self) -> bool:
        now, deadline = time.time(), self.campaign.deadline
        if self.stopped_at is None and (self.signal_number or (deadline and now >= deadline)):
            self.stopped_at = now
            self.waiting.clear()
            for lane in self.lanes:
                lane.process.terminate()  # it saves a checkpoint first
        if self.stopped_at and now > self.stopped_at + SECONDS_TO_CHECKPOINT:
            for lane in self.lanes:
                lane.process.kill()
        return bool(self.waiting or self.lanes)

    def _listen(self, lane: Lane) -> None:
        try:
            kind, message = lane.pipe.recv()
        except (EOFError, ConnectionError):
            lane.process.join()
            self._goes_on()  # the signal that ended it may have come to this process too
            kind, message = "stopped", f"{lane.request}: stopped. The same command goes on."
            if self.stopped_at is None:
                kind, message = "failed", f"{lane.request} failed: {_cause(lane.process.exitcode)}"
        if kind != "declined":
            self.say(f"{message} {self.campaign.progress()}" if kind == "done" else message)
        elif self.stopped_at is None:
            self.waiting.appendleft(lane.request)  # for a new process
        self.failures += kind == "failed"
        if kind == "done" and self.waiting:
            lane.hand(self.waiting.popleft())
        elif kind != "progress":  # a failure may have left the GPU unusable for that process
            self.lanes.remove(lane)
            lane.close()


def _cause(exit_code: int | None) -> str:
    if exit_code == -signal.SIGKILL:
        return "its process was killed, as happens when memory runs out. Try fewer at once."
    return f"its process ended with status {exit_code}."


def _serve(pipe: Connection, device: str, jobs_per_gpu: int | None) -> None:
    from oddl.suite.worker import serve

    serve(pipe, device, jobs_per_gpu)


def main(job_file: str, log_file: str) -> None:
    with exit_on_user_error(), Path(log_file).open("a", encoding="utf-8") as log:

        def say(message: str) -> None:
            print(message, file=log, flush=True)
            warn(message)

        sys.exit(supervise(read_job(Path(job_file)), say))


def supervise(job: Job, say: Callable[[str], None] = warn) -> int:
    if job.campaign:
        return Supervisor(job, Campaign.model_validate_json(job.campaign.read_bytes()), say).train()
    return Supervisor(job, Campaign.of(job.orders, None), say).train()


if __name__ == "__main__":
    main(*sys.argv[1:])
