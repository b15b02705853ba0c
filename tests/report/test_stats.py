import numpy as np
import pytest
from scipy import stats

from oddl.report.claims.detection import Detection, detect, detect_by_clock
from oddl.report.stats import Sample, best_and_its_equals, mean_interval, welch_interval
from oddl.report.text import duration, magnitude, number

ENDS = [1000, 2000, 3000, 4000, 5000]


def test_the_spread_is_the_sample_standard_deviation():
    sample = Sample([1, None, 3, 5])
    assert (sample.n, sample.mean, sample.std) == (3, 3, 2)
    assert Sample([1]).std is None


def test_welch_agrees_with_scipy_on_unequal_sizes_and_spreads():
    first, second = [94.1, 95.0, 93.2, 96.4, 94.9], [90.0, 90.3, 89.8]
    expected = stats.ttest_ind(first, second, equal_var=False).confidence_interval(0.95)
    interval = welch_interval(Sample(first), Sample(second))
    assert (interval.low, interval.high) == pytest.approx(tuple(expected))


def test_the_interval_of_a_mean():
    interval = mean_interval(Sample([1, 2, 3]))  # t = 4.3027 at two degrees of freedom
    assert (interval.low, interval.high) == pytest.approx((-0.4841, 4.4841), abs=1e-4)


def test_constant_samples_give_a_point():
    interval = welch_interval(Sample([7] * 3), Sample([5] * 3))
    assert (interval.low, interval.high) == (2, 2)


def test_two_seeds_give_no_interval():
    assert mean_interval(Sample([1, 2])) is None
    assert welch_interval(Sample([1, 2, 3]), Sample([1, 2])) is None


@pytest.mark.parametrize(("rows", "seeds", "tables"), [(3, 5, 2000), (6, 5, 1000), (10, 10, 400)])
def test_equal_rows_lose_their_bold_in_at_most_5_per_cent_of_tables(rows, seeds, tables):
    draws = np.random.default_rng(0).normal(size=(tables, rows, seeds))
    bold = [len(best_and_its_equals(dict(enumerate(map(Sample, table))))) for table in draws]
    assert 0.01 < np.mean(np.array(bold) < rows) <= 0.05


def test_a_row_far_behind_is_not_bold():
    for table in np.random.default_rng(0).normal(size=(50, 6, 5)):
        table[0] -= 8
        assert 0 not in best_and_its_equals(dict(enumerate(map(Sample, table))))


def test_detection_by_hand():
    # Early, a hit, a repeat, on the boundary itself, the window's last sample, too late.
    found = detect([500, 1100, 1150, 2000, 3200, 4201], ENDS)
    assert found == Detection(precision=2 / 6, recall=2 / 4, delay=150)
    assert detect([], ENDS) == Detection(precision=0, recall=0, delay=None)


def test_a_clock_detects_by_chance():
    # A window of 200 holds a tick of a clock with period 1,000 for a fifth of its offsets.
    clock = detect_by_clock(5, ENDS)
    assert (clock.recall, clock.precision, clock.delay) == pytest.approx((0.2, 0.16, 100))


def test_numbers_as_text():
    assert [magnitude(v) for v in (0, 478_410, 999_600, 3_520_000)] == ["0", "478K", "1M", "3.52M"]
    assert [duration(v) for v in (45, 600, 7200, 3.6e6)] == ["45 s", "10 min", "2.0 h", "1,000 h"]
    assert [number(-0.001), number(-1.5, signed=True)] == ["0.00", "−1.50"]
