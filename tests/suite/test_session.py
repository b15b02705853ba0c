"""What the Snakefile is told: which jobs there are, and what they ask for."""

import json
import os
import re
from pathlib import Path

import pytest
from snakemake.resources import Resources
from snakemake.settings.types import ResourceSettings

from oddl.commands import export, train
from oddl.suite.costs import Estimator, memory_mb
from oddl.suite.jobs import read_export
from oddl.suite.plan import Plan
from oddl.suite.session import HANDED_ON, Session
from oddl.training.runs import define_run
from tests.suite.test_plan import (  # noqa: F401
    GRID,
    SHORT,
    TIMED,
    config,
    elsewhere,
    plan,
    train_missing,
)
from tests.suite.test_versions import write_data

CIFAR = {"methods": "finetune", "benchmarks": "split-cifar10"}


@pytest.fixture(autouse=True)
def no_trace(monkeypatch):
    monkeypatch.setattr("atexit.register", lambda *_, **__: None)
    yield
    os.environ.pop(HANDED_ON, None)


@pytest.fixture
def two_gpus(monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setattr("oddl.suite.plan.choose_device", lambda *_: "cuda")


def session_for(*grids, local=True, gpu=None, **changes):
    limits = ResourceSettings(
        cores=64 if local else None,
        nodes=None if local else 200,
        resources=Resources.from_mapping({"gpu": gpu} if gpu else {}),
    )
    return Session(config(*grids, **changes), [], limits)


def runs_of(session):
    """The wildcards of the jobs behind the table."""
    stems = (str(path.relative_to("results").with_suffix("")) for path in session.records("mine"))
    return [stem for stem in stems if re.match(rf"{session.not_stored}\.json$", f"{stem}.json")]


def test_a_job_can_write_only_what_is_not_stored():
    grid = GRID | {"methods": "der++"}
    train_missing(plan(grid, seeds=0))
    session = session_for(grid)
    assert len(session.records("mine")) == 2
    assert [run.split("-")[:2] for run in runs_of(session)] == [["runs/split", "mnist/der++/seed1"]]


def test_a_stored_run_that_lacks_a_probe_has_the_extra_as_its_output():
    train_missing(plan())
    runs = runs_of(session_for(GRID | {"probes": "risk"}))
    assert [run.startswith("extras/risk") for run in runs] == [True] * 4


def test_a_job_stays_a_target_after_its_timed_twin_is_stored():
    submitted = runs_of(session_for(GRID))
    train_missing(plan(TIMED))
    assert runs_of(session_for(GRID)) == []
    assert not session_for(GRID).job(submitted[0]).is_timed


def test_cheap_runs_go_first_and_timed_ones_last():
    timed = TIMED | {"methods": "finetune"}
    long = {"methods": "oddl-s", "benchmarks": "split-mnist", "settings": {"dataset": "mnist-5k"}}
    session = session_for(timed, long, GRID | {"methods": "reservoir"}, table_seeds=0)
    ranked = sorted(runs_of(session), key=session.priority, reverse=True)
    assert [session.job(run).method for run in ranked] == ["reservoir", "oddl-s", "finetune"]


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
    session = session_for(**options)
    session.records("mine")
    session.start()
    assert said in capsys.readouterr().err


def test_cluster_jobs_ask_for_no_gpu_just_because_the_login_node_has_one(two_gpus):
    cpu, gpu = (session_for(local=False, device=device) for device in ("auto", "cuda"))
    run = runs_of(cpu)[0]
    assert (cpu.gpus(), gpu.gpus()) == (0, 1)
    assert gpu.memory_mb(run) >= cpu.memory_mb(run) + 2000


def test_a_node_takes_the_device_and_the_deadline_of_the_call_that_sent_it(two_gpus):
    sender = session_for(local=False, hours=1)
    run = runs_of(sender)[0]
    sender.start()
    node = session_for(hours=1)
    assert (node.gpus(), node.deadline, node.job(run)) == (0, sender.deadline, sender.job(run))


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
    session = session_for(GRID | {"settings": SHORT | {"encoder": "timm:test_resnet"}}, local=False)
    session.records("mine")
    session.start()
    assert ("test_resnet", True) in asked


@pytest.mark.parametrize("strict", [False, True])
def test_data_that_cannot_be_downloaded_costs_only_its_own_runs(strict, capsys, monkeypatch):
    # Loading stays offline, so the attempt fails without touching the network.
    monkeypatch.setattr("oddl.suite.plan.can_download", lambda _: True)
    session = session_for(GRID, CIFAR, strict=strict)
    *_, last = runs = runs_of(session)
    assert len(runs) == 6
    session.download("cifar10", session.data(last))
    if strict:
        with pytest.raises(SystemExit):
            runs_of(session)
        assert "cifar10 is absent, and strict=true" in capsys.readouterr().err
    else:
        assert runs_of(session) == runs[:4]


def test_an_error_in_planning_ends_the_call(monkeypatch, capsys):
    monkeypatch.setattr(Plan, "missing", lambda *_: 1 / 0)
    with pytest.raises(SystemExit):
        session_for().records("mine")
    assert "ZeroDivisionError" in capsys.readouterr().err


def test_train_replaces_a_record_or_an_extra_that_was_cut_short(monkeypatch, capsys):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    grid = GRID | {"methods": "finetune", "probes": "risk"}
    Path("config.json").write_text(json.dumps(config(grid)))
    export.main(Path("runs.json"), ["all"], Path("config.json"), [])
    first, second = read_export(Path("runs.json"))
    for path in (first.record, second.extras["risk"]):
        path.parent.mkdir(parents=True)
        path.write_text('{"format": 1, "na')
    first.extras["risk"].write_text("{}")
    second.record.write_text("")
    with pytest.raises(SystemExit) as ending:
        train.main(Path("runs.json"), 1, None, "cpu")
    assert ending.value.code == 0
    assert "2 of 2 runs done" in capsys.readouterr().err
    for path in (first.record, second.extras["risk"]):
        assert json.loads(path.read_text())["format"] == 1
        assert Path(f"{path}.corrupt").read_text() == '{"format": 1, "na'
