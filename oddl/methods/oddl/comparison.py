"""L(h_j, h_e) between each frozen component and the evaluator, without repeating any work."""

from collections.abc import Sequence

import torch
from torch import Tensor

from oddl.base.state import Stateful
from oddl.learning.memory import Memory
from oddl.methods.oddl.component import Component
from oddl.methods.oddl.equations import pair_loss
from oddl.methods.oddl.settings import OddlSettings

UNKNOWN = -1


class Comparison(Stateful):
    """A frozen component's labels never change, so they are kept; that is exact."""

    not_state = ("random",)

    def __init__(self, settings: OddlSettings, random: torch.Generator) -> None:
        self.settings = settings
        self.random = random
        self.generated: list[tuple[Tensor, Tensor]] = []  # per frozen component: images, labels
        self.frozen_labels: Tensor | None = None  # frozen components × slots
        self.labelled_arrivals: Tensor | None = None  # the sample that each slot held then

    def on_generated(self, components: Sequence[Component]) -> Tensor:
        """Frozen components × the images that each generates."""
        *frozen, evaluator = components
        if self.settings.regenerate:
            self.generated.clear()
        count = self.settings.generated_samples or self.settings.memory
        for component in frozen[len(self.generated) :]:
            x = component.generate(count, self.settings.generation_latents, self.random)
            self.generated.append((x, component.classifier.labels(x)))
        theirs = torch.stack([labels for _, labels in self.generated])
        ours = torch.stack([evaluator.classifier.labels(x) for x, _ in self.generated])
        return pair_loss(theirs, ours, self.settings.loss)

    def on_memory(self, components: Sequence[Component], memory: Memory, slots: Tensor) -> Tensor:
        """Frozen components × the stored samples at `slots`."""
        *frozen, evaluator = components
        if self.frozen_labels is None or len(self.frozen_labels) != len(frozen):
            self.frozen_labels = slots.new_zeros(len(frozen), memory.capacity)
            self.labelled_arrivals = slots.new_full((memory.capacity,), UNKNOWN)
        assert self.labelled_arrivals is not None
        new = slots[self.labelled_arrivals[slots] != memory["arrival"][slots]]
        if len(new):
            x = memory.x[new]
            self.frozen_labels[:, new] = torch.stack([c.classifier.labels(x) for c in frozen])
            self.labelled_arrivals[new] = memory["arrival"][new]
        ours = evaluator.classifier.labels(memory.x.index_select(0, slots))
        return pair_loss(self.frozen_labels[:, slots], ours, self.settings.loss)
