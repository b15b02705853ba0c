"""Each rule of the verdicts and the tables, on made-up runs with a known answer."""

import re

import pytest
from scipy import stats

from oddl.report.loading import SuiteResults
from oddl.report.published import published_in
from oddl.report.stats import Sample, holm, welch_interval
from oddl.report.summary import finding, summary
from tests.report.made_up import TASK, around
from tests.report.test_claims import judged, mixture, sweep, verdicts
from tests.report.test_figures import drawn


def test_holm_by_hand():
    # Against 0.05/4, 0.05/3 and 0.05/2; once one is kept, so are all larger ones.
    assert holm([0.03, 0.012, 0.04, 0.016]) == [False, True, False, True]


def test_the_p_value_is_welchs():
    first, second = [94.1, 95.0, 93.2, 96.4], [92.0, 93.3, 91.8]
    gap = Sample(first).mean - Sample(second).mean
    expected = stats.ttest_ind(first, second, equal_var=False).pvalue
    assert welch_interval(Sample(first), Sample(second)).p_value(gap) == pytest.approx(expected)


def test_a_claim_that_holds_as_far_as_it_was_run_is_incomplete(suite):
    sweep(suite, "batch-size", "oddl-s", "batch_size", {10: around(95), 20: around(95), 50: [None]})
    assert verdicts(suite, 7) == {
        "overall": "incomplete",
        "Batch 20": "holds",
        "Batch 50": "not run",
    }


@pytest.mark.parametrize(("rival", "verdict"), [(95.3, "inconclusive"), (97, "does not hold")])
def test_one_narrow_loss_among_many_comparisons_fails_no_claim(suite, rival, verdict):
    # A gap of 0.3 at a spread of 0.1 has p = 0.02: enough alone, but not among twelve.
    for number, value in enumerate(published_in("selection")):
        mean = 95 if value.method == "oddl-s" else 60 + number
        is_rival = (value.method, value.benchmark) == ("oddl-gss", "split-mnist")
        suite.add("selection", value.method, around(rival if is_rival else mean), value.benchmark)
    rows = judged(suite, 2)
    assert rows["overall"]["verdict"] == verdict
    evidence = rows["ODDL-S on Split MNIST"]["evidence"]
    assert ("Holm's correction for the claim's 12" in evidence) == (verdict == "inconclusive")


@pytest.mark.parametrize(("spread", "too_wide"), [(0.1, "False"), (3, "True")])
def test_a_cell_says_when_our_interval_is_too_wide_to_tell(suite, spread, too_wide):
    suite.add("accuracy", "mir", around(93.2, spread))
    suite.declare("cells")
    (row,) = (row for row in suite.rows("cells") if row["n"] == "3")
    assert (row["verdict"], row["too_wide_to_tell"]) == ("reproduced", too_wide)


def test_claim_9_is_judged_at_the_papers_threshold(suite):
    suite.add("accuracy", "oddl-s", mixture(95, 20))
    suite.add("paper-threshold", "oddl-s", mixture(95, 7), swept={"threshold": 0.2})
    assert verdicts(suite, 9)["Split MNIST at λ 0.2"] == "holds"


def test_an_interval_for_a_share_stays_within_0_and_1(suite):
    found = [[(TASK * task + 50, 1) for task in range(1, last)] for last in (5, 5, 2)]
    suite.add("shift", "oddl-s", [{"traces": {"expansions": times}} for times in found])
    assert "Recall 0.75 [0.00, 1.00]" in judged(suite, 8)["Split MNIST: recall"]["evidence"]


def test_only_rows_under_the_same_conditions_are_ranked(suite):
    suite.add("same-protocol", "mir", around(90))
    suite.add("same-protocol", "gss", around(91))
    suite.add("same-protocol", "a", around(99), protocol="gmed")
    suite.add("same-protocol", "b", around(99), pretrained=True)
    suite.add("same-protocol", "c", around(99), settings={"memory": 9000})
    ranks = {row["method"]: row["rank"] for row in suite.rows("same-protocol")}
    assert ranks == {"gss": "1", "mir": "2", "a": "", "b": "", "c": ""}


def test_a_cell_that_pools_precisions_and_devices_says_so(suite):
    place = {"commit": None, "versions": {}, "hardware": "x", "threads": 1}
    other = {"environment": place | {"device": "cuda", "precision": "bfloat16"}}
    suite.add("accuracy", "mir", [90, other])
    suite.build("accuracy")
    assert "n = 2, mixed precisions, mixed devices" in suite.text("accuracy", "md")


