"""Eq. 17 to 20, against values worked by hand."""

import pytest
import torch

from oddl.methods.oddl import equations

# Labels from two frozen classifiers (rows) and from the evaluator.
GENERATED = torch.tensor([[0, 1, 1, 0], [2, 3, 2, 2]])
EVALUATOR_ON_GENERATED = torch.tensor([[4, 5, 4, 4], [4, 4, 2, 5]])
STORED = torch.tensor([[0, 1, 1, 1], [3, 2, 3, 2]])
EVALUATOR_ON_STORED = torch.tensor([5, 4, 3, 9])


def losses(kind):
    return (
        equations.pair_loss(GENERATED, EVALUATOR_ON_GENERATED, kind),
        equations.pair_loss(STORED, EVALUATOR_ON_STORED, kind),
    )


def test_label_distance():
    on_generated, on_memory = losses("label-distance")
    assert on_generated.tolist() == [[4, 4, 3, 4], [2, 1, 0, 3]]
    assert on_memory.tolist() == [[5, 3, 2, 8], [2, 2, 0, 7]]


def test_eq_17():
    # |15/4 − 18/4| and |6/4 − 11/4|
    assert equations.discrepancies(*losses("label-distance")).tolist() == [0.75, 1.25]


def test_eq_17_with_zero_one_loss_cannot_see_disjoint_classes():
    assert equations.discrepancies(*losses("zero-one")).tolist() == [0, 0]


@pytest.mark.parametrize(("threshold", "expands"), [(0.5, True), (0.75, True), (1.0, False)])
def test_eq_18_takes_the_smallest_discrepancy(threshold, expands):
    assert equations.should_expand(torch.tensor([0.75, 1.25]), threshold) is expands


def test_eq_19_with_one_draw_per_sample():
    # (|5−4| + |2−2|)/2, (|3−4| + |2−1|)/2, (|2−3| + |0−0|)/2, (|8−4| + |7−3|)/2
    assert equations.sample_scores(*losses("label-distance")).tolist() == [0.5, 1, 0.5, 4]


def test_eq_19_with_the_mean_over_draws():
    on_generated, on_memory = losses("label-distance")
    scores = equations.sample_scores(on_generated.mean(dim=1, keepdim=True), on_memory)
    # (|5−3.75| + |2−1.5|)/2, and so on
    assert scores.tolist() == [0.875, 0.625, 1.625, 4.875]


def test_eq_20_drops_the_lowest_and_among_equals_the_oldest():
    scores, arrivals = torch.tensor([0.5, 1, 0.5, 4]), torch.tensor([7, 1, 3, 0])
    assert equations.lowest_scoring(scores, arrivals, 1).tolist() == [2]
    assert equations.lowest_scoring(scores, arrivals, 3).tolist() == [2, 0, 1]
