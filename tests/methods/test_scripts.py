"""`preset=scripts` against counts taken from the authors' CIFAR scripts."""

import pytest
import torch

from oddl.learning.learner import Setup, count_parameters
from oddl.learning.nets.scripts import ScriptResNet, ScriptVAE
from oddl.learning.optim import SGD, RMSProp, Work
from oddl.methods.oddl import equations
from oddl.training.runs import define_run

SHAPE = (3, 32, 32)


def test_the_networks_have_the_scripts_weights():
    settings = define_run("oddl-s", "split-cifar10", 0, {"preset": "scripts"}).learner
    with torch.device("meta"):
        vae = ScriptVAE(SHAPE, settings.vae_widths, settings.latent)
        assert count_parameters(vae) == 24_528_000
        for classes, weights in ((10, 964_490), (100, 976_100)):
            assert count_parameters(ScriptResNet(SHAPE, classes)) == weights


def test_a_burst_trains_only_the_evaluator_and_keeps_the_highest_scores():
    small = {"memory": 100, "epochs_per_sample": 0.04, "vae_widths": "8,6,4", "threshold": 99}
    run = define_run("oddl-s", "split-cifar10", 0, {"preset": "scripts"} | small)
    learner = run.method.learner(run.learner, Setup((3, 8, 8), 10))
    first, evaluator = learner.components
    untrained = [p.clone() for p in (*first.classifier.parameters(), *first.vae.parameters())]
    random = torch.Generator().manual_seed(0)
    for batch in range(15):
        before = learner.work.updates
        learner.learn(torch.rand(10, 3, 8, 8, generator=random), torch.arange(10) % (1 + batch % 9))
    assert learner.work.updates - before == 2 * (5 + 2)  # two epochs of 150 at batches 32 and 64
    assert (type(evaluator.classifier_optimizer), type(evaluator.vae_optimizer)) == (SGD, RMSProp)
    assert all(
        map(torch.equal, untrained, (*first.classifier.parameters(), *first.vae.parameters()))
    )
    labels = (component.classifier.labels(learner.memory.x) for component in (first, evaluator))
    distances = equations.pair_loss(*labels, "label-distance").tolist()
    assert learner.memory["score"].tolist() == distances == sorted(distances, reverse=True)
    assert len(learner.memory) == 100


def test_chunks_do_not_cancel_in_eq_17():
    generated, stored = torch.ones(1, 4), torch.tensor([[2.0, 2, 0, 0]])
    assert equations.discrepancies(generated, stored) == 0
    assert equations.chunked_discrepancies(generated, stored, 2) == 1


def test_rmsprop_by_hand():
    net = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.zeros_(net.weight)
    RMSProp(net, 0.1, Work()).apply([torch.tensor([[3.0]])])
    assert net.weight.item() == pytest.approx(-0.1 * 3 / (0.9 + 0.1 * 9) ** 0.5)
