"""Each fast path against plain autograd and torch.optim, in float64 where that is possible."""

import copy

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

from oddl.learning import learner
from oddl.learning.fast.gradients import References
from oddl.learning.kernels import compiled, convolution
from oddl.learning.kernels.convolution import Convolution
from oddl.learning.learner import Setup, count_parameters
from oddl.learning.nets import VAE, Classifier
from oddl.learning.nets.resnet import BatchNorm
from oddl.learning.optim import SGD, Adam, Work
from oddl.training.runs import define_run

OPTIMIZERS = {
    "sgd": (SGD, torch.optim.SGD, {"lr": 0.05}),
    "momentum": (SGD, torch.optim.SGD, {"lr": 0.05, "momentum": 0.9, "weight_decay": 0.01}),
    "adam": (Adam, torch.optim.Adam, {"lr": 0.001, "betas": (0.5, 0.99)}),
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def batch(count, shape=(3, 8, 8)):
    return torch.rand(count, *shape, dtype=torch.float64), torch.randint(5, (count,))


def twins(net, optimizer):
    ours, theirs, options = OPTIMIZERS[optimizer]
    plain = copy.deepcopy(net.double())
    return ours(net, work=Work(), **options), plain, theirs(plain.parameters(), **options)


def plain_step(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("network", ["mlp", "slim-resnet"])
def test_fit(network, optimizer):
    net = Classifier(network, (3, 8, 8), 5)
    fast, plain, reference = twins(net, optimizer)
    assert (fast.layers is not None) == (network == "mlp")
    for weights in (None, torch.rand(6, dtype=torch.float64) / 6):
        x, y = batch(6)
        fast.fit(x, y, weights)
        losses = F.cross_entropy(plain(x), y, reduction="none")
        plain_step(reference, losses.mean() if weights is None else losses @ weights)
    assert_close(net.state_dict(), plain.state_dict())
    assert (fast.work.updates, fast.work.samples) == (2, 12)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("likelihood", ["bernoulli", "squared-error", "gaussian"])
@pytest.mark.parametrize(("widths", "side", "weight"), [((12, 9), None, 1), ((), 3, 5)])
def test_fit_vae(widths, side, weight, likelihood, optimizer):
    vae = VAE((3, 8, 8), widths, 4, likelihood, side, weight)
    fast, plain, reference = twins(vae, optimizer)
    ours, theirs = (torch.Generator().manual_seed(1) for _ in range(2))
    for _ in range(3):
        x, _ = batch(6)
        fast.fit_vae(x, ours)
        plain_step(reference, -plain.elbo(x, plain.noise(6, theirs)).mean())
    assert_close(vae.state_dict(), plain.state_dict())


def test_elbo_against_torch_distributions():
    vae, (x, _) = VAE((3, 8, 8), (12,), 4, "bernoulli").double(), batch(3)
    mean, log_variance = vae.encode(x)
    posterior = torch.distributions.Normal(mean, (log_variance / 2).exp())
    divergence = torch.distributions.kl_divergence(posterior, torch.distributions.Normal(0.0, 1.0))
    pixels = torch.distributions.Bernoulli(vae.decode(mean), validate_args=False)
    assert_close(vae.elbo(x), pixels.log_prob(x).sum((1, 2, 3)) - divergence.sum(1))


def test_a_thumbnail_vae_scores_block_means_and_decodes_whole_images():
    vae = VAE((1, 2, 4), (), 1, "gaussian", side=2, reconstruction_weight=3)
    for parameter in vae.parameters():
        nn.init.zeros_(parameter)  # the posterior is the prior, and every pixel decodes to 0.5
    x = torch.tensor([[[[0.0, 1.0, 1.0, 1.0], [0.0, 0.0, 0.25, 0.75]]]])
    assert vae.elbo(x).item() == -3 * (0 + 0.5**2 + 0.5**2 + 0)
    assert_close(vae.decode(torch.zeros(1, 1)), torch.full_like(x, 0.5))


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_lookahead_leaves_no_trace(optimizer):
    net = Classifier("slim-resnet", (3, 8, 8), 5)
    fast, plain, reference = twins(net, optimizer)
    x, y = batch(4)
    with fast.lookahead():
        fast.fit(*batch(4))
    fast.fit(x, y)
    plain_step(reference, F.cross_entropy(plain(x), y))
    assert_close(net.state_dict(), plain.state_dict())
    assert fast.work.updates == 1


@pytest.mark.parametrize("library", [compiled.library, None])
def test_resnet_in_float32_equals_plain_layers(library, monkeypatch):
    monkeypatch.setattr(compiled, "library", library)
    net, (x, y) = Classifier("slim-resnet", (3, 32, 32), 5), batch(8, (3, 32, 32))
    plain = copy.deepcopy(net).double()

    def gradient(net, x):
        parts = torch.autograd.grad(F.cross_entropy(net(x), y), [*net.parameters()])
        return torch.cat([part.flatten() for part in parts]).double()

    fast = gradient(net, x.float())
    monkeypatch.setattr(Convolution, "forward", nn.Conv2d.forward)
    monkeypatch.setattr(BatchNorm, "forward", nn.BatchNorm2d.forward)
    exact = gradient(plain, x)
    assert (fast - exact).norm() / exact.norm() < 0.01  # rounding flips a few ReLUs


@pytest.mark.parametrize("stride", [1, 2])
def test_emulated_bfloat16_convolution_equals_pytorchs(stride, monkeypatch):
    monkeypatch.setattr(convolution, "has_bfloat16", lambda device: False)
    layer, x = Convolution(4, 6, 3, stride), torch.randn(1, 4, 6, 6, requires_grad=True)

    def results(forward):
        with torch.autocast("cpu", torch.bfloat16):
            maps = forward(layer, x)
        return maps, *torch.autograd.grad(maps.float().square().sum(), (x, layer.weight))

    ours, theirs = results(Convolution.forward), results(nn.Conv2d.forward)
    assert_close(ours[0], theirs[0])
    for gradient, expected in zip(ours[1:], theirs[1:], strict=True):
        assert torch.equal(gradient, gradient.bfloat16().float())
        assert (gradient - expected).norm() / expected.norm() < 0.01


def test_gradient_cosines_from_factors():
    net = Classifier("mlp", (3, 8, 8), 5).double()
    rows, columns = [batch(1), batch(4)], [batch(3), batch(2), batch(1)]

    def gradient(group):
        parts = torch.autograd.grad(F.cross_entropy(net(group[0]), group[1]), [*net.parameters()])
        return F.normalize(torch.cat([part.flatten() for part in parts]), dim=0)

    expected = torch.stack([*map(gradient, rows)]) @ torch.stack([*map(gradient, columns)]).T
    assert_close(References(net, columns).cosines(rows), expected)
    assert_close(References(nn.Sequential(net), columns).cosines(rows), expected)  # slow path


@pytest.mark.parametrize("network", ["mlp", "slim-resnet"])
def test_bfloat16_rounds_and_does_no_more(network):
    net, x = Classifier(network, (3, 8, 8), 5), batch(16)[0].float()
    exact = net(x)
    net.in_bfloat16 = True
    assert 0 < (net(x) - exact).norm() / exact.norm() < 0.05
    SGD(net, 0.1, Work()).fit(x, torch.zeros(16, dtype=torch.long))
    assert net(x)[:, 0].mean() > exact[:, 0].mean()


@pytest.mark.parametrize(
    ("asked", "network", "hardware", "used"),
    [
        ("auto", "slim-resnet", True, "float32"),
        ("auto", "slim-resnet", False, "float32"),
        ("auto", "mlp", True, "float32"),
        ("float32", "slim-resnet", True, "float32"),
        ("bfloat16", "mlp", False, "bfloat16"),
    ],
)
def test_precision_on_a_cpu(asked, network, hardware, used, monkeypatch):
    monkeypatch.setattr(learner, "has_bfloat16", lambda device: hardware)
    run = define_run("finetune", "split-mnist", 0, {"precision": asked, "network": network})
    built = run.method.learner(run.learner, Setup((1, 8, 8), 2))
    assert (built.precision, built.net.in_bfloat16) == (used, used == "bfloat16")


@pytest.mark.parametrize(
    ("network", "shape", "classes", "count"),
    [
        ("mlp", (1, 28, 28), 10, 478_410),
        ("slim-resnet", (3, 32, 32), 10, 1_094_750),
        ("slim-resnet", (3, 32, 32), 100, 1_109_240),
        ("slim-resnet", (3, 84, 84), 100, 1_157_240),
        ("resnet", (3, 32, 32), 10, 11_173_962),
    ],
)
def test_published_parameter_counts(network, shape, classes, count):
    assert count_parameters(Classifier(network, shape, classes)) == count


@pytest.mark.parametrize("method", ["finetune", "reservoir", "oddl"])
def test_a_step_never_reads_a_value_back_from_the_device(method, monkeypatch):
    """Tensors on the meta device have no values, so whatever would make a GPU wait raises."""
    monkeypatch.setattr(torch, "_fused_adam_", lambda *_, **__: None)  # it has no meta kernel
    settings = {"preset": "tiny", "memory": 15} | ({"expand": False} if method == "oddl" else {})
    run, meta = define_run(method, "split-cifar10", 0, settings), torch.device("meta")
    built = run.method.learner(run.learner, Setup((3, 8, 8), 5, device=meta))
    for _ in range(3):
        built.learn(*(tensor.to(meta) for tensor in (torch.rand(10, 3, 8, 8), batch(10)[1])))
    assert (built.work.updates >= 3, built.samples_stored()) == (True, 15 * (method != "finetune"))


def test_the_gate_of_gss_stops_at_the_first_gradient_that_agrees():
    torch.manual_seed(0)
    net, x = Classifier("slim-resnet", (3, 8, 8), 2), torch.rand(4, 3, 8, 8)
    zeros, ones = ((x, torch.full((4,), label)) for label in (0, 1))
    references = References(net, [ones, zeros, ones])
    assert (references.any_agrees(*zeros), len(references.known)) == (True, 2)
    assert not References(net, [ones, ones]).any_agrees(*zeros)
