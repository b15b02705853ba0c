import pytest
import torch
from oddl.baselines.gem import RIDGE, Gem, project
from torch.nn.functional import cross_entropy
from torch.nn.utils import parameters_to_vector

from oddl.base.errors import UserError
from oddl.learning.learner import Workload
from tests.baselines.small import batch, feed, learner


@pytest.mark.parametrize(
    ("gradient", "margin", "expected"),
    [
        ([-2.0, 1], 0, [0, 1]),
        ([-2.0, 1], 0.5, [0, 1]),  # the margin bounds the weight, which is 2 already
        ([-0.1, 1], 0.5, [0.4, 1]),
        ([0.1, 1], 0.5, [0.1, 1]),  # no conflict, so no margin either
    ],
)
def test_projection_matches_hand_worked_values(gradient, margin, expected):
    projected = project(torch.tensor(gradient), torch.tensor([[1.0, 0]]), margin)
    assert projected.tolist() == pytest.approx(expected, abs=3 * RIDGE)


@pytest.mark.parametrize("margin", [0, 0.5])
def test_projection_meets_its_constraints_and_is_the_optimum(margin):
    random = torch.Generator().manual_seed(0)
    earlier = torch.randn(19, 50, generator=random, dtype=torch.float64)
    gradient = 10 * torch.randn(50, generator=random, dtype=torch.float64)
    projected = project(gradient, earlier, margin)
    weights = torch.linalg.lstsq(earlier.T, projected - gradient).solution
    slack = earlier @ projected + RIDGE * weights
    assert (earlier @ gradient).min() < -10
    assert weights.min() > margin - 1e-6 and slack.min() > -1e-6
    assert (slack * (weights - margin)).abs().max() < 1e-6


def test_a_step_does_not_work_against_an_earlier_task():
    gem = learner("gem", margin=0)
    gem.begin_task(0, 2)
    feed(gem, [0] * 10).begin_task(1, 2)
    x, y = batch([1] * 10)
    old, new = (
        parameters_to_vector(torch.autograd.grad(loss, gem.optimizer.parameters))
        for loss in (
            cross_entropy(gem.net(gem.memory.x), gem.memory.y),
            cross_entropy(gem.net(x), y),
        )
    )
    before = parameters_to_vector(gem.net.parameters())
    gem.learn(x, y)
    taken = (before - parameters_to_vector(gem.net.parameters())) / 0.05
    assert old @ new < -0.1
    torch.testing.assert_close(taken, new - old * (old @ new) / (old @ old + RIDGE))


def test_each_task_keeps_its_latest_samples():
    gem = learner("gem", classes=20, memory=10)
    for task, batches in enumerate([[[0, 1], [2, 3]], [[4]], [[5], list(range(6, 14)), [14]]]):
        gem.begin_task(task, 3)
        feed(gem, *batches)
    rings = gem.memory.y.tensor_split(gem.starts[1:])
    assert [sorted(ring.tolist()) for ring in rings] == [[1, 2, 3], [4], [12, 13, 14]]


def test_refuses_a_stream_without_boundaries():
    with pytest.raises(UserError, match="begin_task"):
        feed(learner("gem"), [0])


@pytest.mark.parametrize(
    ("tasks", "memory", "iterations"), [(1, 10, 1), (2, 10, 1), (4, 40, 3), (3, 500, 1)]
)
def test_its_stated_cost_is_the_samples_that_it_trains_on(tasks, memory, iterations):
    gem = learner("gem", memory=memory, iterations=iterations)
    for task in range(tasks):
        gem.begin_task(task, tasks)
        feed(gem, *[[task] * 5] * 3)
    settings = dict(gem.settings) | {"tasks": tasks, "batch_size": 5}
    load = Workload(samples=15 * tasks, seconds_per_pass=1, colour=False)
    assert Gem.cost(settings, load) == pytest.approx(gem.work.samples)
