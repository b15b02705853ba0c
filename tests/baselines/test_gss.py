from torch.nn.functional import cross_entropy

from tests.baselines.small import assert_same_net, batch, feed, learner, stepped


def test_steps_on_the_new_batch_and_then_on_the_replayed_one():
    gss = feed(learner("gss"), [0, 1, 1])
    x, y = batch([2, 3])
    halfway = stepped(gss.net, lambda net: cross_entropy(net(x), y))
    expected = stepped(halfway, lambda net: cross_entropy(net(gss.memory.x), gss.memory.y))
    gss.learn(x, y)
    assert_same_net(gss.net, expected)


def test_a_full_memory_turns_away_more_of_the_same_but_takes_what_conflicts():
    gss = feed(learner("gss", memory=10, lr=1e-4), [0] * 10)
    stored = gss.memory.x.clone()
    gss.learn(*batch([0] * 10))
    assert gss.memory.x.equal(stored)
    gss.learn(*batch([1] * 10))
    assert set(gss.memory.y.tolist()) == {0, 1}
