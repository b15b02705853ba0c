"""The discrepancy between the memories that a mixture's components learned from."""

from typing import Any

import torch

from oddl.base.errors import UserError
from oddl.learning.learner import Learner, Mixture
from oddl.probes import theory
from oddl.probes.probe import DIGITS, Probe, sample_size
from oddl.probes.sources import MemoryHistory
from oddl.streams import Stream


class DiversityProbe(Probe):
    estimated_seconds = 1.0

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.history = MemoryHistory()
        self.matrix = [[0.0]]

    def after_batch(self, learner: Learner[Any], stream: Stream) -> None:
        if not isinstance(learner, Mixture):
            raise UserError(f"The diversity probe needs a mixture, not {type(learner).__name__}.")
        self.history.update(learner)

    @torch.no_grad()
    def at_end(self, predictor: Learner[Any], stream: Stream) -> None:
        assert isinstance(predictor, Mixture)
        count = predictor.affinities(stream.train[:1][0]).shape[1]
        size, on_memories = sample_size(stream, most=500), []
        for index, positions in enumerate(self.history.memories()[:count]):
            x, y = stream.train[positions[self.subsample(len(positions), size, f"memory/{index}")]]
            # Classifiers of disjoint classes disagree everywhere; the true labels tell them apart.
            labels = [y, *(predictor.classify_with(component, x) for component in range(count))]
            on_memories.append(torch.stack(labels))
        if on_memories:
            self.matrix = theory.diversity(on_memories)

    def result(self) -> dict[str, Any]:
        return {"matrix": [[round(value, DIGITS) for value in row] for row in self.matrix]}
