"""Every row, swept value and mark reaches every format."""

import itertools

import pytest

from oddl.report.formats.latex_text import escape
from tests.report.made_up import whole_paper
from tests.report.test_figures import drawn, words

CURVE = {"traces": {"accuracy_on_seen": [(10, 90), (20, 50)]}}
ELSEWHERE = {"commit": None, "versions": {}, "hardware": "x", "threads": 1}
ON_A_GPU = {"environment": ELSEWHERE | {"device": "cuda", "precision": "bfloat16"}}


@pytest.mark.parametrize("key", ["n", "status", "label", "accuracy_mean", "scale_note"])
def test_a_swept_setting_named_like_a_column_gets_its_own(suite, key):
    suite.declare("mine", view="table")
    suite.manifest.scale_note = "Small."
    for value in (7, None):
        suite.add("mine", "mir", [50], swept={key: value})
    rows = suite.rows("mine")
    assert [row[f"setting_{key}"] for row in rows] == ["7", "none"]
    assert rows[0][key] == rows[1][key]


@pytest.mark.parametrize(("method", "is_marked"), [("mir", True), ("slda", False)])
def test_pooled_seeds_are_marked_in_every_format_where_rounding_matters(suite, method, is_marked):
    suite.declare("mine", view="table")
    suite.declare("figure", "figure", "sweep")
    for name in ("mine", "figure"):
        suite.add(name, method, [90, ON_A_GPU], swept={"lr": 1})
    suite.build("mine")
    texts = [suite.text("mine", suffix) for suffix in ("csv", "md", "tex")]
    for text in (*texts, words(drawn(suite, "figure"))):
        assert ("mixed precisions" in text, "mixed devices" in text) == (is_marked, is_marked)


def test_every_figure_marks_a_method_that_is_told_the_boundaries(tmp_path):
    suite = whole_paper(tmp_path, lambda _, benchmark: benchmark == "split-mnist")
    for experiment in suite.manifest.experiments.values():
        for cell in experiment.cells:
            cell.uses_boundaries = True
    for name, experiment in suite.manifest.experiments.items():
        if experiment.kind == "figure" and experiment.view != "arrivals":  # which shows no method
            text = words(drawn(suite, name))
            assert "† uses task boundaries" in text, name
            assert text.count("†") > 1, name


@pytest.mark.parametrize("view", ["sweep", "curve"])
def test_every_line_of_one_method_has_its_own_name_and_look(suite, view):
    suite.declare("mine", "figure", view)
    others = [{"protocol": "gmed"}, {"settings": {"score_on": "validation"}}]
    for fields in [*({"variant": str(number)} for number in range(7)), {}, *others]:
        suite.add("mine", "mir", [CURVE], swept={"lr": 1}, **fields)
    lines = drawn(suite, "mine").legends[0].get_lines()
    assert len({(line.get_color(), line.get_linestyle()) for line in lines}) == 10


@pytest.mark.parametrize("values", [[0, 0.001, 0.01, 1], [1000, 1100, 1200, 9000], [*range(20)]])
def test_crowded_values_all_keep_a_legible_label(suite, values):
    suite.declare("mine", "figure", "sweep")
    for benchmark in ("split-mnist", "split-cifar10"):
        for value in values:
            suite.add("mine", "mir", [50], benchmark, swept={"k": value})
    labels = drawn(suite, "mine").axes[0].get_xticklabels()
    assert [label.get_text() for label in labels] == [f"{value:,}" for value in values]
    boxes = [label.get_window_extent() for label in labels]
    assert all(left.x1 <= right.x0 for left, right in itertools.pairwise(boxes))


@pytest.mark.parametrize(("kind", "view"), [("figure", "arrivals"), ("table", "shifts")])
def test_views_with_labels_of_their_own_name_the_swept_values(suite, kind, view):
    suite.declare("mine", kind, view)
    for share in (50, 90):
        swept = {"disjoint_percent": share}
        suite.add("mine", "mir", [{"class_arrivals": [[1]]}], swept=swept, settings=swept)
    suite.build("mine")
    text = words(drawn(suite, "mine")) if kind == "figure" else suite.text("mine", "md")
    assert all(f"percent = {share}" in text for share in (50, 90))


def test_greek_letters_are_typeset():
    assert escape("αλΩΑ") == r"$\alpha$$\lambda$$\Omega$$A$"
    assert "U+" not in escape("".join(map(chr, range(ord("α"), ord("ω") + 1))))
