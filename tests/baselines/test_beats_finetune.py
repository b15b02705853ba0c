"""Every continual method keeps what fine-tuning forgets, on a short stream of real digits."""

import pytest

from oddl.methods.registry import METHODS
from oddl.training.loop import train
from oddl.training.runs import define_run

STREAM = {
    "dataset": "mnist-5k",
    "samples_per_task": 200,
    "memory": 100,
    "preset": "quick",
    "evaluate": "end",
}
CLEAR_MARGIN = 20  # points: one more task of the five, known perfectly


def accuracy(method):
    record = train(define_run(method, "split-mnist", 0, STREAM))
    assert record.status == "finished"
    return record.accuracy


@pytest.fixture(scope="module")
def finetune():
    return accuracy("finetune")


def test_finetune_knows_only_the_last_task(finetune):
    assert 15 < finetune < 25


@pytest.mark.parametrize("method", [name for name in METHODS if name != "finetune"])
def test_beats_finetune(method, finetune):
    assert accuracy(method) > finetune + CLEAR_MARGIN
