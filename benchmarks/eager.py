"""Reservoir replay as one would write it in plain PyTorch, with no avoidable waste."""

import math
import random

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.models.resnet import BasicBlock

from oddl.streams import Stream
from oddl.training.runs import Run

REPLAY_BATCH = 10


def plain_network(run: Run, stream: Stream) -> nn.Module:
    if run.learner.network == "mlp":
        hidden = nn.Linear(math.prod(stream.shape), 400), nn.ReLU(), nn.Linear(400, 400), nn.ReLU()
        return nn.Sequential(nn.Flatten(), *hidden, nn.Linear(400, stream.classes))
    layers: list[nn.Module] = [nn.Conv2d(3, 20, 3, 1, 1, bias=False), nn.BatchNorm2d(20), nn.ReLU()]
    layers += [BasicBlock(20, 20), BasicBlock(20, 20)]
    for width in (40, 80, 160):
        shortcut = nn.Conv2d(width // 2, width, 1, 2, bias=False), nn.BatchNorm2d(width)
        layers += [BasicBlock(width // 2, width, 2, nn.Sequential(*shortcut))]
        layers += [BasicBlock(width, width)]
    return nn.Sequential(*layers, nn.AvgPool2d(4), nn.Flatten(), nn.Linear(160, stream.classes))


class EagerReplay:
    def __init__(self, run: Run, stream: Stream) -> None:
        self.net = plain_network(run, stream)
        self.optimizer = torch.optim.SGD(self.net.parameters(), run.learner.lr)
        self.x = torch.zeros(run.learner.memory, *stream.shape)
        self.y = torch.zeros(run.learner.memory, dtype=torch.long)
        self.seen = 0

    def learn(self, batches: list[tuple[Tensor, Tensor]]) -> None:
        for x, y in batches:
            slots = torch.randperm(min(self.seen, len(self.y)))[:REPLAY_BATCH]
            logits = self.net(torch.cat([x, self.x[slots]]))
            loss = F.cross_entropy(logits, torch.cat([y, self.y[slots]]))
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            for row in range(len(y)):
                slot = self.seen if self.seen < len(self.y) else random.randrange(self.seen + 1)
                if slot < len(self.y):
                    self.x[slot], self.y[slot] = x[row], y[row]
                self.seen += 1
