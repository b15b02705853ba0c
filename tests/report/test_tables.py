import pytest

from oddl.report.published import published_values
from tests.report.made_up import around


def line(suite, name, start):
    (found,) = (row for row in suite.text(name, "md").splitlines() if row.startswith(f"| {start}"))
    return found


def cell_row(suite, table, method, benchmark="split-mnist"):
    suite.declare("cells")
    wanted = (table, method, benchmark)
    (row,) = (r for r in suite.rows("cells") if (r["table"], r["method"], r["benchmark"]) == wanted)
    return row


def test_a_cell_is_recomputed_from_its_records(suite):
    suite.add("accuracy", "oddl-s", [90, 92, 94, 96, None])
    (row,) = suite.rows("accuracy")
    assert (row["n"], row["missing"], row["status"]) == ("4", "1", "partial")
    assert float(row["accuracy_mean"]) == 93
    assert float(row["accuracy_std"]) == pytest.approx((20 / 3) ** 0.5)
    expected = "| ODDL-S | cope | 93.00 ± 2.58 (n = 4 of 5) | *95.75 ± 0.05* |"
    assert line(suite, "accuracy", "ODDL-S") == expected


def test_diverged_and_corrupt_seeds_show_and_are_not_averaged(suite, capsys):
    cell = suite.add("accuracy", "mir", [90, "diverged", "corrupt", 92])
    suite.add("accuracy", "gss", ["diverged"] * 2)
    suite.add("accuracy", "gem", [None], uses_boundaries=True)
    assert [row["status"] for row in suite.rows("accuracy")] == ["partial", "diverged", "not run"]
    assert "91.00 ± 1.41 (n = 2 of 4, 1 diverged, 1 corrupt)" in line(suite, "accuracy", "MIR")
    assert "| diverged (n = 0 of 2, 2 diverged) |" in line(suite, "accuracy", "GSS")
    assert "| not run | *93.25 ± 0.36* |" in line(suite, "accuracy", "GEM†")
    name = cell.slots[2].record.name
    assert name in capsys.readouterr().err
    for suffix in ("csv", "md", "tex"):
        assert name in suite.text("accuracy", suffix)
        assert str(suite.folder) not in suite.text("accuracy", suffix)


@pytest.mark.parametrize(
    "difference",
    [
        {"protocol": "gmed"},
        {"variant": "wider"},
        {"swept": {"lr": 0.1}},
        {"benchmark": "mine.npz"},
        {"settings": {"score_on": "validation"}},
    ],
)
def test_a_published_value_belongs_to_its_own_cell_only(suite, difference):
    suite.add("accuracy", "mir", around(93), **difference)
    assert suite.rows("accuracy")[0]["published_mean"] == ""
    assert cell_row(suite, "accuracy", "mir")["verdict"] == "not run"


def test_a_built_in_method_under_a_users_label_has_no_published_value(suite):
    suite.add("accuracy", "mir", [None])
    suite.add("accuracy", "mir", around(93), method_label="my MIR")
    assert [row["published_mean"] for row in suite.rows("accuracy")] == ["93.2", ""]
    assert cell_row(suite, "accuracy", "mir")["verdict"] == "not run"


@pytest.mark.parametrize(
    ("method", "protocol", "seeds", "verdict"),
    [
        ("mir", "cope", around(91.2), "reproduced"),  # published 93.20 ± 0.36: exactly 2 below
        ("mir", "cope", around(91.1), "lower"),
        ("mir", "cope", around(95.3), "higher"),
        ("er-gmed", "gmed", around(79.0), "reproduced"),  # 82.67 ± 1.90 allows 3.8
        ("er-gmed", "gmed", around(78.8), "lower"),
        ("mir", "cope", [93.2, 93.2, "diverged"], "too few seeds"),
        ("mir", "cope", [None] * 5, "not run"),
    ],
)
def test_the_rule_for_reproduction(suite, method, protocol, seeds, verdict):
    suite.add("accuracy", method, seeds, protocol=protocol)
    assert cell_row(suite, "accuracy", method)["verdict"] == verdict


def test_cells_has_one_row_per_published_value(suite):
    suite.declare("cells")
    rows = suite.rows("cells")
    assert len(rows) == len(published_values()) == 108
    columns = "table method benchmark protocol n mean std published_mean published_std verdict"
    assert list(rows[0]) == [*columns.split(), "interval_low", "interval_high", "too_wide_to_tell"]
    assert {(row["n"], row["mean"], row["verdict"]) for row in rows} == {("0", "", "not run")}
    assert all("Table" in value.source for value in published_values())


