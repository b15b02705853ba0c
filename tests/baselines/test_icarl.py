import torch
from oddl.baselines.icarl import herd
from torch.nn.functional import cross_entropy

from tests.baselines.small import batch, feed, learner


def after_two_classes(**settings):
    icarl = feed(learner("icarl", **settings), [0, 2] * 6)
    icarl.begin_task(1, 2)
    return icarl


def test_herding_matches_a_hand_worked_order():
    # The mean is 5. The running means are 4, 5.5, 4, 6.25 and 5.
    features = torch.tensor([[0.0], [1], [4], [7], [13]])
    assert herd(features, 9).tolist() == [2, 3, 1, 4, 0]


def test_old_classes_keep_their_first_exemplars_and_the_side_store_is_counted():
    icarl = after_two_classes(memory=8)
    first = icarl.exemplars.x.clone()
    assert feed(icarl, [1, 3] * 10).samples_stored() == 8 + 20
    closed = icarl.predictor()
    assert closed.exemplars.y.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert torch.equal(closed.exemplars.x[[0, 1, 4, 5]], first[[0, 1, 4, 5]])
    assert closed.samples_stored() == 8


def test_a_returning_class_keeps_one_list():
    closed = feed(after_two_classes(memory=8), [0] * 5).predictor()
    assert closed.exemplars.y.tolist() == [0] * 4 + [2] * 4


def test_distils_one_exemplar_per_class_and_averages_over_outputs():
    icarl = after_two_classes(distillation=3)
    assert icarl.exemplars.y[icarl.one_exemplar_per_class()].tolist() == [0, 2]
    feed(icarl, *[[1, 3]] * 5)
    state = icarl.random.get_state()
    slots = icarl.one_exemplar_per_class()
    icarl.random.set_state(state)
    then = icarl.exemplars["logits"][slots].softmax(dim=1)
    now = icarl.net(icarl.exemplars.x[slots]).softmax(dim=1)
    x, y = batch([1, 3])
    expected = cross_entropy(icarl.net(x), y) + 3 * (then * (then / now).log()).sum() / (2 * 4)
    torch.testing.assert_close(icarl.loss(x, y), expected)


def test_predicts_the_nearest_mean_of_exemplars_the_last_task_included():
    closed = feed(after_two_classes(), [3] * 6).predictor()
    x, _ = batch([0] * 50)
    features, labels = closed.net.logits(closed.exemplars.x), torch.tensor([0, 2, 3])
    means = torch.stack([features[closed.exemplars.y == label].mean(dim=0) for label in labels])
    nearest = (closed.net.logits(x)[:, None] - means).norm(dim=2).argmin(dim=1)
    assert torch.equal(closed.predict(x), labels[nearest])
    assert 3 in closed.predict(x)
