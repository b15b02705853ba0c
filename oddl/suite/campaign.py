"""All the runs of one call: how far they are, and when they must stop."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from oddl.report.wording import duration
from oddl.suite.jobs import TrainingRequest


class Campaign(BaseModel):
    started: float
    deadline: float | None
    seconds: dict[Path, float]  # each run's estimate, by the file that it ends with

    @classmethod
    def of(cls, requests: Iterable[TrainingRequest], deadline: float | None) -> Self:
        seconds = {next(iter(r.extras.values()), r.record): r.seconds for r in requests}
        return cls(started=time.time(), deadline=deadline, seconds=seconds)

    def progress(self, with_time: bool = True) -> str:
        """The estimates of the runs left, at the pace of those that are done."""
        done = [seconds for path, seconds in self.seconds.items() if path.exists()]
        counts, now = f"Overall: {len(done):,} of {len(self.seconds):,} runs done", time.time()
        if not with_time or sum(done) == 0 or len(done) == len(self.seconds):
            return f"{counts}."
        left = (now - self.started) * (sum(self.seconds.values()) / sum(done) - 1)
        left = min(left, self.deadline - now) if self.deadline else left
        return f"{counts}, about {duration(max(left, 0))} left."
