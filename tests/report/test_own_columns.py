"""Traces and sizes in a user's tables and figures, and tables that go into a paper."""

import re

import pytest

from oddl import UserError
from oddl.report.figures.canvas import Canvas
from oddl.report.figures.curves import curve
from oddl.report.loading import SuiteResults
from oddl.suite.config import load_config
from oddl.suite.plan import Plan
from tests.report.made_up import around


@pytest.fixture
def traced(suite):
    mine = suite.declare("mine", view="table")
    mine.columns, mine.figure = ["accuracy", "parameters", "trace:a_b"], "trace:a_b"
    traces = [[(10, 4), (30, 0.001)], [(20, 2), (30, 7), (30, 0.003)]]
    suite.add("mine", "a", [{"traces": {"a_b": points}} for points in traces])
    suite.add("mine", "b", [40, 41])
    return suite


def drawn(suite):
    canvas = Canvas(SuiteResults(suite.manifest).experiment("mine"))
    curve(canvas)
    return canvas


def test_a_traces_last_value_is_a_column(traced):
    assert [row["trace:a_b_mean"] for row in traced.rows("mine")] == ["0.002", ""]
    assert "| 478K | 0.00200 ± 0.00141 |" in traced.text("mine", "md")


def test_a_trace_is_drawn_over_seeds_that_record_at_different_times(traced):
    canvas = drawn(traced)
    (line,) = canvas.figure.axes[0].lines
    assert line.get_xydata().tolist() == [[20, 3], [30, 0.002]]
    assert "Without this trace: B." in canvas.notes


def test_a_misspelt_trace_is_named_with_those_that_exist(traced):
    mine = traced.manifest.experiments["mine"]
    mine.columns, mine.figure = ["accuracy", "trace:ab"], "trace:ab"
    traced.build("mine")
    note = "No run has the trace 'ab'. They have a_b."
    assert note in traced.text("mine", "md").replace("\\", "")
    assert drawn(traced).notes == [note]


def test_latex_says_once_what_is_the_same_in_every_row(traced):
    traced.build("mine")
    latex = traced.text("mine", "tex")
    assert r"Method & accuracy (\%) & a\_b \\" in latex
    assert "In every row, Protocol: cope; Split MNIST, parameters: 478K." in latex


def test_latex_keeps_equal_results_and_a_column_that_differs_between_sections(suite):
    suite.declare("mine", view="replication")
    for method in "ab":
        suite.add("mine", method, [50])
        suite.add("mine", method, [50], "permuted-mnist", protocol="gmed")
    suite.build("mine")
    assert "Method & Protocol & Measured" in suite.text("mine", "tex")


@pytest.mark.parametrize(("third", "bold"), [(89.8, ["90.00"]), (70, ["90.00", "89.90"])])
def test_only_the_best_mean_is_bold_if_the_test_tells_no_row_from_it(suite, third, bold):
    suite.declare("mine", view="table")
    for method, mean in zip("abc", (90, 89.9, third), strict=True):
        suite.add("mine", method, around(mean, 1))
    suite.build("mine")
    text = suite.text("mine", "md")
    assert re.findall(r"\*\*([\d.]+) ±", text) == bold
    assert ("cannot tell any row from the best (A on Split MNIST)" in text) == (len(bold) == 1)


def configured(**declared):
    return load_config({"only": "mine", "experiments": {"mine": declared}})


@pytest.mark.parametrize("keys", [{"figure": "trace:x"}, {"kind": "figure", "view": "trace:x"}])
def test_a_config_names_a_trace_for_a_figure(keys):
    mine = configured(**keys).outline().experiments["mine"]
    assert (mine.figure_view, mine.trace) == ("curve", "x")


def test_a_trace_picks_no_winner():
    with pytest.raises(UserError, match="Put a score such as accuracy first"):
        configured(view="tuning", columns=["trace:loss"])


def test_a_job_is_called_as_its_row_is(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    grid = {"methods": "mir", "benchmarks": "split-mnist", "label": "slow", "sweep": {"lr": [0.01]}}
    plan = Plan(configured(grids=[grid | {"settings": {"dataset": "mnist-5k"}}]))
    job = plan.job(plan.missing(["mine"])[0])
    assert str(job) == "MIR (slow), lr = 0.01 on Split MNIST, seed 0"
