"""Which winner a grid gets, on sweeps whose scores are made up."""

from pathlib import Path

import pytest

from oddl.base.errors import UserError
from oddl.report.build import build_table
from oddl.report.loading import SuiteResults
from oddl.results.records import write
from tests.report.made_up import make_record
from tests.suite.test_plan import elsewhere, plan  # noqa: F401
from tests.suite.test_versions import write_data

RATES = [0.01, 0.1, 1]


def planned(searches, grid, best_rate, **changes):
    """A run scores more with more memory, and at the rate that `best_rate` gives its settings."""
    common = {"methods": "reservoir", "benchmarks": "split-mnist", "seeds": 0}
    grids = [common | {"sweep": {"lr": RATES}} | search for search in searches]
    for each in grids:
        each["settings"] = each.get("settings", {}) | {"score_on": "validation"}
    experiments = {
        "search": {"view": "tuning", "grids": grids},
        "mine": {"grids": [common | {"tuned_by": "search"} | grid]},
    }
    for cell in plan(experiments=experiments).manifest.experiments["search"].cells:
        score = cell.settings["memory"] / 100 + 9 * (
            cell.settings["lr"] == best_rate(cell.settings)
        )
        (slot,) = cell.slots
        write(slot.record, make_record(cell, 0, name=slot.run, accuracy=score))
    return plan(experiments=experiments, **changes).manifest


def used(manifest, *keys):
    return [tuple(c.settings[key] for key in keys) for c in manifest.experiments["mine"].cells]


@pytest.mark.parametrize("is_swept", [False, True])
@pytest.mark.parametrize(
    ("key", "values"),
    [
        ("memory", [100, 2000]),
        ("stream", ["si-blurry", "tasks"]),
        ("dataset", ["mnist-5k", "mnist"]),
        ("network", ["slim-resnet", "mlp"]),
    ],
)
def test_each_cell_gets_the_winner_of_its_own_settings(key, values, is_swept):
    def best(settings):
        return 0.1 if settings[key] == values[0] else 1

    searches = [{"settings": {key: value}} for value in values]
    searches = [{"sweep": {"lr": RATES, key: values}}] if is_swept else searches
    manifest = planned(searches, {"sweep": {key: values}}, best)
    assert used(manifest, key, "lr") == [(values[0], 0.1), (values[1], 1)]
    search = build_table(SuiteResults(manifest), "search")
    assert key == "network" or [row["lr"] for row in search.data if row["best"]] == [0.1, 1]


def test_a_grid_keeps_its_default_memory_though_a_larger_one_scores_more():
    manifest = planned([{"sweep": {"lr": RATES, "memory": [2000, 5000]}}], {}, lambda _: 0.1)
    assert used(manifest, "memory", "lr") == [(2000, 0.1)]


def test_a_sweep_on_a_shorter_stream_applies():
    manifest = planned([{"settings": {"samples_per_task": 50}}], {}, lambda _: 0.1)
    assert used(manifest, "samples_per_task", "lr") == [(None, 0.1)]


@pytest.mark.parametrize(
    ("grid", "cause"),
    [
        ({"settings": {"memory": 50}}, "with memory = 50, only with memory = 2,000"),
        ({"benchmarks": "fuzzy-mnist"}, "with fuzzy = ramp"),
        ({"benchmarks": "my.npz"}, "with dataset = ./my.npz"),
        ({"settings": {"LR": 0.5}}, "with lr = 0.5"),
        ({"settings": {"lr": 0.1}}, "nothing to choose.*sweeps lr"),
    ],
)
def test_a_grid_that_has_no_winner_of_its_own_is_refused(grid, cause):
    write_data(0, Path("my.npz"))
    with pytest.raises(UserError, match=cause):
        planned([{}], grid, lambda _: 0.1)


def test_tables_name_each_winner_and_say_which_lies_at_the_edge():
    manifest = planned(
        [{"sweep": {"lr": RATES, "memory": [100, 500]}}],
        {"sweep": {"memory": [100, 500]}},
        lambda settings: 0.1 if settings["memory"] == 100 else 1,
        settings={"lr": 0.7},
    )
    mine, search = (build_table(SuiteResults(manifest), name) for name in ("mine", "search"))
    assert (
        "Chosen on validation data: lr = 0.1 for reservoir at memory = 100; lr = 1 for reservoir "
        "at memory = 500 (lr at the edge of its grid)."
    ) in mine.notes
    assert [row["tuned"] for row in mine.data] == [
        "lr = 0.1",
        "lr = 1 (lr at the edge of its grid)",
    ]
    assert [row["at_the_edge"] for row in search.data if row["best"]] == ["", "lr"]
    assert "memory = 500 on Split MNIST has lr at the edge" in search.notes[0]
    assert "0.7" not in mine.scale_note
