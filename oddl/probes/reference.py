"""Trained classifiers that stand in for the theory's ideal ones."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from oddl.base.randomness import borrowed_globals
from oddl.learning.kernels.process import denormals_flushed
from oddl.learning.nets import MLP
from oddl.learning.optim import Adam, Work
from oddl.streams import Stream

HIDDEN = 128
BATCH = 64
LR = 5e-3
FEWEST_UPDATES, MOST_UPDATES = 10, 600
STREAM_SAMPLES_PER_UPDATE = 50


def train_reference(
    take: Callable[[Tensor], tuple[Tensor, Tensor]],
    count: int,
    stream: Stream,
    random: torch.Generator,
) -> MLP:
    """A small MLP fitted to `count` samples, which `take` looks up by position."""
    with borrowed_globals(random.initial_seed()):
        net = MLP([math.prod(stream.shape), HIDDEN, stream.classes]).to(stream.train.rows.device)
    optimizer = Adam(net, LR, Work())
    updates = len(stream.train) // STREAM_SAMPLES_PER_UPDATE
    updates = min(MOST_UPDATES, max(FEWEST_UPDATES, updates))
    with denormals_flushed():
        for done, rows in enumerate(torch.randint(count, (updates, BATCH), generator=random)):
            optimizer.lr = LR * (1 - done / updates)
            optimizer.fit(*take(rows))
    return net.requires_grad_(False)
