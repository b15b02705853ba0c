"""GSS-greedy's memory (Aljundi et al. 2019): keep samples whose gradients point different ways."""

import torch
from torch import Tensor, nn

from oddl.learning.fast.gradients import References
from oddl.learning.memory import Memory

FIRST_SCORE = 0.1
GROUPS, GROUP_SIZE = 10, 10  # of stored samples, whose gradients new ones are compared with


class GradientMemory(Memory):
    def offer(
        self, x: Tensor, y: Tensor, net: nn.Module, gated: bool = True, **extra: Tensor
    ) -> None:
        """If `gated`, a full memory considers only a batch whose gradient opposes its own."""
        score = x.new_full(y.shape, FIRST_SCORE)
        if len(self):
            groups = self.draw(GROUPS * GROUP_SIZE).split(GROUP_SIZE)
            references = References(net, list(map(self.take, groups)))
            if gated and not self.room and references.any_agrees(x, y):
                return
            samples = list(zip(x.split(1), y.split(1), strict=True))
            score = references.cosines(samples).amax(dim=1)
        columns = {"x": x, "y": y, "score": score, **extra}
        if self.room:
            self.append(**{name: rows[: self.room] for name, rows in columns.items()})
        elif len(self):
            self._replace_redundant(columns)

    def _replace_redundant(self, columns: dict[str, Tensor]) -> None:
        stored, new = self["score"].cpu().nan_to_num(), columns["score"][: len(self)].cpu()
        weights = (stored - stored.min()) / (stored.max() - stored.min() + 0.01) + 1e-7
        slots = torch.multinomial(weights, len(new), generator=self.generator)
        chance = (stored[slots] + 1) / (stored[slots] + 1 + new + 1)
        winners = (torch.rand(len(new), generator=self.generator) < chance).nonzero()[:, 0]
        self.overwrite(slots[winners], **{name: rows[winners] for name, rows in columns.items()})
