"""The benchmark's bookkeeping. Timings are never tested."""

import shutil

import pytest
from helpers import CHECKOUT

from benchmarks.contender import SLICES, Slice
from benchmarks.page import refresh_page
from benchmarks.race import Work, measure, summary
from oddl.base.errors import UserError


def test_every_contender_does_the_same_steps():
    settings = {"dataset": "mnist-5k", "samples_per_task": 120}
    slices = measure(Work("split-mnist", ("eager", "reservoir@pytorch"), settings))
    assert [sum(part.steps for part in own) for own in slices.values()] == [60, 60]


def test_speeds_are_per_step():
    slices = {"eager": [Slice(1, 0.012, 100)] * SLICES, "oddl": [Slice(5, 0.02, 100)] * SLICES}
    assert summary(slices)["oddl"] == {"ms_per_step": 4, "speed": 3, "peak_mb": 100}


def test_the_page_shows_the_stored_measurements(tmp_path):
    committed, page = CHECKOUT / "docs" / "performance.md", tmp_path / "page.md"
    shutil.copy(committed, page)
    refresh_page(page, tmp_path)
    assert page.read_bytes() != committed.read_bytes()
    refresh_page(page, CHECKOUT / "results" / "benchmarks")
    assert page.read_bytes() == committed.read_bytes()


def test_a_page_without_markers_is_refused_and_kept(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("<!-- replay:start -->mine<!-- replay:end -->")
    with pytest.raises(UserError, match="paths:start"):
        refresh_page(page, tmp_path)
    assert "mine" in page.read_text()
