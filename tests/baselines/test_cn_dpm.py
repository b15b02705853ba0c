import math

import pytest
import torch
from oddl.baselines.cn_dpm import CnDpm, assign, frozen_lateral, through
from oddl.baselines.cn_dpm_nets import ReconstructionError

from oddl.baselines import cn_dpm
from oddl.learning.learner import Setup
from oddl.methods.registry import find_method
from oddl.training.runs import method_settings

SHAPE = (1, 6, 6)


def make(data="mnist", shape=SHAPE, classes=4, **settings):
    values = method_settings(find_method("cn-dpm"), data, "cndpm", settings)
    return CnDpm(CnDpm.settings_type.parse(values), Setup(shape, classes))


def small(**settings):
    budget = {"sleep_vae_steps": 20, "sleep_classifier_steps": 20, "lr": 0.02, "vae_lr": 0.02}
    budget["reference_size"] = math.prod(SHAPE)
    return make(**{"preset": "tiny", "memory": 8} | budget | settings)


def stripes(label, count=8):
    """Images whose row number `label` is white."""
    x = torch.zeros(count, *SHAPE)
    x[:, :, label] = 1
    return x, torch.full((count,), label)


def weights(expert):
    nets = (expert.vae, expert.classifier)
    return torch.cat([p.detach().flatten() for net in nets for p in net.parameters()])


@pytest.mark.parametrize(
    ("data", "shape", "network", "classes", "experts", "published"),
    [
        ("mnist", (1, 28, 28), "mlp", 10, 5, 524_130),
        ("cifar10", (3, 32, 32), "slim-resnet", 10, 5, 4_603_949),
        ("cifar100", (3, 32, 32), "slim-resnet", 100, 20, 19_190_324),
    ],
)
def test_parameter_counts(data, shape, network, classes, experts, published):
    learner = make(data, shape, classes, network=network)
    for _ in range(experts):
        learner.experts.grow()
    counts = learner.parameter_counts()
    assert counts["total"] == counts["classifier"] + counts["vae"] == published


def test_responsibilities_leave_out_expert_zero():
    costs = torch.tensor([[9.0, 0.0], [1.0, 200.0], [1 + math.log(3), 300.0]])
    novel, responsibilities = assign(costs)
    assert novel.tolist() == [False, True]
    torch.testing.assert_close(responsibilities, torch.tensor([[0.75, 0.0], [0.25, 0.0]]))


def test_reconstruction_error_and_its_gradient_match_the_plain_formula():
    random = torch.Generator().manual_seed(0)
    logits = torch.randn(3, 2, 5, generator=random, requires_grad=True)
    x, upstream = torch.rand(2, 5, generator=random), torch.tensor([0.5, 2.0])
    plain = (logits.sigmoid() - x).square().sum(dim=2).mean(dim=0) / 2
    fused = ReconstructionError.apply(logits.clone(), x)
    torch.testing.assert_close(fused, plain)
    torch.testing.assert_close(*(torch.autograd.grad(v, logits, upstream) for v in (fused, plain)))


def test_known_samples_train_their_expert_and_novel_ones_wait_for_a_sleep():
    learner = small()
    learner.learn(*stripes(0))
    before = weights(learner.experts[0])
    learner.learn(*stripes(0, count=5))
    assert (learner.samples_stored(), learner.experts[0].count) == (0, pytest.approx(13))
    assert not torch.equal(weights(learner.experts[0]), before)

    before = weights(learner.experts[0])
    learner.learn(*stripes(1, count=5))
    assert (learner.samples_stored(), len(learner.experts)) == (5, 1)
    learner.learn(*stripes(1, count=5))
    assert (learner.samples_stored(), learner.experts[1].count) == (0, 10)
    assert torch.equal(weights(learner.experts[0]), before)
    assert learner.traces["components"] == [(0, 0), (8, 1), (23, 2)]
    x = torch.cat([stripes(0, 1)[0], stripes(1, 1)[0]])
    assert learner.predictor().predict(x).tolist() == [0, 1]


@pytest.mark.parametrize("network", ["mlp", "slim-resnet"])
def test_a_later_expert_reads_an_earlier_one_without_training_it(network):
    learner = small(network=network, shape=(1, 18, 17))
    first, second = (learner.experts.grow().classifier for _ in range(2))
    x = torch.rand(2, 1, 18, 17, generator=learner.random)
    before = through([first, second], x)[0][1]
    before.sum().backward()
    assert all(p.grad is None for p in first.parameters())
    next(first.parameters()).data.neg_()
    assert not torch.allclose(through([first, second], x)[0][1], before)


def test_kept_lateral_inputs_equal_recomputed_ones(monkeypatch):
    learner = small(network="slim-resnet")
    columns = [learner.experts.grow().vae.encoder for _ in range(2)]
    x, rows = torch.rand(70, *SHAPE, generator=learner.random), torch.tensor([69, 3, 3])
    kept = frozen_lateral(columns, x)(rows)
    monkeypatch.setattr(cn_dpm, "LATERAL_CACHE_BYTES", 0)
    assert len(kept) == 3
    torch.testing.assert_close(kept, frozen_lateral(columns, x)(rows))


def test_prediction_adds_up_the_experts_weighted_by_their_counts():
    learner = small(latent=1)
    for probabilities in ([0.5, 0.45, 0.05, 1e-9], [1e-9, 0.45, 0.5, 0.05]):
        expert = learner.experts.grow()
        for parameter in (*expert.vae.parameters(), *expert.classifier.parameters()):
            parameter.data.zero_()
        expert.classifier.head.bias.data = torch.tensor(probabilities).log()
    x = stripes(0, 1)[0]
    assert learner.predictor().predict(x).item() == 1  # neither expert's own first choice
    learner.experts[1].count = 100.0
    assert learner.predictor().predict(x).item() == 2


def test_a_stream_shorter_than_the_memory_is_learned_before_predicting():
    learner = small()
    x, y = stripes(3, count=5)
    learner.learn(x, y)
    assert learner.predictor(consolidate=False).predict(x).shape == (5,)
    assert torch.equal(learner.predictor().predict(x), y)
    assert not learner.experts


def test_the_sleep_ends_with_the_wake_learning_rates():
    learner = small(wake_factor=0.1)
    learner.learn(*stripes(0))
    assert learner.experts[0].classifier_optimizer.lr == pytest.approx(0.002)
    assert learner.work.updates == 40


def test_log_alpha_and_temperature_follow_the_image_size():
    published, larger = make(shape=(1, 28, 28)), make(shape=(1, 56, 28))
    assert (published.log_alpha, published.temperature) == (-400, 0.01)
    assert (larger.log_alpha, larger.temperature) == (-800, 0.005)
