"""The memory that Buzzega et al. 2020 ran as GSS, which differs from the original's."""

import torch
from torch import Tensor, nn

from oddl.learning.fast.gradients import References
from oddl.learning.gss import FIRST_SCORE
from oddl.learning.memory import Memory

COMPARED = 10


class BuzzegaMemory(Memory):
    """New gradients are compared with single stored samples' and not with groups'.

    A score is the largest cosine plus one. The samples that fill the memory share their batch's.
    """

    def offer(self, x: Tensor, y: Tensor, net: nn.Module) -> None:
        fitting = min(self.room, len(y))
        if not len(self):
            self.append(x[:fitting], y[:fitting], score=x.new_full((fitting,), FIRST_SCORE))
            return
        references = References(net, list(map(self.take, self.draw(COMPARED).split(1))))
        batch_score = 1 + references.cosines([(x, y)]).max()
        self.append(x[:fitting], y[:fitting], score=batch_score.expand(fitting))
        if fitting < len(y) and batch_score < 1:
            rest = list(zip(x[fitting:].split(1), y[fitting:].split(1), strict=True))
            scores = 1 + references.cosines(rest).amax(dim=1, keepdim=True)
            for (image, label), score in zip(rest, scores, strict=True):
                self._challenge(image, label, score)

    def _challenge(self, x: Tensor, y: Tensor, score: Tensor) -> None:
        stored = self["score"].cpu().nan_to_num() + 1e-7
        slot = torch.multinomial(stored, 1, generator=self.generator)
        if torch.rand(1, generator=self.generator) * (stored[slot] + score.cpu()) < stored[slot]:
            self.overwrite(slot, x=x, y=y, score=score)
