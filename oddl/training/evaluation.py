"""Scoring a predictor on a stream's test images."""

from typing import Any

import torch
from torch import Tensor

from oddl.base.errors import UserError
from oddl.learning.learner import Learner, Mixture
from oddl.streams import Samples

CHUNK = 512
ROUTING_BATCH = 64


@torch.no_grad()
def predictions(predictor: Learner[Any], x: Tensor) -> Tensor:
    labels = torch.cat([predictor.predict(part) for part in x.split(CHUNK)])
    if labels.shape != (len(x),):
        raise UserError(
            f"{type(predictor).__name__}.predict must return one label per image, not a tensor "
            f"of shape {tuple(labels.shape)}. Take the argmax of logits."
        )
    return labels


def answers(predictor: Learner[Any], samples: Samples) -> tuple[Tensor, Tensor]:
    """The predicted and the true labels. Each image is classified alone."""
    predicted = [predictions(predictor, x).to(y) for x, y in samples.chunks(CHUNK)]
    truth = samples.labels[samples.rows]
    return torch.cat([truth[:0], *predicted]), truth


def percent(predicted: Tensor, truth: Tensor) -> float:
    return 100 * int((predicted == truth).sum()) / max(len(truth), 1)


@torch.no_grad()
def correct_if_routed_together(mixture: Mixture[Any], task: Samples) -> dict[str, int]:
    """One component per test batch, or per task. Both tell the model something about the task."""
    affinities = torch.cat([mixture.affinities(x) for x, _ in task.chunks(CHUNK)])
    for_task = affinities.mean(dim=0).argmax()
    batches = affinities.split(ROUTING_BATCH)
    for_batch = torch.cat([batch.mean(dim=0).argmax().expand(len(batch)) for batch in batches])
    counts = {"batch": 0, "task": 0}
    for (x, y), chosen in zip(task.chunks(CHUNK), for_batch.split(CHUNK), strict=True):
        labels = mixture.classify_with(int(for_task), x)
        counts["task"] += int((labels == y).sum())
        elsewhere = chosen != for_task
        labels[elsewhere] = mixture.classify_routed(x[elsewhere], chosen[elsewhere])
        counts["batch"] += int((labels == y).sum())
    return counts
