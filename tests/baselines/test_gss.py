import pytest
import torch
from torch.nn.functional import cosine_similarity, cross_entropy

from tests.baselines.small import assert_same_net, batch, feed, learner, stepped


def test_steps_on_the_new_batch_and_then_on_the_replayed_one():
    gss = feed(learner("gss"), [0, 1, 1])
    x, y = batch([2, 3])
    halfway = stepped(gss.net, lambda net: cross_entropy(net(x), y))
    expected = stepped(halfway, lambda net: cross_entropy(net(gss.memory.x), gss.memory.y))
    gss.learn(x, y)
    assert_same_net(gss.net, expected)


def test_joined_takes_one_step_on_both_batches():
    gss = feed(learner("gss", joined=True), [0, 1, 1])
    x, y = batch([2, 3])
    both_x, both_y = torch.cat([x, gss.memory.x]), torch.cat([y, gss.memory.y])
    expected = stepped(gss.net, lambda net: cross_entropy(net(both_x), both_y))
    gss.learn(x, y)
    assert_same_net(gss.net, expected)


def test_buzzegas_memory_scores_a_batch_against_single_stored_samples():
    gss = feed(learner("gss", scoring="buzzega", memory=5), [0, 1, 1])
    x, y = batch([1, 2])

    def gradient(x, y):
        parts = torch.autograd.grad(cross_entropy(gss.net(x), y), list(gss.net.parameters()))
        return torch.cat([part.flatten() for part in parts])

    stored = torch.stack(list(map(gradient, gss.memory.x.split(1), gss.memory.y.split(1))))
    expected = 1 + float(cosine_similarity(gradient(x, y)[None], stored).max())
    gss.memory.offer(x, y, gss.net)
    assert gss.memory["score"][3:].tolist() == pytest.approx([expected] * 2, abs=1e-4)


@pytest.mark.parametrize("scoring", ["aljundi", "buzzega"])
def test_a_full_memory_turns_away_more_of_the_same_but_takes_what_conflicts(scoring):
    gss = feed(learner("gss", memory=10, lr=1e-4, scoring=scoring), [0] * 10)
    stored = gss.memory.x.clone()
    gss.learn(*batch([0] * 10))
    assert gss.memory.x.equal(stored)
    gss.learn(*batch([1] * 10))
    assert set(gss.memory.y.tolist()) == {0, 1}
