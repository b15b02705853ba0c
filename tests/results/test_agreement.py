"""What is allowed a run that was stored on other hardware."""

import pytest

from oddl.results.agreement import compare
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
    assert ("rule out rounding" in verdict[1]) != agrees


@pytest.mark.parametrize("change", [{"samples_seen": 1}, {"status": "diverged", "accuracy": None}])
def test_another_ending_is_not_reported_as_a_gap(fresh, change):
    agrees, verdict = compare(elsewhere(fresh, **change), fresh)
    assert not agrees
    assert "how far it got" in verdict
