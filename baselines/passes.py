"""Forward passes over several batches that a method keeps apart."""

from collections.abc import Sequence

import torch
from torch import Tensor

from oddl.learning.nets import MLP, Classifier


def forward_apart(net: Classifier, *batches: Tensor) -> Sequence[Tensor]:
    """Each batch's logits, with BatchNorm seeing one batch at a time."""
    if isinstance(net.body, MLP):  # no BatchNorm, so one pass gives the same for less
        return net(torch.cat(batches)).split([len(batch) for batch in batches])
    return [net(batch) for batch in batches]
