import pkgutil

import matplotlib.style
import numpy as np
import pytest
from matplotlib.text import Text

from oddl.report import VIEWS
from oddl.report.__main__ import main
from oddl.report.figures.canvas import Canvas
from oddl.report.figures.style import COLOURS, INK, theme
from oddl.report.loading import SuiteResults
from tests.report.made_up import around, tiles


def drawn(suite, name):
    view = VIEWS["figure"][suite.manifest.experiments[name].view]
    with matplotlib.style.context(["default", theme()]):
        canvas = Canvas(SuiteResults(suite.manifest).experiment(name))
        pkgutil.resolve_name(f"oddl.report.{view}")(canvas)
        canvas.finish()
    return canvas.figure


def words(figure):
    return " ".join(" ".join(text.get_text() for text in figure.findobj(Text)).split())


def curves(axes, colour):
    return [line.get_xydata().tolist() for line in axes.lines if line.get_color() == colour]


def test_a_sweep_plots_means_and_names_what_it_lacks(suite):
    suite.declare("memory", "figure")
    for size, seeds in ((500, [90, 94, "diverged"]), (100, around(70)), (200, [None])):
        suite.add("memory", "mir", seeds, swept={"memory": size})
    suite.add("memory", "mir", [None], "split-cifar10", swept={"memory": 100})
    figure = drawn(suite, "memory")
    (axes,) = figure.axes
    np.testing.assert_allclose(curves(axes, COLOURS["mir"])[0], [[100, 70], [500, 92]])
    assert "not run: MIR, memory = 200 on Split MNIST; Split CIFAR10." in words(figure)
    assert "diverged, not drawn: 1 of MIR, memory = 500" in words(figure)
    assert "n = 2 to 3" in words(figure)


@pytest.mark.parametrize("values", [["a$b", "$\\x$"], [False, True], [0, 10], [0.5]])
def test_a_sweep_takes_any_values_and_labels(suite, values):
    suite.declare("mine", "figure", "sweep")
    for value in values:
        settings = {"score_on": "validation"}
        suite.add(
            "mine", "m.py:M", [50], method_label="_$\\b$", swept={"k": value}, settings=settings
        )
    figure = drawn(suite, "mine")
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["_$\\b$"]
    assert len(figure.axes[0].get_xticks()) == len(values)
    assert figure.axes[0].get_ylabel() == "Validation accuracy (%)"


def test_a_sweep_over_two_settings_is_refused(suite, capsys):
    suite.declare("mine", "figure", "sweep")
    for value in (1, 2):
        suite.add("mine", "mir", [None], swept={"lr": value, "memory": value})
    assert main([str(suite.save()), "mine"]) == 1
    assert "exactly one swept setting, but has lr, memory" in capsys.readouterr().err


def test_shift_draws_the_mean_count_against_steps(suite):
    suite.declare("shift", "figure")
    seeds = [{"traces": {"components": [(0, 2), (x, 3)]}} for x in (1000, 2000)]
    suite.add("shift", "oddl-s", [*seeds, {}], settings={"batch_size": 20})
    (axes,) = drawn(suite, "shift").axes
    assert curves(axes, COLOURS["oddl-s"])[-1] == [[0, 2], [50, 2.5], [100, 3], [250, 3]]
    assert axes.get_title() == "Split MNIST (n = 2)"


def test_risk_averages_seeds_that_were_probed_at_different_points(suite):
    def seed(samples, seen):
        none = [None] * len(seen)
        return {
            "probes": {"risk": {"samples": samples, "seen": seen, "memory": none, "test": seen}}
        }

    suite.declare("risk", "figure")
    suite.add("risk", "oddl", [seed([100, 200], [0.1, 0.2]), seed([100, 300], [0.3, 0.5])])
    memory, seen, _ = drawn(suite, "risk").axes
    np.testing.assert_allclose(curves(seen, COLOURS["oddl"])[0], [[10, 0.2], [20, 0.3]])
    assert not curves(memory, COLOURS["oddl"])


def test_reproduction_plots_the_gap_to_the_paper(suite):
    suite.declare("reproduction", "figure")
    suite.add("accuracy", "mir", around(90.2, 1))  # published: 93.20
    (axes,) = drawn(suite, "reproduction").axes
    interval, mean = (np.array(line)[:, 0] for line in curves(axes, INK))
    assert [*interval, *mean] == pytest.approx([-5.484, -0.516, -3], abs=1e-3)


@pytest.mark.parametrize("damage", [{"samples": "bm90IGEgUE5H"}, {"chosen": [0]}, {"tile": None}])
def test_a_damaged_probe_is_named_and_not_drawn(suite, capsys, damage):
    row = tiles(1, 2, np.random.default_rng(0))
    data = dict.fromkeys(("samples", "originals", "reconstructions"), row)
    suite.declare("samples", "figure")
    data |= {"chosen": [0, 0], "tile": [8, 8], **damage}
    cell = suite.add("samples", "oddl-s", [{"probes": {"images": data}}])
    figure = drawn(suite, "samples")
    name = cell.slots[0].extras["images"].name
    assert name in words(figure)
    assert name in capsys.readouterr().err
    assert not figure.axes[0].images


def test_the_bound_states_its_approximations(paper):
    text = words(drawn(paper, "bound"))
    assert "reference classifiers stand in for the ideal ones" in text
    assert "lower estimate" in text
    assert "not run: GSS." in text


def test_every_figure_without_runs_says_so_and_carries_the_scale(untrained):
    for name, experiment in untrained.manifest.experiments.items():
        if experiment.kind == "figure":
            text = words(drawn(untrained, name))
            assert f"{experiment.title}: not run" in text
            assert "Small scale." in text
