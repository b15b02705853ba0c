import pytest

from oddl.results import metrics
from oddl.results.metrics import backward_transfer, forgetting
from oddl.training.summary import TRACE_POINTS, thin


def test_two_tasks():
    assert forgetting([[0.9], [0.6, 0.8]]) == pytest.approx(0.3)
    assert backward_transfer([[0.9], [0.6, 0.8]]) == pytest.approx(-0.3)


def test_one_task():
    assert forgetting([[0.9]]) == backward_transfer([[0.9]]) == 0


def test_forgetting_starts_from_the_best_and_transfer_from_the_first():
    rows = [[0.5], [0.9, 0.7], [0.6, 0.7, 1.0]]  # the second task adds nothing to either mean
    assert forgetting(rows) == pytest.approx(0.3 / 2)
    assert backward_transfer(rows) == pytest.approx(0.1 / 2)


def test_thinning_drops_what_json_cannot_hold():
    points = [(at, 9.0 if at == 4321 else 0.0) for at in range(5000)] + [(5000, float("nan"))]
    assert len(thin(points)) <= TRACE_POINTS
    assert thin(points)[-1] == (4999, 0)
    assert thin(points[:5]) == points[:5]


def test_worst_case_accuracy_by_hand():
    # Task 0 dips to 20 after it ended; task 1's 10 was before its end, so its lowest is 60.
    rows = [[5], [90], [20, 10], [70, 95], [50, 60, 30], [80, 85, 100]]
    assert metrics.worst_case_accuracy(rows) == pytest.approx((20 + 60 + 100) / 3)
    assert metrics.worst_case_accuracy([[10], [70]]) == 70


def test_the_area_weights_each_value_by_its_samples():
    assert metrics.anytime_area([100, 200, 250], [90, 60, 30]) == pytest.approx(66)
