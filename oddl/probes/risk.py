"""The error rate on the memory, on all data seen and on the test set, along the stream."""

from typing import Any

from oddl.learning.learner import Learner
from oddl.probes import theory
from oddl.probes.probe import CurveProbe, sample_size
from oddl.probes.sources import stored_samples
from oddl.streams import Stream
from oddl.training.evaluation import predictions


class RiskProbe(CurveProbe):
    estimated_seconds = 15.0
    curves = ("memory", "seen", "test")
    most_points = 30

    def measure(self, predictor: Learner[Any], stream: Stream) -> dict[str, float]:
        size, seen = sample_size(stream, most=1500), predictor.samples_seen
        samples = {
            "seen": stream.train[self.subsample(seen, size, f"seen/{seen}")],
            "test": stream.test[self.subsample(len(stream.test), size, "test")],
        }
        if stored := stored_samples(predictor):
            rows = self.subsample(len(stored[1]), size, f"memory/{seen}")
            samples["memory"] = stored[0][rows], stored[1][rows]
        return {name: theory.risk(predictions(predictor, x), y) for name, (x, y) in samples.items()}
