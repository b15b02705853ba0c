"""The contract, over every registered method."""

import pytest

from oddl.methods.registry import METHODS, find_method
from oddl.training import contract
from oddl.training.loop import train
from oddl.training.runs import define_run

# These keep the current task's samples outside the budget, and their records say so.
OVER_BUDGET = {"icarl", "curl"}


@pytest.fixture(
    scope="module",
    params=[(method, images) for method in METHODS for images in contract.SHAPES],
    ids=":".join,
)
def subject(request, tmp_path_factory):
    return contract.Subject(*request.param, tmp_path_factory.mktemp("contract"))


@pytest.mark.parametrize("check", contract.CHECKS, ids=lambda check: check.__name__)
def test_contract(subject, check):
    check(subject)


def test_memory_budget(subject):
    assert (subject.usual.record.memory_excess > 0) == (subject.method in OVER_BUDGET)


@pytest.fixture(scope="module")
def large_images(tmp_path_factory):
    return contract.write_toy_data(tmp_path_factory.mktemp("large") / "84.npz", (84, 84, 3), 1)


@pytest.mark.parametrize("method", METHODS)
def test_runs_on_images_of_mini_imagenet_size(method, large_images):
    defaults = find_method(method).learner.defaults("miniimagenet", "gmed")
    tiny = find_method(method).learner.presets("miniimagenet").get("tiny", {})
    stream = {"tasks": 2, "samples_per_task": 2, "batch_size": 2, "evaluate": "end", "memory": 7}
    record = train(define_run(method, str(large_images), 0, defaults | tiny | stream))
    assert (record.status, record.samples_seen) == ("finished", 4)
