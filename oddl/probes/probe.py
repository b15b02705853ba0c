"""What all probes share."""

from typing import Any, ClassVar

import torch
from torch import Tensor

from oddl.base.errors import UserError
from oddl.base.randomness import generator_for
from oddl.learning.learner import Learner
from oddl.streams import Stream
from oddl.training.loop import Watcher, has_diverged

DIGITS = 4
FEWEST_POINTS = 3


class Probe(Watcher):
    revision: ClassVar[int] = 1
    """Raise this when the result changes; that makes the stored results stale."""
    estimated_seconds: ClassVar[float]
    """CPU time that it adds to a run on the full Split MNIST."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def result(self) -> dict[str, Any]:
        """JSON data. If the run diverged, what was measured until then."""
        raise NotImplementedError

    def random(self, purpose: str) -> torch.Generator:
        """Fresh for each purpose, so that a probe has no random state to save."""
        return generator_for(self.seed, f"probe/{purpose}")

    def subsample(self, total: int, limit: int, purpose: str) -> Tensor:
        """At most `limit` distinct positions below `total`."""
        return torch.randperm(total, generator=self.random(purpose))[:limit]


class CurveProbe(Probe):
    """Measures at evenly spaced points of the stream, the last at its end."""

    curves: ClassVar[tuple[str, ...]]
    most_points: ClassVar[int]
    samples_per_point: ClassVar[int] = 150  # a short stream gets fewer points

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.points_passed = 0
        self.rows: list[dict[str, float]] = []

    def after_batch(self, learner: Learner[Any], stream: Stream) -> None:
        if learner.needs_consolidation and not learner.settings.consolidate_midstream:
            raise UserError(
                f"{type(learner).__name__} trains before each prediction. To pay for that at "
                "every point of a probe, set consolidate_midstream=true."
            )
        total, seen = len(stream.train), learner.samples_seen
        points = min(self.most_points, max(FEWEST_POINTS, total // self.samples_per_point))
        before, self.points_passed = self.points_passed, seen * points // total
        if self.points_passed > before and not has_diverged(learner):
            predictor = learner.predictor(learner.settings.consolidate_midstream)
            values = self.measure(predictor, stream)
            self.rows.append({"samples": seen} | {k: round(v, DIGITS) for k, v in values.items()})

    def measure(self, predictor: Learner[Any], stream: Stream) -> dict[str, float]:
        """Curves that are left out get a null at this point."""
        raise NotImplementedError

    def result(self) -> dict[str, Any]:
        rows = self.rows or [{"samples": 0}]
        names = dict.fromkeys(["samples", *self.curves, *(name for row in rows for name in row)])
        return {name: [row.get(name) for row in rows] for name in names}


def sample_size(stream: Stream, most: int) -> int:
    """Images behind one estimate. A short stream gets fewer, to keep a probe's cost in scale."""
    return min(most, max(100, len(stream.train) // 10))