def test_the_best_is_bold_with_those_that_cannot_be_told_from_it(suite):
    suite.declare("mine", view="table").columns = ["anytime_accuracy", "forgetting"]
    for method, mean, lost, more in (
        ("a", 90, 9, {}),
        ("b", 89.9, 8, {}),
        ("c", 80, 1, {}),
        ("d", 99, 0, {"pretrained": True}),
    ):
        pairs = zip(around(mean), around(lost), strict=True)
        suite.add(
            "mine", method, [{"anytime_accuracy": a, "forgetting": f} for a, f in pairs], **more
        )
    suite.build("mine")
    assert re.findall(r"\*\*([\d.]+) ±", suite.text("mine", "md")) == ["90.00", "89.90", "1.00"]
    assert "D‡" in suite.text("mine", "md")


def test_another_papers_cell_gets_the_same_rule(suite):
    suite.declare("other", view="replication")
    for mean in (84, 85):
        suite.add("other", "mir", around(mean), variant=str(mean), quoted=(80.4, 1.9))
    assert [row["verdict"] for row in suite.rows("other")] == ["reproduced", "higher"]


@pytest.mark.parametrize(("per_task", "blames_routing"), [(70, True), (42, False)])
def test_the_summary_follows_the_records(suite, per_task, blames_routing):
    suite.add("accuracy", "oddl-s", around(95.5))
    missing = [{"accuracy": a, "routed_accuracy": {"task": per_task}} for a in around(40)]
    suite.add("accuracy", "oddl-s", missing, "split-cifar10")
    suite.add("plus", "oddl-plus", around(75), "split-cifar10")
    results = SuiteResults(suite.manifest)
    text = " ".join([*finding(results), *summary(results)])
    assert "digits, the paper's method reaches its published accuracy." in text
    assert "photographs, the paper's method falls 13 percentage points short" in text
    assert "1 reproduce, 0 come out higher and 1 lower" in text
    assert "75.0 (3 seeds) on Split CIFAR10" in text
    assert ("That gap closes" in text) == blames_routing


@pytest.mark.parametrize(
    ("seeds", "gap", "caveat"), [(around(40), "13", "."), ([40], "13 to 17", ", on too few runs")]
)
def test_one_seed_counts_in_the_stated_gap_only_where_no_cell_has_three(suite, seeds, gap, caveat):
    suite.add("accuracy", "oddl-s", seeds, "split-cifar10")
    suite.add("accuracy", "oddl-s", [10], "split-cifar100")
    sentence = finding(SuiteResults(suite.manifest))[0]
    assert f"falls {gap} percentage points short of its published accuracy{caveat}" in sentence


@pytest.mark.parametrize(("accuracy", "is_named"), [(10, True), (14, False), (20, False)])
def test_the_finding_names_one_seed_that_misses_by_more_than_the_rest(suite, accuracy, is_named):
    suite.add("accuracy", "oddl-s", around(40), "split-cifar10")
    suite.add("accuracy", "oddl-s", [accuracy], "split-cifar100")
    hints = [each for each in finding(SuiteResults(suite.manifest)) if "CIFAR100" in each]
    hint = "On Split CIFAR100 it falls 17 points short, on too few runs to be sure."
    assert hints == [hint] * is_named


def test_a_users_experiment_comes_first_and_tuning_is_folded(suite):
    suite.add("accuracy", "mir", around(93))
    suite.declare("search", view="tuning").is_tuning = True
    suite.declare("mine", view="table").is_own = True
    suite.build("report")
    page = suite.manifest.report.read_text()
    assert page.index('id="mine"') < page.index('class="summary"') < page.index('id="accuracy"')
    assert re.search(r'<details.*>\s*<summary>search</summary>\s*<section id="search"', page)


def test_a_panel_with_one_point_spans_its_planned_values(suite):
    suite.declare("memory", "figure")
    sweep(suite, "memory", "mir", "memory", {100: [None], 1000: [40]})
    low, high = drawn(suite, "memory").axes[0].get_xlim()
    assert 50 < low < 100 < 1000 < high < 2000


def test_no_two_methods_of_a_figure_share_a_colour_and_a_curve_is_their_mean(suite):
    suite.declare("curves", "figure", "curve")
    for number in range(20):
        seeds = [{"traces": {"accuracy_on_seen": [(10, 90), (20, number + d)]}} for d in (0, 2)]
        suite.add("curves", f"method {number}", seeds)
    lines = drawn(suite, "curves").axes[0].lines
    assert len({line.get_color().lower() for line in lines}) == 20
    assert lines[5].get_xydata().tolist() == [[10, 90], [20, 6]]


def test_a_label_in_chinese_gets_a_font_or_a_message(suite, capsys, recwarn):
    suite.declare("memory", "figure")
    suite.add("memory", "mine", [50], swept={"memory": 1}, method_label="回放")
    suite.build("memory")
    has_boxes = any("missing from font" in str(warning.message) for warning in recwarn)
    assert has_boxes == ("No installed font has 回放" in capsys.readouterr().err)
