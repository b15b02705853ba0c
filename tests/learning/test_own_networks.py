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

class Body(Plain):
    def forward(self, x):
        return self.ending(self[2](self[1](self[0](x - 0.5))))

class Auxiliary(Body):
    def __init__(self, shape, outputs):
        super().__init__(shape, outputs)
        self.side = nn.Linear(8, outputs)
    def ending(self, z):
        logits, side = self[3](z), self.side(z)
        return (side.softmax(1), logits, None) if self.training else logits

class FeaturesFirst(Body):
    def ending(self, z):
        return z, self[3](z)

class Keyed(Auxiliary):
    def ending(self, z):
        return {"aux": self.side(z), "out": self[3](z)}

class Squeezed(Body):
    def ending(self, z):
        return self[3](z.squeeze())

class Functional(Body):
    def ending(self, z):
        return nn.functional.linear(z, self[3].weight, self[3].bias)

def compiled(shape, outputs):
    return torch.compile(Probabilities(shape, outputs), backend="eager")

class Cosine(Body):
    def ending(self, z):
        return 10 * z @ self[3].weight.T / z.norm(dim=1, keepdim=True) / self[3].weight.norm(dim=1)

class TwoHeads(Auxiliary):
    def ending(self, z):
        return (self[3](z) + self.side(z)) / 2

def weight_normalised(shape, outputs):
    net = Plain(shape, outputs)
    nn.utils.parametrizations.weight_norm(net[3])
    return net

def convolutional(shape, outputs):
    return nn.Sequential(nn.Conv2d(1, 8, 4), nn.Conv2d(8, outputs, 1), nn.Flatten())

class Named(Body):
    def ending(self, z):
        return {"features": z[:, :5], "logits": self[3](z)}

class Headless(Body):
    def ending(self, z):
        return z[:, :3]

class Apart(Auxiliary):
    def ending(self, z):
        return (self[3](z), self.side(z)) if self.training else self[3](z) + self.side(z)

class TooWide(Body):
    def ending(self, z):
        return {"pooled": z} if self.training else self[3](z)

def bound_to_the_original(shape, outputs):
    net = Plain(shape, outputs)
    net.forward = lambda x: Plain.forward(net, x)
    return net

def normalised(shape, outputs):
    return nn.Sequential(nn.Flatten(), nn.BatchNorm1d(16), nn.Linear(16, outputs))

def compiled_with_statistics(shape, outputs):
    return torch.compile(normalised(shape, outputs), backend="aot_eager")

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

def keyed(x):
    return {"maps": x, "features": x.flatten(1).squeeze()}

def unnamed(x):
    return {"maps": x, "pooled": x.flatten(1)}

def centred_on_the_batch(x):
    return (x - x.mean()).flatten(1)
"""
LIKE_PLAIN = """InPlace Probabilities log_probabilities Auxiliary FeaturesFirst Keyed Squeezed
    Functional compiled"""


@pytest.fixture(autouse=True)
def parts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "parts.py").write_text(PARTS)


def taught(method, **settings):
    model = oddl.Model(method, shape=(1, 4, 4), classes=3, device="cpu", **settings)
    for batch in zip(X.split(10), Y.split(10), strict=True):
        model.observe(*batch)
    return model


@pytest.mark.parametrize("method", ["mir", "er-gmed", "cope", "pcr"])
@pytest.mark.parametrize("network", LIKE_PLAIN.split())
def test_it_learns_what_the_plain_network_does(method, network):
    plain, other = (taught(method, network=f"parts.py:{name}") for name in ("Plain", network))
    assert torch.equal(plain.scores(X), other.scores(X))
    assert torch.equal(plain.features(X), other.features(X))
    torch.testing.assert_close(other.scores(X[:1]), plain.scores(X)[:1])


@pytest.mark.parametrize("method", ["reservoir", "scr", "er-ace"])
@pytest.mark.parametrize(
    ("network", "width"),
    [("Cosine", 8), ("TwoHeads", 8), ("weight_normalised", 8), ("convolutional", 8), ("Named", 5)],
)
def test_its_features_are_those_it_names_or_those_its_head_reads(method, network, width):
    model = taught(method, network=f"parts.py:{network}")
    assert model.features(X).shape == (len(X), width)
    model.save("model")
    loaded = oddl.Model.load("model", network=f"parts.py:{network}", device="cpu")
    assert torch.equal(loaded.scores(X), model.scores(X))


def test_logits_are_told_from_features_of_their_size():
    plain, other = (
        taught("cope", embedding=8, network=f"parts.py:{name}")
        for name in ("Plain", "FeaturesFirst")
    )
    assert torch.equal(plain.scores(X), other.scores(X))


def test_a_compiled_network_takes_several_passes_for_one_step():
    names = "normalised", "compiled_with_statistics"
    plain, other = (taught("der++", network=f"parts.py:{name}") for name in names)
    assert torch.equal(plain.scores(X), other.scores(X))


def test_stored_models_hold_no_plain_head_where_a_method_drops_it():
    net = taught("pcr", network="parts.py:Plain")._learner.net
    assert list(net.state_dict()) == ["body.1.weight", "body.1.bias"]


def test_trying_it_out_moves_no_statistic_and_one_image_trains():
    model = oddl.Model("finetune", shape=(1, 4, 4), classes=3, network="parts.py:normalised")
    model.observe(X[:1], Y[:1])
    assert model._learner.net.body[1].num_batches_tracked == 1


@pytest.mark.parametrize(
    ("method", "network", "advice"),
    [
        ("scr", "Headless", '"features"'),
        ("reservoir", "Apart", "Combine them in training"),
        ("reservoir", "TooWide", r"in training, not to a dict \(pooled: 3×8\)"),
        ("reservoir", "bound_to_the_original", "Keep every layer in the module"),
    ],
)
def test_what_cannot_work_is_refused_before_training(method, network, advice):
    with pytest.raises(oddl.UserError, match=advice):
        oddl.Model(method, shape=(1, 4, 4), classes=3, network=f"parts.py:{network}")


def test_an_encoder_names_its_features_among_other_outputs():
    features = taught("slda", encoder="parts.py:keyed").features(X[:1])
    assert torch.equal(features.float(), X[:1].flatten(1))
    with pytest.raises(oddl.UserError, match=r'a dict \(maps: .* under "features"'):
        taught("slda", encoder="parts.py:unnamed")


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
