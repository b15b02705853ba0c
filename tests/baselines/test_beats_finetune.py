"""Every continual method keeps what fine-tuning forgets, on a short stream of real digits."""

import pytest
import torch
from oddl.baselines.balanced import ClassReservoirs
from oddl.baselines.icarl import Icarl
from torch.nn import functional as F

from oddl.learning.memory import Memory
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
# These keep something of old classes even without replay, so more is asked of them.
MARGINS = {"cope": 35, "icarl": 50, "scr": 50, "pcr": 45}
# They predict by stored class means, so replay shows only once the features move further.
HARDER = {"icarl": {"iterations": 5}, "scr": {"iterations": 3, "lr": 0.5}}
REPLAYING = [
    *("reservoir", "er-a", "mir", "gss", "gem", "icarl", "cope", "cope-ce", "er-gmed"),
    *("er-a-gmed", "mir-gmed", "er-ace", "der++", "scr", "pcr"),
]


def accuracy(method):
    record = train(define_run(method, "split-mnist", 0, STREAM | HARDER.get(method, {})))
    assert record.status == "finished"
    return record.accuracy


@pytest.fixture(scope="module")
def finetune():
    return accuracy("finetune")


def test_finetune_knows_only_the_last_task(finetune):
    assert 15 < finetune < 25


@pytest.mark.parametrize("method", [name for name in METHODS if name != "finetune"])
def test_beats_finetune(method, finetune):
    assert accuracy(method) > finetune + MARGINS.get(method, CLEAR_MARGIN)


def switch_off_replay(monkeypatch):
    """Memories still fill, but nothing from them enters a gradient."""

    def nothing(memory, count):
        return torch.zeros(0, dtype=torch.long)

    for memory in (Memory, ClassReservoirs):
        monkeypatch.setattr(memory, "draw", nothing)
    monkeypatch.setattr("oddl.baselines.gem.project", lambda gradient, *_: gradient)
    monkeypatch.setattr("oddl.learning.gss.GradientMemory.offer", lambda *_: None)
    monkeypatch.setattr(Icarl, "loss", lambda self, x, y: F.cross_entropy(self.net(x), y))


@pytest.mark.parametrize("method", REPLAYING)
def test_it_would_not_without_its_replay(method, finetune, monkeypatch):
    switch_off_replay(monkeypatch)
    assert accuracy(method) < finetune + MARGINS.get(method, CLEAR_MARGIN)
