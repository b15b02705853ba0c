"""The quantities of the paper's risk bounds, under the zero-one loss (docs/theory.md).

A classifier appears here only as the labels that it gives to a sample of images. A set of
classifiers is a matrix of such labels, with a row per classifier and a column per image.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

# The first rows of the sets given to `bound`. Further rows only widen the discrepancy's search.
MODEL, BEST_ON_SOURCE, BEST_ON_TARGET = range(3)


class Bound(NamedTuple):
    """The right-hand side of Theorem 1. The terms add up to the bound."""

    source_risk: float
    discrepancy: float
    eta: float


def risk(first: Tensor, second: Tensor) -> float:
    """R(h, g, D). Against the true labels this is the target risk R(h, D)."""
    return float((first != second).double().mean())


def eta(best_on_target: Tensor, best_on_source: Tensor, truth: Tensor) -> float:
    """η = R(h_P, h_M, P) + R(h_P, true labels, P), all on the target's images."""
    return risk(best_on_target, best_on_source) + risk(best_on_target, truth)


def discrepancy(on_first: Tensor, on_second: Tensor) -> float:
    """The largest |R(h, g, P) − R(h, g, Q)| over the pairs of one set, labelling P and Q."""
    return float((_pair_risks(on_first) - _pair_risks(on_second)).abs().max())


def bound(on_source: Tensor, on_target: Tensor, truth: Tensor) -> Bound:
    """Theorem 1, with a memory as the source. `truth` labels the target's images."""
    return Bound(
        source_risk=risk(on_source[MODEL], on_source[BEST_ON_SOURCE]),
        discrepancy=discrepancy(on_source, on_target),
        eta=eta(on_target[BEST_ON_TARGET], on_target[BEST_ON_SOURCE], truth),
    )


def selection_bound(
    components: Sequence[tuple[Tensor, Tensor]], truth: Tensor, parts: Tensor
) -> float:
    """Theorem 3: each part of the target takes the memory that gives it the smallest bound.

    A component is `bound`'s first two arguments. `parts` numbers the part of each target image.
    """
    total = 0.0
    for part in parts.unique():
        inside = parts == part
        bounds = (bound(source, target[:, inside], truth[inside]) for source, target in components)
        total += int(inside.sum()) * min(map(sum, bounds))
    return total / len(parts)


def rademacher_complexity(values: Tensor, random: torch.Generator, draws: int = 100) -> float:
    """E max_f |Σ σ_i f(x_i)| / m over random signs σ, for a row of `values` per function f."""
    signs = 2.0 * torch.randint(2, (values.shape[1], draws), generator=random) - 1
    sums = values.float() @ signs.to(values.device)
    return float(sums.abs().amax(dim=0).mean()) / values.shape[1]


def pair_losses(labels: Tensor) -> Tensor:
    """The functions x ↦ L(h(x), g(x)), a row for each pair of the set."""
    first, second = torch.triu_indices(len(labels), len(labels), offset=1, device=labels.device)
    return labels[first] != labels[second]


def finite_sample_term(
    complexities: tuple[float, float], sizes: tuple[int, int], delta: float = 0.05, q: float = 1
) -> float:
    """How far the true discrepancy may exceed that of two samples, with probability 1 − δ."""
    deviations = (math.sqrt(math.log(4 / delta) / (2 * size)) for size in sizes)
    return 4 * q * sum(complexities) + 3 * sum(deviations)


def diversity(on_memories: Sequence[Tensor]) -> list[list[float]]:
    """The discrepancy between every two memories, given one set's labels on each."""
    risks = torch.stack([_pair_risks(labels) for labels in on_memories])
    return torch.cdist(risks, risks, p=math.inf).tolist()


def _pair_risks(labels: Tensor) -> Tensor:
    return pair_losses(labels).sum(dim=1).double() / labels.shape[1]
