"""What is allowed a run that was stored on other hardware."""

import pytest

from oddl.results.agreement import accuracies_beside, compare
from oddl.results.records import write
from oddl.training.loop import train
from oddl.training.runs import define_run


@pytest.fixture(scope="module")
def fresh():
    digits = {"dataset": "mnist-5k", "samples_per_task": 20}
    return train(define_run("finetune", "split-mnist", 0, digits))


def elsewhere(record, **changes):
    environment = record.environment.model_copy(update={"hardware": "another processor"})
    return record.model_copy(update={"environment": environment, **changes})


@pytest.mark.parametrize(
    ("network", "gap", "agrees"),
    [
        ("mlp", 1.9, True),
        ("mlp", 2.1, False),
        ("mlp", -2.1, False),
        ("slim-resnet", 4.9, True),
        ("slim-resnet", 5.1, False),
    ],
)
def test_the_tolerance_depends_on_the_network(fresh, network, gap, agrees):
    settings = fresh.settings | {"network": network}
    verdict = compare(elsewhere(fresh, accuracy=fresh.accuracy + gap, settings=settings), fresh)
    assert verdict[0] == agrees
    assert "weaker check" in verdict[1]


@pytest.mark.parametrize(("gap", "agrees"), [(7.9, True), (8.1, False)])
def test_the_spread_of_the_other_seeds_sets_the_tolerance(fresh, tmp_path, gap, agrees):
    stored = elsewhere(fresh, accuracy=fresh.accuracy + gap)
    other_cell = {"seed": 4, "accuracy": 99, "settings": fresh.settings | {"lr": 1}}
    seeds = [{"seed": seed, "accuracy": 50 + 2 * seed} for seed in (1, 2, 3)]
    for number, changes in enumerate([{}, other_cell, *seeds]):
        write(tmp_path / f"{number}.json", stored.model_copy(update=changes))
    assert compare(stored, fresh, accuracies_beside(tmp_path / "0.json", stored))[0] == agrees


@pytest.mark.parametrize(("torch", "agrees"), [(None, False), ("another", True)])
def test_a_portable_record_must_be_equal_anywhere_at_its_versions(fresh, torch, agrees):
    here = fresh.environment.model_copy(update={"portable": True})
    versions = here.versions | {"python": "another", "torch": torch or here.versions["torch"]}
    there = here.model_copy(update={"hardware": "another", "versions": versions})
    stored = fresh.model_copy(update={"environment": there, "accuracy": fresh.accuracy + 0.01})
    assert compare(stored, fresh.model_copy(update={"environment": here}))[0] == agrees


@pytest.mark.parametrize("change", [{"samples_seen": 1}, {"status": "diverged", "accuracy": None}])
def test_another_ending_is_not_reported_as_a_gap(fresh, change):
    agrees, verdict = compare(elsewhere(fresh, **change), fresh)
    assert not agrees
    assert "how far it got" in verdict
