import math

import pytest
import torch
from oddl.baselines.curl import Curl, CurlNet, CurlSettings

from oddl.learning.learner import Setup

SHAPE = (1, 2, 2)


def make(**settings):
    values = {"steps_per_task": 6, "train_batch": 4, "hidden": 8, "latent": 2} | settings
    return Curl(CurlSettings(**values), Setup(SHAPE, 4))


def one_pixel(label, count=5):
    return torch.eye(4)[label].view(SHAPE).repeat(count, 1, 1, 1), torch.full((count,), label)


def record_labels(learner):
    trained_on, step = [], learner.step

    def recording(x, y):
        trained_on.append(y.unique().tolist())
        return step(x, y)

    learner.step = recording
    return trained_on


def test_loss_matches_a_hand_worked_value():
    net = CurlNet(pixels=4, classes=3, hidden=5, latent=1)
    for parameter in net.parameters():
        parameter.data.zero_()
    net.latent_heads[1].bias.data[0] = 2  # the mean of q(z|x, 1); all variances are log 2
    seen, y = torch.tensor([True, True, False]), torch.tensor([1, 0])
    loss, q = net.loss(torch.ones(2, *SHAPE), y, seen, torch.zeros(2, 1))
    divergence = 2**2 / (2 * math.log(2))
    assert loss.item() == pytest.approx(4 * math.log(2) + divergence / 2 + math.log(2))
    assert q.tolist() == [[0.5, 0.5, 0]] * 2


def test_each_task_gets_its_steps_and_every_second_one_replays():
    learner = make()
    trained_on = record_labels(learner)
    learner.learn(*one_pixel(0))
    assert (trained_on, learner.samples_stored()) == ([], 5)
    learner.begin_task(1, 2)
    assert (trained_on, learner.samples_stored()) == ([[0]] * 6, 0)
    learner.learn(*one_pixel(1))
    learner.consolidate()
    assert trained_on[6:] == [[1], [0]] * 3
    assert learner.usage.sum() == pytest.approx(9 * 4)  # real batches only


def test_a_single_pass_stores_nothing_and_replays_from_a_frozen_snapshot():
    learner = make(**Curl.presets("mnist")["single-pass"])
    trained_on = record_labels(learner)
    learner.learn(*one_pixel(0))
    learner.begin_task(1, 2)
    at_boundary = learner.net.generator.priors.weight.clone()
    learner.learn(*one_pixel(1))
    assert (trained_on, learner.samples_stored()) == ([[0], [1], [0]], 0)
    assert torch.equal(learner.snapshot.priors.weight, at_boundary)
    assert not torch.equal(learner.net.generator.priors.weight, at_boundary)


def test_replay_keeps_an_earlier_class():
    learner = make(steps_per_task=120, lr=0.02)
    for task in range(2):
        learner.begin_task(task, 2)
        learner.learn(*one_pixel(task))
    predictor = learner.predictor()
    x = torch.cat([one_pixel(label, 1)[0] for label in range(4)])
    labels = predictor.predict(x).tolist()
    assert labels[:2] == [0, 1]
    assert set(labels) == {0, 1}  # never a class that it has not seen
    assert predictor.generate(20, learner.random).unique().tolist() == [0, 1]
