"""A user's network is left as they made it."""

import pytest
import torch
from torch import nn

import oddl
from oddl.learning.average import Average, BatchAverage

X, Y = torch.rand(30, 1, 4, 4, generator=torch.Generator().manual_seed(0)), torch.arange(30) % 3
PARTS = """
import oddl
import torch
from torch import nn

class Plain(nn.Sequential):
    def __init__(self, shape, outputs):
        super().__init__(nn.Flatten(), nn.Linear(16, 8), nn.Tanh(), nn.Linear(8, outputs))
    def forward(self, x):
        return super().forward(x - 0.5)

class InPlace(Plain):
    def forward(self, x):
        return nn.Sequential.forward(self, x.sub_(0.5))

class Probabilities(Plain):
    def forward(self, x):
        return super().forward(x).softmax(dim=1)

def log_probabilities(shape, outputs):
    return nn.Sequential(Plain(shape, outputs), nn.LogSoftmax(dim=1))

def frozen(shape, outputs):
    return nn.Sequential(nn.BatchNorm2d(1).requires_grad_(False).eval(), Plain(shape, outputs))

class Keeps(oddl.Learner[oddl.Settings]):
    def build(self):
        self.optimizer = self.sgd(self.new_net(lambda: InPlace(None, 3)))
        self.memory = self.new_memory(oddl.Reservoir)
    def observe(self, x, y):
        self.optimizer.fit(x, y)
        self.memory.offer(x, y)
    def predict(self, x):
        pass

backbone = nn.Sequential(nn.BatchNorm2d(1), nn.Dropout(0.5), nn.Flatten())

def through_backbone(x):
    return backbone(x)

def centred_on_the_batch(x):
    return (x - x.mean()).flatten(1)
"""


@pytest.fixture(autouse=True)
def parts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "parts.py").write_text(PARTS)


def taught(method, **settings):
    model = oddl.Model(method, shape=(1, 4, 4), classes=3, device="cpu", **settings)
    for batch in zip(X.split(10), Y.split(10), strict=True):
        model.observe(*batch)
    return model


@pytest.mark.parametrize("method", ["mir", "er-gmed", "cope", "pcr", "er-ace"])
@pytest.mark.parametrize("network", ["InPlace", "Probabilities", "log_probabilities"])
def test_it_learns_what_the_plain_network_does(method, network):
    plain, other = (taught(method, network=f"parts.py:{name}") for name in ("Plain", network))
    assert torch.equal(plain.scores(X), other.scores(X))
    assert torch.equal(plain.features(X), other.features(X))


def test_a_network_of_a_users_method_cannot_spoil_its_memory():
    assert torch.equal(taught("parts.py:Keeps")._learner.memory.x, X)


@pytest.mark.parametrize("method", ["reservoir", "gss", "oddl-s"])
def test_a_frozen_layer_stays_in_evaluation_mode(method):
    learner = taught(method, network="parts.py:frozen", memory=10, preset="tiny")._learner
    net = learner.net if method != "oddl-s" else learner.components[-1].classifier
    norm, rest = net.body
    assert (norm.training, int(norm.num_batches_tracked), rest.training) == (False, 0, True)


def test_an_encoders_networks_are_in_evaluation_mode():
    features = taught("slda", encoder="parts.py:through_backbone").features(X)
    torch.testing.assert_close(features.float(), X.flatten(1), atol=1e-4, rtol=0)


def test_an_encoder_that_mixes_the_batch_is_refused():
    with pytest.raises(oddl.UserError, match="another batch"):
        taught("slda", encoder="parts.py:centred_on_the_batch")


@pytest.mark.parametrize("kind", [Average, BatchAverage])
def test_an_average_copes_with_masks_and_resized_buffers(kind):
    net = nn.Linear(1, 1, bias=False).requires_grad_(False)
    net.register_buffer("mask", torch.tensor([-torch.inf, 0]))
    net.register_buffer("growing", torch.zeros(0))
    average = kind(net, decay=0.5)
    for step in (1, 2):
        net.weight.fill_(3 * step)
        net.growing = torch.ones(step)
        average.update()
    average.replace_weights()
    found = net.weight.item(), net.mask.tolist(), net.growing.tolist()
    assert found == (pytest.approx((3 + 2 * 6) / 3), [-torch.inf, 0], [1, 1])


def test_an_average_of_unseen_steps_waits_for_the_first():
    net = nn.Linear(1, 1, bias=False).requires_grad_(False)
    average = BatchAverage(net, decay=0.9)
    average.update()
    net.weight.fill_(7)
    average.update()
    average.replace_weights()
    assert net.weight.item() == 7
