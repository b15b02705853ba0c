"""All the runs of one call: how far they are, and when they must stop."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from oddl.report.text import duration
from oddl.suite.jobs import TrainingRequest

SECONDS_TO_SETTLE = 20  # jobs that waited for the same features end their first runs together


class Campaign(BaseModel):
    started: float
    deadline: float | None
    seconds: dict[Path, float]  # each run's estimate, by the file that it ends with
    encodes: bool = False  # then the first runs wait long, and say nothing of the pace

    @classmethod
    def of(cls, requests: Iterable[TrainingRequest], deadline: float | None) -> Self:
        requests = list(requests)
        seconds = {next(iter(r.extras.values()), r.record): r.seconds for r in requests}
        encodes = any(request.settings.get("encoder") for request in requests)
        return cls(started=time.time(), deadline=deadline, seconds=seconds, encodes=encodes)

    def progress(self, with_time: bool = True) -> str:
        """The estimates of the runs left, at the pace of those that are done."""
        ends = {path: path.stat().st_mtime for path in self.seconds if path.exists()}
        counts, now = f"Overall: {len(ends):,} of {len(self.seconds):,} runs done", time.time()
        since, paced = self.started, list(ends)
        if self.encodes and ends:
            settled = min(ends.values()) + SECONDS_TO_SETTLE
            since = max(end for end in ends.values() if end <= settled)
            paced = [path for path, end in ends.items() if end > settled]
        done = sum(self.seconds[path] for path in paced)
        if not with_time or done == 0 or len(ends) == len(self.seconds):
            return f"{counts}."
        left = (now - since) * sum(s for path, s in self.seconds.items() if path not in ends) / done
        left = min(left, self.deadline - now) if self.deadline else left
        return f"{counts}, about {duration(max(left, 0))} left."
