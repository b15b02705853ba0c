import pytest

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


def test_thinning_keeps_peaks_and_drops_what_json_cannot_hold():
    points = [(at, 9.0 if at == 4321 else 0.0) for at in range(5000)] + [(5000, float("nan"))]
    assert len(thin(points)) <= TRACE_POINTS
    assert (4321, 9.0) in thin(points)
    assert thin(points[:5]) == points[:5]
