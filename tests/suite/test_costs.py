"""Estimates of the missing runs' cost."""

import pytest

from oddl.learning.kernels import compiled
from oddl.suite.costs import Estimator
from oddl.training.loop import train
from oddl.training.runs import define_run


def run(seed, **settings):
    short = {"dataset": "mnist-5k", "samples_per_task": 10}
    return define_run("finetune", "split-mnist", seed, short | settings)


def test_stored_runs_correct_the_estimates_of_their_own_network_only():
    slow = train(run(0)).model_copy(update={"cpu_seconds": 500.0})
    assert Estimator([slow]).seconds(run(1)) == pytest.approx(500)
    assert Estimator([slow]).seconds(run(1, lr=0.1)) == pytest.approx(500)
    resnet = run(1, network="slim-resnet")
    assert Estimator([slow]).seconds(resnet) == Estimator([]).seconds(resnet)


@pytest.mark.parametrize(("target", "seconds"), [("avx2", 100), (None, 500)])
def test_runs_on_the_layers_of_this_machine_count_before_others(monkeypatch, target, seconds):
    record = train(run(0))

    def timed(kernels, cpu_seconds):
        environment = record.environment.model_copy(update={"kernels": kernels})
        return record.model_copy(update={"environment": environment, "cpu_seconds": cpu_seconds})

    monkeypatch.setattr(compiled, "target", target)
    old = timed("pytorch", 500.0)
    assert Estimator([old, old, timed("compiled", 100.0)]).seconds(run(1)) == pytest.approx(seconds)
    assert Estimator([old]).seconds(run(1)) == pytest.approx(500)


def test_cn_dpm_costs_more_with_more_tasks_of_the_same_stream():
    ten, hundred = (define_run("cn-dpm", name) for name in ("split-cifar10", "split-cifar100"))
    assert Estimator([]).seconds(hundred) > 2 * Estimator([]).seconds(ten)
