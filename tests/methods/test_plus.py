"""oddl-plus: when it expands, and what it then predicts."""

import math

import pytest
import torch

from oddl.base.state import CPU
from oddl.learning.patches import PatchFeatures
from oddl.methods.plus.discrepancy import Reference
from oddl.training.loop import train
from oddl.training.runs import define_run

DIGITS = {"dataset": "mnist-5k", "preset": "quick", "evaluate": "end", "memory": 250}


def run(benchmark="split-mnist", seed=0, **settings):
    return train(define_run("oddl-plus", benchmark, seed, DIGITS | settings))


@pytest.mark.parametrize(("seed", "memory"), [(0, 50), (1, 250), (2, 1000)])
def test_a_stream_without_any_shift_makes_one_component(seed, memory):
    record = run(seed=seed, tasks=1, memory=memory)
    assert record.components == 1
    assert len(record.traces["min_discrepancy"]) > 20


def test_it_expands_just_after_each_boundary_however_the_classes_are_numbered():
    record = run()
    times = [at for at, _ in record.traces["expansions"]]
    assert all(0 < at - end <= 200 for at, end in zip(times, record.task_ends[:-1], strict=True))
    assert run(renumber_classes=True).traces == record.traces
    assert (record.samples_stored <= 250, record.accuracy > 93) == (True, True)


def test_expansion_pays_where_classes_return_in_another_form():
    settings = {"benchmark": "permuted-mnist", "tasks": 6, "samples_per_task": 600}
    growing, single = run(**settings), run(**settings, threshold="none")
    assert (growing.components, single.components) == (6, 1)
    assert growing.accuracy > single.accuracy + 3


def test_the_discrepancy_is_the_advantage_of_the_best_half_space():
    random = torch.Generator().manual_seed(0)
    reference = Reference(CPU)
    reference.whitening = torch.eye(4)
    reference.clear()
    for part in torch.randn(8000, 4, generator=random).split(333):
        reference.add(part)
    window = torch.randn(8000, 4, generator=random)
    moved = reference.compare(window + torch.tensor([2.0, 0, 0, 0]))
    assert moved.discrepancy == pytest.approx(math.erf(1 / math.sqrt(2)), abs=0.02)
    window[5000:, 1] += 3
    assert reference.compare(window).start == pytest.approx(5000, abs=5)


def test_patch_features_are_pooled_rectified_responses():
    x = torch.rand(5, 3, 10, 10, generator=torch.Generator().manual_seed(0))
    features = PatchFeatures(filters=6, sides=(3,), grid=3)
    features.fit(x, torch.Generator().manual_seed(0))
    responses = torch.nn.functional.conv2d(x, *features.banks[0])
    halves = [torch.nn.functional.avg_pool2d((s * responses - 0.5).relu(), 4, 2) for s in (1, -1)]
    expected = torch.cat([half.flatten(2).mT for half in halves], dim=1).flatten(1)
    torch.testing.assert_close(features(x).square(), expected, atol=1e-5, rtol=1e-4)
    features.flip = True
    torch.testing.assert_close(features(x), features(x.flip(3)))
