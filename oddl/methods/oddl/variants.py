"""The five variants of ODDL. They differ only in who leaves a full memory."""

from typing import Annotated

import torch
from torch import Tensor

from oddl.base.settings import AddedLater
from oddl.learning.gss import GradientMemory
from oddl.learning.memory import Reservoir
from oddl.methods.oddl import equations
from oddl.methods.oddl.algorithm import Oddl
from oddl.methods.oddl.settings import OddlSettings

UNSCORED = torch.inf  # a sample stays until a check has scored it, if any other can leave


class MakingRoom(Oddl):
    """Every arriving sample is stored, in place of the `leavers`."""

    def store(self, x: Tensor, y: Tensor, **columns: Tensor) -> None:
        columns |= {"x": x, "y": y}
        fitting = min(self.memory.room, len(y))
        if fitting < len(y):
            slots = self.leavers(len(y) - fitting)
            self.memory.overwrite(slots, **{k: rows[fitting:] for k, rows in columns.items()})
        if fitting:
            self.memory.append(**{k: rows[:fitting] for k, rows in columns.items()})

    def trim(self) -> None:
        if len(self.memory) > self.settings.memory:
            self.memory.keep(self.leavers(len(self.memory)).flip(0)[: self.settings.memory])

    def leavers(self, count: int) -> Tensor:
        """Slots, the first to leave first."""
        raise NotImplementedError


class OddlOldest(MakingRoom):
    def leavers(self, count: int) -> Tensor:
        return self.memory["arrival"].topk(count, largest=False).indices


class OddlRandom(MakingRoom):
    def leavers(self, count: int) -> Tensor:
        return self.memory.draw(count)


class OddlS(MakingRoom):
    def store(self, x: Tensor, y: Tensor, **columns: Tensor) -> None:
        super().store(x, y, **columns, score=x.new_full(y.shape, UNSCORED))

    def select(self, on_generated: Tensor, on_memory: Tensor, compared: Tensor) -> None:
        """Eq. 19, for the whole memory or only for the samples that have no score yet."""
        scores = self.memory["score"]
        wanted = (scores == UNSCORED) | self.settings.rescore
        reused = wanted[compared]
        others = wanted.index_fill(0, compared, False).nonzero()[:, 0]
        on_others = self.comparison.on_memory(self.components, self.memory, others)
        slots = torch.cat([compared[reused], others])
        losses = torch.cat([on_memory[:, reused], on_others], dim=1)
        if self.settings.generated_term == "mean":
            generated = on_generated.mean(dim=1, keepdim=True)
        elif self.settings.generated_term == "none":
            generated = on_generated.new_zeros(1)
        else:
            draws = torch.randint(on_generated.shape[1], slots.shape, generator=self.random)
            generated = on_generated[:, draws]
        scores[slots] = equations.sample_scores(generated, losses)

    def leavers(self, count: int) -> Tensor:
        """Eq. 20."""
        return equations.lowest_scoring(self.memory["score"], self.memory["arrival"], count)


class OddlReservoir(Oddl):
    memory_type = Reservoir
    memory: Reservoir

    def store(self, x: Tensor, y: Tensor, **columns: Tensor) -> None:
        self.memory.offer(x, y, **columns)


class OddlGssSettings(OddlSettings):
    gated: Annotated[bool, AddedLater(False)] = False
    """GSS's gate: a full memory turns away a batch unless its gradient opposes the memory's."""


class OddlGss(Oddl):
    revision = 2
    settings_type = OddlGssSettings
    settings: OddlGssSettings
    memory_type = GradientMemory
    memory: GradientMemory

    def store(self, x: Tensor, y: Tensor, **columns: Tensor) -> None:
        self.memory.offer(x, y, self.components[-1].classifier, self.settings.gated, **columns)
