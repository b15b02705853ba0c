import math

import pytest
import torch
from torch import tensor

from oddl.probes import theory


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def test_risk_is_the_share_of_disagreements():
    assert theory.risk(tensor([0, 1, 2, 9]), tensor([0, 1, 2, 3])) == 0.25


def test_eta_adds_the_two_ideal_classifiers_disagreement_to_the_better_ones_error():
    assert theory.eta(tensor([0, 1, 1, 0]), tensor([0, 0, 0, 0]), tensor([0, 1, 1, 1])) == 0.75


def test_discrepancy_takes_the_pair_whose_disagreement_shifts_most():
    on_first = tensor([[0, 0, 0, 0], [0, 0, 0, 1], [1, 1, 1, 1]])  # pairs: 1/4, 1, 3/4
    on_second = tensor([[0, 0], [0, 1], [0, 1]])  # pairs: 1/2, 1/2, 0
    assert theory.discrepancy(on_first, on_second) == 0.75
    assert theory.discrepancy(on_second, on_first) == 0.75
    assert theory.discrepancy(on_first[:2], on_second[:2]) == 0.25
    assert theory.discrepancy(on_first, on_first.repeat(1, 3)) == 0


def test_a_memory_that_lost_a_class_pays_for_it_in_eta():
    on_source = tensor([[1, 1], [1, 1], [1, 1]])
    on_target = tensor([[1, 1], [1, 1], [0, 1]])
    assert theory.bound(on_source, on_target, tensor([0, 1])) == (0, 0.5, 0.5)


def test_the_bound_is_never_below_the_risk():
    for seed in range(200):
        labels = torch.randint(2, (4, 6), generator=seeded(seed))
        on_source, on_target, truth = labels[:3, :2], labels[:3, 2:], labels[3, 2:]
        risk = theory.risk(on_target[theory.MODEL], truth)
        assert sum(theory.bound(on_source, on_target, truth)) >= risk


def test_selection_bound_gives_each_part_its_best_memory():
    truth, parts = tensor([0, 0, 0, 1]), tensor([0, 0, 0, 1])

    def knowing(label):
        return torch.full((3, 2), label), torch.stack([truth, torch.full((4,), label), truth])

    # A part that its memory does not cover costs 1 in discrepancy and 1 in η.
    assert theory.selection_bound([knowing(0)], truth, parts) == 2 * 0.25
    assert theory.selection_bound([knowing(1)], truth, parts) == 2 * 0.75
    assert theory.selection_bound([knowing(0), knowing(1)], truth, parts) == 0


@pytest.mark.parametrize(
    ("values", "exact"),
    [
        ([[0, 0]], 0),
        ([[1, 1]], 0.5),  # |σ₁ + σ₂| is 0 or 2
        ([[1, 1], [1, -1]], 1),  # one of them always matches the signs
        ([[1, 1, 1, 1]], 0.375),
    ],
)
def test_rademacher_complexity(values, exact):
    estimate = theory.rademacher_complexity(tensor(values), seeded(), draws=10_000)
    assert estimate == pytest.approx(exact, abs=0.015)


def test_finite_sample_term():
    delta = 4 / math.e**2  # so that log(4/δ) = 2
    term = theory.finite_sample_term((0.1, 0.2), (100, 25), delta, q=2)
    assert term == pytest.approx(8 * 0.3 + 3 * (0.1 + 0.2))


def test_diversity_is_the_discrepancy_of_every_two_memories():
    agreeing, mixed, disagreeing = tensor([[0], [0]]), tensor([[0, 0], [0, 1]]), tensor([[0], [1]])
    matrix = theory.diversity([agreeing, mixed, disagreeing])
    assert matrix == [[0, 0.5, 1], [0.5, 0, 0.5], [1, 0.5, 0]]
