import pytest
import torch
from torch.nn.functional import cross_entropy

from tests.baselines.small import COLOUR, GREY, assert_same_net, batch, feed, learner, stepped


@pytest.mark.parametrize("shape", [GREY, COLOUR])
def test_new_samples_compete_with_all_but_the_absent_old_classes(shape):
    ace = feed(learner("er-ace", shape), [0, 1] * 4)
    x, y = batch([1, 2] * 4, shape)

    def loss(net):  # class 0 is old and absent; class 3 is unseen and stays in
        return cross_entropy(net(x)[:, 1:], y - 1) + cross_entropy(net(ace.memory.x), ace.memory.y)

    expected = stepped(ace.net, loss)
    ace.learn(x, y)
    assert_same_net(ace.net, expected, atol=1e-4)


def test_logits_are_ten_times_a_cosine():
    net = learner("er-ace").net
    x, _ = batch([0])
    with torch.no_grad():
        net.directions.weight[:2] = torch.tensor([[7.0], [-0.1]]) * net.body(2 * x - 1)
    assert net.logits(x)[0, :2].tolist() == pytest.approx([10, -10])
