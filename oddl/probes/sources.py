"""What a learner has kept of the stream: the source distribution of the bounds."""

from typing import Any, Protocol, runtime_checkable

import torch
from torch import Tensor

from oddl.base.errors import UserError
from oddl.base.state import Stateful
from oddl.learning.learner import Learner

# A mixture adds a point to one of these traces whenever a component is done with its memory.
HANDOVER_TRACES = ("components", "initial_stage_end")


@runtime_checkable
class Generative(Protocol):
    """A learner that replays generated images in place of stored ones."""

    def generate(self, count: int, random: torch.Generator) -> Tensor: ...


def stored_samples(learner: Learner[Any]) -> tuple[Tensor, Tensor] | None:
    """The contents of all its memories, if there are any."""
    held = [memory for memory in learner.memories if len(memory)]
    if not held:
        return None
    return torch.cat([memory.x for memory in held]), torch.cat([memory.y for memory in held])


class MemoryHistory(Stateful):
    """The memories that a mixture's components learned from, as positions in the stream.

    A mixture empties its memory in the step that ends a component, so a finished memory is the
    one seen after the batch before.
    """

    def __init__(self) -> None:
        self.finished: list[Tensor] = []
        self.current = torch.zeros(0, dtype=torch.long)
        self.samples_seen = 0

    def update(self, mixture: Learner[Any]) -> None:
        at_start = 1  # the first point of `components`
        handovers = sum(len(mixture.traces.get(name, ())) for name in HANDOVER_TRACES) - at_start
        while len(self.finished) < handovers:
            batch = torch.arange(self.samples_seen, mixture.samples_seen)
            self.finished.append(self.current if len(self.current) else batch)
        held = [memory for memory in mixture.memories if len(memory)]
        if any("arrival" not in memory.columns for memory in held):
            raise UserError(
                f"To be probed, {type(mixture).__name__} must store each sample's position in the "
                "stream in a memory column named `arrival`."
            )
        self.current = torch.cat([self.current[:0], *(memory["arrival"].cpu() for memory in held)])
        self.samples_seen = mixture.samples_seen

    def memories(self) -> list[Tensor]:
        """The finished ones, then the current one unless it is empty."""
        return [positions.cpu() for positions in (*self.finished, self.current) if len(positions)]
