"""Eq. 17 to 20 of the paper, on predicted labels."""

import torch
from torch import Tensor


def pair_loss(first: Tensor, second: Tensor, kind: str) -> Tensor:
    """L: how far apart two classifiers' labels are, per sample."""
    return (first != second).float() if kind == "zero-one" else (first - second).abs().float()


def discrepancies(on_generated: Tensor, on_memory: Tensor) -> Tensor:
    """Eq. 17: S_j. Both arguments hold L(h_j, h_e) as frozen components × samples."""
    return (on_generated.mean(dim=1) - on_memory.mean(dim=1)).abs()


def chunked_discrepancies(on_generated: Tensor, on_memory: Tensor, chunk: int) -> Tensor:
    """The CIFAR scripts' Eq. 17: the mean of S_j over chunks, which is never smaller."""
    pairs = zip(on_generated.split(chunk, dim=1), on_memory.split(chunk, dim=1), strict=False)
    return torch.stack([discrepancies(*pair) for pair in pairs]).mean(dim=0)


def should_expand(discrepancy: Tensor, threshold: float) -> bool:
    """Eq. 18: the memory is unlike what every frozen component has learned."""
    return bool(discrepancy.min() >= threshold)


def sample_scores(on_generated: Tensor, on_memory: Tensor) -> Tensor:
    """Eq. 19. `on_generated` has one column for all stored samples, or one for each."""
    return (on_memory - on_generated).abs().mean(dim=0)


def lowest_scoring(scores: Tensor, arrivals: Tensor, count: int) -> Tensor:
    """Eq. 20: the slots to drop. Scores tie often, and then the older sample goes."""
    low = (scores <= scores.kthvalue(count).values).nonzero()[:, 0]  # saves sorting them all
    oldest_first = low[arrivals[low].argsort()]
    return oldest_first[torch.argsort(scores[oldest_first], stable=True)[:count]]
