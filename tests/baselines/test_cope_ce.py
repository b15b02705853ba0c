import pytest
import torch
from oddl.baselines.balanced import ClassReservoirs

from tests.baselines.small import feed, learner


def filled(labels, capacity, seed=0):
    """Each sample's one pixel is its position in the stream."""
    memory = ClassReservoirs(capacity, (1,), torch.Generator().manual_seed(seed), "cpu")
    memory.offer(torch.arange(len(labels))[:, None].float(), torch.tensor(labels))
    return memory


def test_classes_share_the_memory_equally_however_rare():
    cope_ce = feed(learner("cope-ce", memory=10), [0] * 30, [1] * 5)
    assert cope_ce.memory.y.bincount().tolist() == [5, 5]
    assert feed(cope_ce, [2] * 4).memory.y.bincount().tolist() == [3, 3, 3]


def test_every_sample_of_a_class_is_equally_likely_to_be_held_with_its_label():
    labels = [0] * 8 + [1] * 4 + [0] * 2
    held = torch.zeros(len(labels))
    for seed in range(1000):
        memory = filled(labels, 4, seed)
        positions = memory.x[:, 0].long()
        assert torch.tensor(labels)[positions].equal(memory.y)
        held[positions] += 1 / 1000
    assert held.tolist() == pytest.approx([2 / 10] * 8 + [2 / 4] * 4 + [2 / 10] * 2, abs=0.05)


def test_draws_pick_a_class_first_and_repeat_no_sample():
    memory = filled([0] * 9 + [1], 20)
    rare = sum(int(memory.sample(1)[1]) for _ in range(1000))
    assert 450 < rare < 550
    assert sorted(memory.draw(12).tolist()) == list(range(10))
