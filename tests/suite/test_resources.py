"""What jobs ask for, and what is fetched for them."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from oddl.commands import export, train
from oddl.suite.costs import Estimator, memory_mb
from oddl.suite.jobs import read_job
from oddl.suite.session import Session
from oddl.training.runs import define_run
from tests.suite.test_plan import GRID, SHORT, config, elsewhere  # noqa: F401
from tests.suite.test_versions import write_data


def jobs_of(grid=GRID, local=True, dryrun=False, gpu=None, **changes):
    workflow = SimpleNamespace(
        executor_plugin=object(),
        dryrun=dryrun,
        local_exec=local or dryrun,
        execution_settings=SimpleNamespace(use_threads=not local),
        dag_settings=SimpleNamespace(targets=["all"]),
        resource_settings=SimpleNamespace(cores=64, nodes=None if local else 200),
        global_resources={"gpu": SimpleNamespace(value=gpu)} if gpu else {},
    )
    session = Session(config(grid, **changes), workflow)
    session.inputs("mine")
    return list(session.jobs.values())


@pytest.fixture
def two_gpus(monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setattr("oddl.suite.plan.choose_device", lambda *_: "cuda")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"device": "cpu"}, "on 64."),
        ({}, "with 8 at once"),
        ({"device": "cuda:1", "jobs_per_gpu": 3}, "with 3 at once"),
        ({"gpu": 2}, "with 2 at once"),
        ({"device": "cuda", "local": False}, "with 200 at once"),
    ],
)
def test_the_estimate_divides_by_the_jobs_that_can_run_at_once(two_gpus, capsys, options, said):
    jobs_of(**options)
    assert said in capsys.readouterr().err


@pytest.mark.parametrize("dryrun", [False, True])
def test_cluster_jobs_ask_for_no_gpu_just_because_the_login_node_has_one(two_gpus, dryrun):
    (cpu,), (gpu,) = (jobs_of(local=False, dryrun=dryrun, device=d) for d in ("auto", "cuda"))
    assert (cpu.device, gpu.device) == ("cpu", "cuda")
    assert gpu.memory_mb >= cpu.memory_mb + 2000


def test_time_and_memory_grow_with_own_data():
    def run(count, side):
        write_data(0, f"{count}-{side}.npz", count, side)
        return define_run("reservoir", f"{count}-{side}.npz")

    small, longer, larger = run(200, 64), run(2000, 64), run(200, 200)
    seconds = Estimator([]).seconds
    assert min(seconds(longer), seconds(larger)) > 5 * seconds(small)
    assert min(memory_mb(longer), memory_mb(larger)) > memory_mb(small) + 30


def test_pretrained_weights_are_fetched_before_jobs_are_sent(monkeypatch):
    timm = pytest.importorskip("timm")
    create, asked = timm.create_model, []

    def create_without_download(name, pretrained, **options):
        asked.append((name, pretrained))
        return create(name, **options)

    monkeypatch.setattr(timm, "create_model", create_without_download)
    grid = GRID | {"settings": SHORT | {"encoder": "timm:test_resnet"}}
    jobs_of(grid, local=False)
    assert ("test_resnet", True) in asked


def test_train_replaces_a_record_or_an_extra_that_was_cut_short(monkeypatch, capsys):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    grid = GRID | {"methods": "finetune", "probes": "risk"}
    Path("config.json").write_text(json.dumps(config(grid)))
    export.main(Path("runs.json"), ["all"], Path("config.json"), [])
    first, second = read_job(Path("runs.json")).orders
    for path in (first.record, second.extras["risk"]):
        path.parent.mkdir(parents=True)
        path.write_text('{"format": 1, "na')
    first.extras["risk"].write_text("{}")
    second.record.write_text("")
    with pytest.raises(SystemExit, match="0"):
        train.main(Path("runs.json"), 1, None, "cpu")
    assert "2 of 2 runs done" in capsys.readouterr().err
    for path in (first.record, second.extras["risk"]):
        assert json.loads(path.read_text())["format"] == 1
        assert Path(f"{path}.corrupt").read_text() == '{"format": 1, "na'
