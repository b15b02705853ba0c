"""The terms of the risk bound beside the measured risk, along the stream."""

from typing import Any

import torch
from torch import Tensor

from oddl.learning.learner import Learner, Mixture
from oddl.learning.nets import MLP
from oddl.probes import theory
from oddl.probes.probe import CurveProbe, sample_size
from oddl.probes.reference import train_reference
from oddl.probes.sources import Generative, MemoryHistory, stored_samples
from oddl.streams import Stream
from oddl.training.evaluation import predictions

MOST_CONSTANTS = 20  # the pairs to search grow with the square of this


class Target:
    """A sample of all data seen, and the set of classifiers that compares a memory with it."""

    def __init__(self, predictor: Learner[Any], best: MLP, x: Tensor, truth: Tensor) -> None:
        self.predictor, self.best, self.x, self.truth = predictor, best, x, truth
        self.predicted = predictions(predictor, x)
        # Classifiers that always give one class expose any shift in the classes' shares.
        self.constants = truth.unique()[:MOST_CONSTANTS, None]

    def labels(self, best_on_source: MLP, source: Tensor) -> tuple[Tensor, Tensor]:
        """The set's labels on the source's images and on its own, in `theory.bound`'s order."""

        def on(x: Tensor, predicted: Tensor) -> Tensor:
            trained = [predicted, best_on_source(x).argmax(dim=1), self.best(x).argmax(dim=1)]
            return torch.cat([torch.stack(trained), self.constants.expand(-1, len(x))])

        return on(source, predictions(self.predictor, source)), on(self.x, self.predicted)


class BoundProbe(CurveProbe):
    estimated_seconds = 25.0
    curves = ("risk", "source_risk", "discrepancy", "eta", "finite_sample")
    most_points = 10
    not_state = ("best_on_finished",)  # seeded, so a resumed run trains the same ones again

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.history = MemoryHistory()
        self.best_on_finished: dict[int, MLP] = {}

    def after_batch(self, learner: Learner[Any], stream: Stream) -> None:
        if isinstance(learner, Mixture):
            self.history.update(learner)
        super().after_batch(learner, stream)

    def measure(self, predictor: Learner[Any], stream: Stream) -> dict[str, float]:
        seen, size = predictor.samples_seen, sample_size(stream, most=2000)
        positions = self.subsample(seen, size, f"seen/{seen}")
        best = self.best_on(torch.arange(seen), stream, f"target/{seen}")
        target = Target(predictor, best, *stream.train[positions])
        values = {"risk": theory.risk(target.predicted, target.truth)}
        source = self.source(predictor, stream, size)
        if source is None:
            return values

        on_source, on_target = target.labels(*source)
        values |= theory.bound(on_source, on_target, target.truth)._asdict()
        random = self.random(f"signs/{seen}")
        first, second = (
            theory.rademacher_complexity(theory.pair_losses(labels), random)
            for labels in (on_source, on_target)
        )
        sizes = on_source.shape[1], on_target.shape[1]
        values["finite_sample"] = theory.finite_sample_term((first, second), sizes)
        if isinstance(predictor, Mixture):
            components = [target.labels(*own) for own in self.components(stream, size // 4)]
            tasks = stream.train.tasks[positions]  # a task's batches share one distribution
            values["selection_bound"] = theory.selection_bound(components, target.truth, tasks)
        return values

    def source(
        self, predictor: Learner[Any], stream: Stream, size: int
    ) -> tuple[MLP, Tensor] | None:
        """h_M and a sample of the images of M, unless the learner has kept nothing."""
        purpose = f"source/{predictor.samples_seen}"
        if memories := self.history.memories():
            union = torch.cat(memories).unique()
            x, _ = stream.train[union[self.subsample(len(union), size, purpose)]]
            return self.best_on(union, stream, purpose), x
        if isinstance(predictor, Generative):
            x = predictor.generate(size, self.random(f"generated/{predictor.samples_seen}"))
            y = predictions(predictor, x)
        elif stored := stored_samples(predictor):
            x, y = stored
        else:
            return None
        best = train_reference(
            lambda rows: (x[rows], y[rows]), len(y), stream, self.random(purpose)
        )
        return best, x[self.subsample(len(y), size, purpose)]

    def components(self, stream: Stream, size: int) -> list[tuple[MLP, Tensor]]:
        """The same for each memory of a mixture on its own."""
        sources = []
        for index, positions in enumerate(self.history.memories()):
            purpose = f"component/{index}"
            best = self.best_on_finished.get(index) or self.best_on(positions, stream, purpose)
            if index < len(self.history.finished):
                self.best_on_finished[index] = best
            x, _ = stream.train[positions[self.subsample(len(positions), size, purpose)]]
            sources.append((best, x))
        return sources

    def best_on(self, positions: Tensor, stream: Stream, purpose: str) -> MLP:
        samples = stream.train.select(positions)
        return train_reference(samples.__getitem__, len(samples), stream, self.random(purpose))
