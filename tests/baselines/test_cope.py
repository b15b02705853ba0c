import copy
import itertools
import math

import pytest
import torch
from torch.nn.functional import normalize

from tests.baselines.small import assert_same_net, batch, feed, learner


def cope_with(prototypes, **settings):
    """One more class exists, but has not been seen."""
    cope = learner("cope", classes=len(prototypes) + 1, embedding=prototypes.shape[1], **settings)
    cope.prototypes[:-1], cope.seen[:-1] = prototypes, True
    return cope


def test_loss_matches_a_hand_worked_value():
    # Each sample lies on its prototype: P is e/(e+1) for its own class, 1/(e+1) for the other.
    cope = cope_with(torch.eye(2), temperature=1)
    attraction = repulsion = math.log(1 + 1 / math.e)
    loss = cope.loss(torch.eye(2)[[0, 0, 1]], torch.tensor([0, 0, 1]))
    assert float(loss) == pytest.approx((3 * attraction + 4 * repulsion) / 3)


def test_loss_and_gradient_match_the_formulas_term_by_term():
    random = torch.Generator().manual_seed(0)
    prototypes, f = normalize(torch.randn(9, 5, generator=random)).split([3, 6])
    f, y = f.clone().requires_grad_(), [0, 2, 0, 1, 2, 0]

    def p(c, i, q):
        rivals = sum((f[i] @ prototypes[k] / 0.5).exp() for k in range(3) if k != c)
        return (f[i] @ q / 0.5).exp() / ((f[i] @ q / 0.5).exp() + rivals)

    expected = 0
    for i, c in enumerate(y):
        peers = [f[j].detach() for j in range(6) if j != i and y[j] == c]
        expected -= torch.stack([p(c, i, q) for q in [prototypes[c], *peers]]).mean().log()
    for i, j in itertools.product(range(6), repeat=2):
        if y[i] != y[j]:
            expected -= (1 - (p(y[j], i, f[j]) + p(y[j], i, prototypes[y[j]])) / 2).log()
    loss = cope_with(prototypes, temperature=0.5).loss(f, torch.tensor(y))
    torch.testing.assert_close(loss, expected / 6)
    torch.testing.assert_close(torch.autograd.grad(loss, f), torch.autograd.grad(expected / 6, f))


@pytest.mark.parametrize("labels", [[0, 0], [0, 1], [1]])
def test_loss_is_finite_for_lopsided_batches_at_a_low_temperature(labels):
    cope = cope_with(torch.tensor([[1.0, 0], [-1, 0]]), temperature=0.001)
    features = torch.tensor([[-1.0, 0], [1, 0]])[labels].requires_grad_()
    loss = cope.loss(features, torch.tensor(labels))
    assert loss.isfinite() and torch.autograd.grad(loss, features)[0].isfinite().all()


def test_with_one_class_only_its_prototype_moves_and_only_it_is_predicted():
    cope = learner("cope", prototype_momentum=0.75, iterations=2)
    before = copy.deepcopy(cope)
    x, y = batch([2, 2, 2])
    cope.learn(x, y)
    assert_same_net(cope.net, before.net, atol=0)
    expected = before.prototypes
    expected[2] = 0.75 * expected[2] + 0.25 * normalize(cope.net.logits(x)).mean(dim=0)
    torch.testing.assert_close(cope.prototypes, expected)
    assert cope.predict(batch([0] * 20, seed=1)[0]).unique().tolist() == [2]
    assert feed(cope, [1]).work.updates == 2
