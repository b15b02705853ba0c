"""Scoring a predictor on a stream's test images."""

from typing import Any

import torch
from torch import Tensor

from oddl.errors import UserError
from oddl.learner import Learner, Mixture
from oddl.streams import Samples

CHUNK = 512
ROUTING_BATCH = 64  # divides CHUNK


@torch.no_grad()
def predictions(predictor: Learner[Any], x: Tensor) -> Tensor:
    labels = torch.cat([predictor.predict(part) for part in x.split(CHUNK)])
    if labels.shape != (len(x),):
        raise UserError(
            f"{type(predictor).__name__}.predict must return one label per image, not a tensor "
            f"of shape {tuple(labels.shape)}. Take the argmax of logits."
        )
    return labels


def correct(predictor: Learner[Any], samples: Samples) -> int:
    """Each image is classified on its own, without task information."""
    return sum(int((predictions(predictor, x) == y).sum()) for x, y in samples.chunks(CHUNK))


@torch.no_grad()
def correct_if_routed_together(mixture: Mixture[Any], task: Samples) -> dict[str, int]:
    """One component per test batch, or per task. Both tell the model something about the task."""
    affinities = torch.cat([mixture.affinities(x) for x, _ in task.chunks(CHUNK)])
    counts = {}
    for routing, size in (("batch", ROUTING_BATCH), ("task", len(task))):
        groups = affinities.split(size)
        chosen = torch.cat([group.mean(dim=0).argmax().expand(len(group)) for group in groups])
        chunks = zip(task.chunks(CHUNK), chosen.split(CHUNK), strict=True)
        hits = (mixture.classify_routed(x, components) == y for (x, y), components in chunks)
        counts[routing] = sum(int(hit.sum()) for hit in hits)
    return counts
