import copy

import pytest
import torch
from torch.nn.functional import cross_entropy

from tests.baselines.small import COLOUR, assert_same_net, batch, feed, learner, stepped

STREAM = [[0, 1] * 5] * 3 + [[2, 3] * 5] * 3
BASES = {"er-gmed": "reservoir", "er-a-gmed": "er-a", "mir-gmed": "mir"}


@pytest.mark.parametrize(("method", "base"), BASES.items())
def test_equals_its_base_without_edits_and_only_then(method, base):
    plain = feed(learner(base, replay_loss="summed", iterations=2), *STREAM)
    unedited = feed(learner(method, edit_stride=0, iterations=2), *STREAM)
    assert_same_net(unedited.net, plain.net, atol=0)
    assert torch.equal(unedited.memory.x, plain.memory.x)
    edited = feed(learner(method, iterations=2), *STREAM)
    assert not torch.equal(edited.memory.x, plain.memory.x)
    assert torch.equal(edited.memory.y, plain.memory.y)


def test_an_edit_climbs_the_rise_in_loss_and_is_replayed_at_once():
    gmed = feed(learner("er-gmed", edit_stride=3, edit_loss_weight=0.5), [0, 1, 1])
    x, y = batch([2, 3])
    old_x, old_y = gmed.memory.x.clone().requires_grad_(), gmed.memory.y.clone()
    ahead = stepped(gmed.net, lambda net: cross_entropy(net(x), y))
    before, after = (cross_entropy(net(old_x), old_y) for net in (gmed.net, ahead))
    edited = old_x.detach() + 3 * torch.autograd.grad(after - before + 0.5 * before, old_x)[0]
    expected = stepped(
        gmed.net, lambda net: cross_entropy(net(x), y) + cross_entropy(net(edited), old_y)
    )
    gmed.learn(x, y)
    torch.testing.assert_close(gmed.memory.x[:3], edited)
    assert_same_net(gmed.net, expected)


def test_an_edit_leaves_weights_and_batch_norm_as_they_were():
    gmed = feed(learner("er-gmed", COLOUR), [0, 1, 0, 1])
    before = copy.deepcopy(gmed)
    gmed.edit(torch.tensor([1, 2]), *batch([2, 3], COLOUR))
    assert_same_net(gmed.net, before.net, atol=0)
    changed = (gmed.memory.x != before.memory.x).flatten(1).any(dim=1)
    assert changed.tolist() == [False, True, True, False]


def test_mir_replays_its_picks_unedited():
    gmed = feed(learner("mir-gmed"), [0, 1, 1])
    stored = gmed.memory.x.clone()
    replayed, _ = gmed.retrieve_and_edit(*batch([2, 3]))
    assert torch.equal(replayed.unique(dim=0), stored.unique(dim=0))
    assert not torch.equal(gmed.memory.x, stored)
