"""Learners on tiny random images, and plain-autograd references to hold them against."""

import copy

import torch

from oddl.learning.learner import Setup
from oddl.methods.registry import find_method

GREY, COLOUR = (1, 4, 4), (3, 8, 8)


def learner(method, shape=GREY, classes=4, **settings):
    kind = find_method(method).learner
    network = "mlp" if shape[0] == 1 else "slim-resnet"
    given = {"network": network, "precision": "float32", "memory": 40} | settings
    values = kind.defaults("mnist", "cope") | given
    return kind(kind.settings_type.parse(values), Setup(shape, classes))


def batch(labels, shape=GREY, seed=0):
    y = torch.tensor(labels)
    return torch.rand(len(y), *shape, generator=torch.Generator().manual_seed(seed)), y


def feed(model, *batches_of_labels):
    for seed, labels in enumerate(batches_of_labels, start=100):
        model.learn(*batch(labels, model.setup.shape, seed))
    return model


def stepped(net, loss_of, lr=0.05):
    """A copy of `net` after one SGD step on `loss_of(copy)`."""
    twin = copy.deepcopy(net)
    loss_of(twin).backward()
    with torch.no_grad():
        for parameter in twin.parameters():
            parameter -= lr * parameter.grad
            parameter.grad = None
    return twin


def assert_same_net(first, second, atol=1e-6):
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=atol)
