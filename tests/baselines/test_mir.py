import copy

import torch
from torch.nn.functional import cross_entropy

from oddl.training.runs import define_run
from tests.baselines.small import COLOUR, assert_same_net, batch, feed, learner, stepped


def test_retrieves_the_samples_whose_loss_rises_most():
    mir = feed(learner("mir", replay_batch=3), [0, 1] * 5, [1, 2] * 5)
    x, y = batch([3] * 10)
    ahead = stepped(mir.net, lambda net: cross_entropy(net(x), y))
    before, after = (
        cross_entropy(net(mir.memory.x), mir.memory.y, reduction="none") for net in (mir.net, ahead)
    )
    worst = (after - before).argsort(descending=True)[:3]
    old_x, old_y = mir.retrieve(x, y)
    assert torch.equal(old_x, mir.memory.x[worst])
    assert torch.equal(old_y, mir.memory.y[worst])


def test_retrieval_leaves_weights_and_batch_norm_as_they_were():
    mir = feed(learner("mir", COLOUR, replay_batch=2), [0, 1] * 3)
    before = copy.deepcopy(mir.net)
    assert len(mir.retrieve(*batch([2, 3], COLOUR))[1]) == 2
    assert_same_net(mir.net, before, atol=0)
    assert mir.work.updates == 1


def test_steps_from_the_original_weights_on_the_sum_of_both_means():
    mir = feed(learner("mir", replay_batch=3), [0, 1] * 5)
    x, y = batch([2, 3] * 3)
    old_x, old_y = copy.deepcopy(mir).retrieve(x, y)
    expected = stepped(
        mir.net, lambda net: cross_entropy(net(x), y) + cross_entropy(net(old_x), old_y)
    )
    mir.learn(x, y)
    assert_same_net(mir.net, expected)


def test_can_leave_out_the_current_task_and_then_says_that_it_uses_boundaries():
    assert not learner("mir").uses_boundaries
    mir = learner("mir", earlier_tasks_only=True)
    assert mir.uses_boundaries
    mir.begin_task(0, 2)
    assert not len(feed(mir, [0, 1]).candidates())
    mir.begin_task(1, 2)
    assert sorted(feed(mir, [2, 3]).memory.y[mir.candidates()].tolist()) == [0, 1]


def test_the_mlp_starts_as_the_protocol_says():
    for protocol, init in (("cope", "xavier"), ("gmed", "pytorch")):
        assert define_run("mir", "split-mnist", 0, {"protocol": protocol}).learner.mlp_init == init
    for init, bound in (("xavier", (6 / 800) ** 0.5), ("pytorch", 1 / 20)):
        weights = learner("mir", mlp_init=init).net.body.layers[1].weight
        assert 0.99 * bound < weights.abs().max() <= bound
