"""Maximally interfered retrieval (Aljundi et al. 2019): replay what the next step would harm."""

from typing import Any, TypeVar

import torch
from pydantic import PositiveInt
from torch import Tensor
from torch.nn import functional as F

from .reservoir import Replay, ReplaySettings


class CandidateSettings(ReplaySettings):
    candidates: PositiveInt = 50
    """Stored samples that are scored in each step."""


CandidateSettingsT = TypeVar("CandidateSettingsT", bound=CandidateSettings)


class InterferedReplay(Replay[CandidateSettingsT]):
    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        candidates = 25 if data == "miniimagenet" else 50
        return super().defaults(data, protocol) | {
            "candidates": candidates,
            "replay_loss": "summed",
        }

    def retrieve(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        old_x, old_y = self.memory.take(self.candidates())
        if len(old_y) <= self.settings.replay_batch:
            return old_x, old_y
        with self.optimizer.lookahead():
            before = self.losses(old_x, old_y)
            self.optimizer.fit(x, y)
            rise = self.losses(old_x, old_y) - before
        worst = rise.topk(self.settings.replay_batch).indices
        return old_x[worst], old_y[worst]

    def candidates(self) -> Tensor:
        return self.memory.draw(self.settings.candidates)

    @torch.no_grad()
    def losses(self, x: Tensor, y: Tensor) -> Tensor:
        """In training mode, as in the authors' code."""
        return F.cross_entropy(self.net(x), y, reduction="none")


class MirSettings(CandidateSettings):
    earlier_tasks_only: bool = False
    """Never replay the current task, as the original does. The run then uses task boundaries."""


class Mir(InterferedReplay[MirSettings]):
    passes = 7

    def build(self) -> None:
        super().build()
        self.uses_boundaries = self.settings.earlier_tasks_only  # type: ignore[misc]
        self.task = 0

    def begin_task(self, task: int, tasks: int) -> None:
        self.task = task

    def observe(self, x: Tensor, y: Tensor) -> None:
        for _ in range(self.settings.iterations):
            self.step(x, y, *self.retrieve(x, y))
        tags = {"task": torch.full_like(y, self.task)} if self.uses_boundaries else {}
        self.memory.offer(x, y, **tags)

    def candidates(self) -> Tensor:
        if not (self.uses_boundaries and len(self.memory)):
            return super().candidates()
        slots = self.memory.draw(len(self.memory))
        return slots[self.memory["task"][slots] < self.task][: self.settings.candidates]
