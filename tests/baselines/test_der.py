import torch
from torch.nn.functional import cross_entropy

from tests.baselines.small import assert_same_net, batch, feed, learner, stepped


def test_stores_the_logits_from_before_the_step_and_never_refreshes_them():
    der = learner("der++")
    x, y = batch([0, 1, 1])
    before = der.net.logits(x)
    der.learn(x, y)
    torch.testing.assert_close(feed(der, [2, 3]).memory["logits"][:3], before)


def test_steps_on_new_labels_old_logits_and_old_labels():
    der = feed(learner("der++", logit_weight=0.3, label_weight=0.7), [0, 1, 1], [0, 2])
    x, y = batch([2, 3])

    def loss(net):
        old = net(der.memory.x)
        drift = (old - der.memory["logits"]).square().sum() / (5 * 4)
        return cross_entropy(net(x), y) + 0.3 * drift + 0.7 * cross_entropy(old, der.memory.y)

    expected = stepped(der.net, loss)
    der.learn(x, y)
    assert_same_net(der.net, expected)
