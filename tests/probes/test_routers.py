import pytest
import torch

from oddl.probes.routers import RoutersProbe, best_linear
from oddl.training.loop import train
from oddl.training.runs import define_run


def test_the_default_router_is_the_runs_own_and_the_oracle_always_finds_the_class():
    settings = {"dataset": "mnist-5k", "samples_per_task": 100, "memory": 100, "preset": "quick"}
    probe = RoutersProbe(0)
    run = define_run("oddl", "split-mnist", 0, settings | {"threshold": 1e-9, "evaluate": "end"})
    record, routers = train(run, watchers=[probe]), probe.result()["routers"]
    assert routers["default"]["per_image"] == pytest.approx(record.accuracy, abs=0.11)
    assert routers["default"]["per_task"] == pytest.approx(record.routed_accuracy["task"], abs=0.11)
    assert routers["oracle"]["routed"] == 100
    assert min(routers[name]["routed"] for name in ("patches", "best-linear")) > 70


def test_the_best_linear_autoencoder_is_pca(monkeypatch):
    monkeypatch.setattr("oddl.probes.routers.RANK", 3)
    x = torch.rand(20, 1, 4, 4, generator=torch.Generator().manual_seed(0))
    beyond = torch.linalg.svdvals(x.flatten(1) - x.flatten(1).mean(dim=0))[3:].square().sum()
    assert float(-best_linear(x, 1, None)(x).sum()) == pytest.approx(float(beyond), rel=1e-4)
