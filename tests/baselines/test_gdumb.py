import pytest
import torch
from oddl.baselines.gdumb import Gdumb, cutmix, rate_in_epoch
from torch.nn.utils import parameters_to_vector

from oddl.learning.learner import Workload
from tests.baselines.small import batch, feed, learner


def test_keeps_the_first_samples_and_evicts_from_the_largest_class():
    gdumb = learner("gdumb", memory=6)
    x, y = batch([0] * 9)
    gdumb.learn(x, y)
    assert torch.equal(gdumb.memory.x, x[:6])
    assert feed(gdumb, [1]).memory.y.bincount().tolist() == [5, 1]
    assert feed(gdumb, [2] * 9).memory.y.bincount().tolist() == [3, 1, 2]
    assert feed(gdumb, [1] * 9).memory.y.bincount().tolist() == [2, 2, 2]


def test_trains_only_when_asked_and_then_fits_its_memory():
    gdumb = feed(learner("gdumb", epochs=128, crop_padding=0), [0, 1] * 5, [2, 3] * 5)
    trained = gdumb.predictor()
    assert (gdumb.work.updates, trained.work.updates) == (0, 128 * 2)
    assert torch.equal(trained.predict(gdumb.memory.x), gdumb.memory.y)


@pytest.mark.parametrize(("memory", "batches"), [(10, 2), (10, 4), (20, 4), (100, 4)])
def test_its_stated_cost_is_the_samples_that_it_trains_on(memory, batches):
    gdumb = feed(learner("gdumb", memory=memory, epochs=2), *[[0, 1] * 5] * batches)
    load = Workload(samples=10 * batches, seconds_per_pass=1, colour=False)
    assert Gdumb.cost(dict(gdumb.settings), load) == gdumb.predictor().work.samples


def test_a_large_gradient_is_clipped():
    gdumb = learner("gdumb", epochs=1, lr=1)
    x, y = batch([0, 1, 2, 3])
    gdumb.learn(1000 * x, y)
    before, after = (parameters_to_vector(g.net.parameters()) for g in (gdumb, gdumb.predictor()))
    assert (after - before).norm().item() == pytest.approx(0.1 * 10, rel=1e-3)


def test_learning_rate_warms_up_and_restarts():
    rates = [rate_in_epoch(epoch) for epoch in (0, 1, 2, 3, 4, 6, 8, 127)]
    assert rates == pytest.approx([0.1, 1, 1, 0.505, 1, 0.505, 1, 0.0106], abs=1e-4)


def test_cutmix_mixes_targets_as_it_mixes_pixels():
    x = torch.eye(3)[:, :, None, None].expand(3, 3, 8, 12)  # channel c is lit in class c
    random = torch.Generator().manual_seed(0)
    mixes = [cutmix(x, torch.eye(3), random) for _ in range(20)]
    for mixed, targets in mixes:
        torch.testing.assert_close(mixed.mean(dim=(2, 3)), targets)
    assert any(0.2 < targets[0, 0] < 0.8 for _, targets in mixes)
