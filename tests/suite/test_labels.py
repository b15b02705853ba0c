"""Cells that differ get rows of their own."""

from pathlib import Path

import pytest

from oddl.report.build import build_table
from oddl.report.loading import SuiteResults
from tests.suite.test_plan import elsewhere, plan  # noqa: F401
from tests.suite.test_versions import SOURCES, write_data

PLAIN = {"methods": "oddl-s", "benchmarks": "split-mnist"}


def section(*grids, name="mine", **changes):
    return build_table(SuiteResults(plan(*grids, **changes).manifest), name).sections[0]


@pytest.mark.parametrize(
    ("first", "second", "variants"),
    [
        ({"settings": {"lr": 0.5}}, {"settings": {"lr": 1}}, [" (lr = 0.5)", " (lr = 1)"]),
        ({}, {"settings": {"memory": 5}}, [" (memory = 2,000)", " (memory = 5)"]),
        ({}, {"settings": {"preset": "quick"}}, ["", " (preset = quick)"]),
        ({"seeds": "0,1"}, {"seeds": 7}, [" (seeds 0, 1)", " (seeds 7)"]),
        ({}, {"settings": {"memory": 2000}}, [""]),
        ({"sweep": {"memory": 5}}, {"sweep": {"memory": 9}, "settings": {"lr": 1}}, ["", ""]),
        ({}, {"benchmarks": "split-cifar10", "settings": {"lr": 0.5}}, [""]),
    ],
)
def test_grids_of_one_method_are_named_by_what_differs(first, second, variants):
    rows = section(PLAIN | first, PLAIN | second).rows
    assert [row[0].text for row in rows] == [f"ODDL-S{variant}" for variant in variants]


def test_classes_and_data_sets_of_one_name_are_named_by_their_files():
    for version, folder in enumerate("ab"):
        Path(folder).mkdir()
        Path(folder, "m.py").write_text(SOURCES["method"].format(version))
        write_data(version, f"{folder}/my.npz")
    both = {"methods": "a/m.py:f,b/m.py:f", "benchmarks": "a/my.npz,b/my.npz"}
    for found in (section(both), section(name="accuracy", only="accuracy", **both)):
        assert [row[0].text for row in found.rows[-2:]] == ["a/m.py:f", "b/m.py:f"]
        assert [group for group, _ in found.spans()[-2:]] == ["a/my.npz", "b/my.npz"]


def test_own_data_adds_no_variant_to_the_papers_rows():
    write_data(0)

    def names(**changes):
        experiments = plan(only="accuracy,same-protocol", **changes).manifest.experiments.values()
        return {(cell.method, cell.variant) for each in experiments for cell in each.cells}

    assert names(benchmarks="my.npz") == names()
