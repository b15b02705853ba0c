import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from oddl.base.state import CPU
from oddl.learning.gss import GradientMemory
from oddl.learning.memory import Memory, Reservoir
from oddl.learning.nets import Classifier

SIZES = st.lists(st.integers(1, 12), min_size=1, max_size=8)
seeded = settings(derandomize=True, deadline=None, max_examples=40)


def make(kind, capacity, seed=0):
    return kind(capacity, (1, 1, 1), torch.Generator().manual_seed(seed), CPU)


def numbered(start, count):
    """Images that show their own label."""
    y = torch.arange(start, start + count)
    return y.float().view(-1, 1, 1, 1), y


def test_a_reservoir_keeps_each_sample_equally_often():
    kept, trials = torch.zeros(40), 3000
    for seed in range(trials):
        memory = make(Reservoir, 15, seed)
        for start in range(0, 40, 10):
            memory.offer(*numbered(start, 10))
        assert torch.equal(memory.x.flatten(), memory.y.float())
        kept[memory.y] += 1
    assert (kept / trials).tolist() == pytest.approx([15 / 40] * 40, abs=0.035)  # 4 σ


@seeded
@given(capacity=st.integers(0, 30), sizes=SIZES, seed=st.integers(0, 99))
def test_a_reservoir_holds_distinct_whole_rows_within_its_capacity(capacity, sizes, seed):
    memory, offered = make(Reservoir, capacity, seed), 0
    for size in sizes:
        x, y = numbered(offered, size)
        memory.offer(x, y, double=2 * y)
        x.zero_()  # the memory holds copies, not views
        offered += size
        assert len(memory) == len(memory.y.unique()) == min(capacity, offered)
        assert torch.equal(memory.x.flatten(), memory.y.float())
        assert not capacity or torch.equal(memory["double"], 2 * memory.y)
        drawn = memory.sample(5)[1].tolist()
        assert len(set(drawn)) == min(5, len(memory))
        assert set(drawn) <= set(memory.y.tolist())


@seeded
@given(capacity=st.integers(0, 30), sizes=SIZES)
def test_a_gradient_memory_stays_within_its_capacity(capacity, sizes):
    memory, net, offered = make(GradientMemory, capacity), Classifier("mlp", (1, 1, 1), 100), 0
    for size in sizes:
        memory.offer(*numbered(offered, size), net)
        offered += size
        assert len(memory) == len(memory.y.unique()) == min(capacity, offered)
        assert torch.equal(memory.x.flatten(), memory.y.float())


def test_keep_and_overwrite():
    memory = make(Memory, 5)
    memory.append(*numbered(0, 5))
    memory.keep(torch.tensor([4, 1, 0]))
    memory.overwrite(torch.tensor([1]), y=torch.tensor([9]))
    assert (memory.x.flatten().tolist(), memory.y.tolist()) == ([4, 1, 0], [4, 9, 0])
    with pytest.raises(ValueError, match="room for 2"):
        memory.append(*numbered(0, 3))


def test_a_huge_capacity_costs_nothing_until_it_is_used():
    memory = make(Reservoir, 10**15)
    memory.offer(*numbered(0, 10))
    assert len(memory.columns["x"]) <= 20