def test_a_small_scale_is_never_judged(suite):
    suite.manifest.scale_note = "Small scale."
    suite.add("accuracy", "mir", around(93.2))
    row = cell_row(suite, "accuracy", "mir")
    assert (row["verdict"], row["scale_note"]) == ("not judged", "Small scale.")


def test_times_of_different_machines_stay_apart(suite):
    runs = [{"train_seconds": seconds, "hardware": "slow"} for seconds in (120, 168)]
    suite.add("time", "oddl-s", [{"train_seconds": 6, "hardware": "fast"}, *runs, None])
    rows = [(r["hardware"], r["n"], float(r["minutes_mean"])) for r in suite.rows("time")]
    assert rows == [("slow", "2", 2.4), ("fast", "1", 0.1)]
    row = cell_row(suite, "time", "oddl-s")
    assert (row["verdict"], row["note"]) == ("ratio 2.00", "only the runs on slow")


def test_time_borrows_no_run_that_shared_the_machine(suite):
    suite.add("accuracy", "oddl-s", around(95))
    suite.add("time", "oddl-s", [None])
    assert suite.rows("time")[0]["minutes_mean"] == ""
    assert cell_row(suite, "time", "oddl-s")["verdict"] == "not run"


def test_parameters(suite):
    counts = {"total": 4_900_000, "classifier": 2_900_000, "vae": 2_000_000}
    suite.add("parameters", "oddl-s", [{"parameters": counts, "components": 7}])
    suite.build("parameters")
    expected = "| ODDL-S | cope | 4.9M (n = 1) | 4.87M | *490K* | 7.0 | 700K | 2.9M | 2M |"
    assert line(suite, "parameters", "ODDL-S") == expected
    assert cell_row(suite, "parameters", "oddl-s")["verdict"] == "ratio 10.00"


def test_same_protocol_ranks_each_benchmark(suite):
    suite.add("same-protocol", "gss", [None])
    suite.add("same-protocol", "gdumb", around(80))
    suite.add("same-protocol", "randumb", around(97), settings={"features": 1250})
    suite.add("same-protocol", "gss", around(30), "split-cifar10")
    rows = [(r["method"], r["rank"], r["forgetting_mean"]) for r in suite.rows("same-protocol")]
    assert rows == [
        ("randumb", "1", "5.0"),
        ("gdumb", "2", ""),
        ("gss", "", ""),
        ("gss", "1", "5.0"),
    ]
    assert "1,250 on Split MNIST" in suite.text("same-protocol", "md")


def test_routing_keeps_the_three_accuracies_apart(suite):
    suite.add("routing", "oddl", [{"accuracy": 44, "routed_accuracy": {"batch": 70, "task": 80}}])
    suite.build("routing")
    assert "| 44.00 (n = 1) | 70.00 | 80.00 |" in line(suite, "routing", "ODDL")


def test_departures_show_their_change_and_an_optional_cost(suite):
    suite.add("departures", "oddl-s", around(94, 1), variant="default")
    suite.add("departures", "oddl-s", around(90, 1), variant="changed")
    suite.add("departures", "oddl-s", [None] * 5, variant="costly", optional=True)
    suite.build("departures")
    # t = 2.776 at four degrees of freedom, times √(2/3)
    assert "−4.00 (−6.27 to −1.73)" in line(suite, "departures", "ODDL-S (changed)")
    assert "not run (optional, about 10 min a seed)" in line(suite, "departures", "ODDL-S (costly)")


def test_a_new_experiment_gets_a_row_per_swept_value(suite):
    suite.declare("mine", view="table")
    for lr, score in ((0.001, 80), (0.1, 60)):
        suite.add("mine", "oddl", [{"accuracy": score, "components": 4}], swept={"lr": lr})
    suite.add("mine", "oddl", [20], "split-cifar10", swept={"lr": 0.1})
    suite.build("mine")
    expected = "| ODDL | 0.1 | cope | 60.00 (n = 1) | 4.0 | 20.00 (n = 1) | – |"
    assert line(suite, "mine", "ODDL | 0.1") == expected


def test_tuning_marks_the_best_setting_that_never_diverged(suite):
    suite.declare("search", view="tuning")
    mixed = [{"accuracy": 70, "hardware": name} for name in "ab"]
    for lr, seeds in ((0.01, mixed), (0.1, [80, 82]), (1.0, [90, "diverged"])):
        suite.add("search", "mir", seeds, swept={"lr": lr}, settings={"score_on": "validation"})
    rows = [(row["best"], row["cpu_seconds_mean"]) for row in suite.rows("search")]
    assert rows == [("False", ""), ("True", "70.0"), ("False", "70.0")]
    assert "**81.00 ± 1.41**" in line(suite, "search", "MIR | 0.1")
    assert "validation data, not on the test set" in suite.text("search", "md")
