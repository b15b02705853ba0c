"""The benchmark's bookkeeping. Timings are never tested."""

import shutil
import warnings

import pytest
from helpers import CHECKOUT

from benchmarks.contender import PRECISIONS, SLICES, Contender, Slice
from benchmarks.page import refresh_page
from benchmarks.race import Work, measure, summary
from oddl.base.errors import UserError


def test_every_contender_does_the_same_steps():
    settings = {"dataset": "mnist-5k", "samples_per_task": 120}
    slices = measure(Work("split-mnist", ("eager", "reservoir"), settings, passes=2))
    assert [sum(part.steps for part in own) for own in slices.values()] == [120, 120]


@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_precision_contends_as_replay_in_that_precision(precision):
    with warnings.catch_warnings():  # a contender silences them
        contender = Contender(precision, "split-mnist", {"dataset": "mnist-5k"})
    assert contender.method.learner.settings.precision == precision


def test_ratios_are_per_step_and_per_pass():
    def steady(steps, seconds, components=None):
        return [Slice(steps, seconds, components, 100)] * SLICES

    slices = {"eager": steady(1, 0.002) * 2, "oddl": steady(5, 0.02, 2) + steady(5, 0.04, 3)}
    ours = summary(Work("split-mnist", tuple(slices), passes=2), slices)["oddl"]
    assert (ours["ms_per_step"], ours["times_eager"]) == (6, 3)
    assert (ours["times_eager_per_pass"], ours["components_per_pass"]) == ([2, 4], [2, 3])


def test_the_page_shows_the_stored_measurements(tmp_path):
    committed, page = CHECKOUT / "docs" / "performance.md", tmp_path / "page.md"
    shutil.copy(committed, page)
    refresh_page(page, tmp_path)
    assert page.read_bytes() != committed.read_bytes()
    refresh_page(page, CHECKOUT / "results" / "benchmarks")
    assert page.read_bytes() == committed.read_bytes()


def test_a_page_without_markers_is_refused_and_kept(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("<!-- times:start -->mine<!-- times:end -->")
    with pytest.raises(UserError, match="passes:start"):
        refresh_page(page, tmp_path)
    assert "mine" in page.read_text()
