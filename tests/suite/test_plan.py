"""From a config to runs and jobs, without Snakemake."""

from types import SimpleNamespace

import pytest
import yaml
from helpers import CHECKOUT
from oddl.baselines.finetune import Finetune

from oddl.base.errors import UserError
from oddl.base.state import CPU
from oddl.results.records import read_record
from oddl.suite.config import load_config, read_yaml
from oddl.suite.jobs import pack
from oddl.suite.plan import Plan
from oddl.suite.session import Session
from oddl.suite.worker import carry_out, first_free_gpu
from oddl.training import contract

SHORT = {"dataset": "mnist-5k", "samples_per_task": 10}
GRID = {"methods": ["finetune", "reservoir"], "benchmarks": ["split-mnist"], "settings": SHORT}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ODDL_DATA", str(tmp_path / "data"))


def config(*grids, **changes):
    experiments = {"mine": {"grids": list(grids or [GRID])}}
    return {"experiments": experiments, "only": "mine", "table_seeds": [0, 1]} | changes


def plan(*grids, **changes):
    return Plan(load_config(config(*grids, **changes)))


def missing(plan):
    return [(n.run.method.key, n.run.seed) for n in plan.missing(plan.config.built)]


def train_missing(plan):
    for job in pack(plan, plan.missing(plan.config.built), cores=1):
        for order in job.orders:
            carry_out(order, CPU)


@pytest.mark.parametrize("seeds", ["0,1", "[0, 1]", ["0", "1"], [0, 1]])
def test_lists_and_switches_take_their_declared_types(seeds):
    loaded = load_config({"seeds": seeds, "strict": "false"})
    assert (loaded.seeds, loaded.strict) == ([0, 1], False)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"metods": "mir"}, "Did you mean 'methods'"),
        ({"methods": "mirr"}, "Did you mean 'mir'"),
        ({"benchmarks": "split-minst"}, "Did you mean 'split-mnist'"),
        ({"only": "acuracy"}, "Did you mean 'accuracy'"),
        ({"seeds": "0-4"}, "seeds"),
        ({"device": "gpu0"}, "device"),
        ({"settings": {"presicion": "float32"}}, "Did you mean 'precision'"),
        ({"experiments": {"mine": {"grid": []}}}, "Did you mean 'grids'"),
        ({"experiments": {"mine": {"grids": [{"methods": "mir"}]}}}, "benchmarks.*required"),
        ({"experiments": {"../up": {}}}, "cannot name an experiment"),
        (config(GRID | {"sweep": {"lrr": [1]}}), "mine, finetune.*Did you mean 'lr'"),
        (config(GRID, kind="x"), "config key"),
    ],
)
def test_a_mistake_is_refused_before_training(changes, cause):
    with pytest.raises(UserError, match=cause):
        missing(plan(**changes))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_yaml_as_windows_saves_it(encoding, tmp_path):
    text = yaml.safe_dump(config()).replace("\n", "\r\n")
    (tmp_path / "config.yaml").write_bytes(text.encode(encoding))
    assert read_yaml(tmp_path / "config.yaml") == config()


def test_a_run_that_several_cells_need_is_planned_once():
    shared = plan(GRID, GRID | {"sweep": {"memory": [2000, "2e3", 5]}})
    assert len(shared.manifest.experiments["mine"].cells) == 8
    assert len(missing(shared)) == 8  # 2 methods × 2 memories × 2 seeds


def test_limits_choose_what_is_trained_and_not_what_is_shown():
    limited = plan(methods="ER", seeds=1)
    assert missing(limited) == [("reservoir", 1)]
    assert [len(cell.slots) for cell in limited.manifest.experiments["mine"].cells] == [2, 2]
    assert missing(plan(benchmarks="split-cifar10")) == []
    assert missing(plan(GRID | {"optional": True})) == []


def test_a_changed_method_is_retrained_and_no_other(monkeypatch):
    train_missing(plan())
    assert missing(plan()) == []
    monkeypatch.setattr(Finetune, "revision", 99)
    assert missing(plan()) == [("finetune", 0), ("finetune", 1)]
    slots = plan().manifest.experiments["mine"].cells[0].slots
    assert not any(slot.record.exists() for slot in slots)


def test_a_corrupt_or_misplaced_record_is_named_kept_and_retrained():
    train_missing(plan())
    first, second = (slot.record for slot in plan().manifest.experiments["mine"].cells[0].slots)
    good = read_record(first)
    second.write_bytes(first.read_bytes())
    first.write_text("{")
    damaged = plan()
    assert [str(first) in damaged.store.problems[0], str(second) in damaged.store.problems[1]] == [
        True
    ] * 2
    train_missing(damaged)
    assert read_record(first).differences(good) == []
    assert first.with_name(f"{first.name}.corrupt").read_text() == "{"


def test_a_new_probe_leaves_the_stored_record_alone():
    train_missing(plan())
    probed = plan(GRID | {"probes": "risk", "first_seed_only": True})
    (slot,) = probed.manifest.experiments["mine"].cells[1].slots
    before = slot.record.read_bytes()
    train_missing(probed)
    assert (slot.extras["risk"].exists(), slot.record.read_bytes()) == (True, before)


def test_own_methods_and_data_join_the_stored_rows(tmp_path):
    contract.write_toy_data(tmp_path / "toy.npz", (6, 6, 1))
    own = {
        "only": "accuracy",
        "own_methods": {"=1+1": f"{CHECKOUT}/examples/noisy_replay.py:NoisyReplay"},
        "own_benchmarks": {"a_b & <c>": "toy.npz"},
    }
    limited = own | {"methods": "=1+1,mir", "benchmarks": "a_b & <c>", "seeds": 0}
    assert missing(plan(**limited)) == [("mir", 0), ("NoisyReplay", 0)]
    assert plan(only="accuracy").needs.keys() < plan(**own).needs.keys()
    train_missing(plan(**limited))
    (tmp_path / "toy.npz").unlink()  # the stored runs still count
    cells = plan(**own).manifest.experiments["accuracy"].cells
    stored = [(c.method_label, c.benchmark_label) for c in cells if c.slots[0].record.exists()]
    assert stored == [("MIR", "a_b & <c>"), ("=1+1", "a_b & <c>")]


def test_short_runs_share_a_job_and_cheap_jobs_go_first():
    mixed = plan(GRID, {"methods": "oddl-s", "benchmarks": "split-cifar10"})
    jobs = list(pack(mixed, mixed.missing(["mine"]), cores=8))
    by_priority = sorted(jobs, key=lambda job: -job.priority)
    assert [len(job.orders) for job in by_priority] == [4, 1, 1]
    assert 8 * max(job.memory_mb for job in jobs) <= 24_000


def test_jobs_get_different_gpus_until_all_are_taken(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "test-a,test-b")
    with first_free_gpu(2) as first, first_free_gpu(2) as second, first_free_gpu(2) as third:
        assert (first, second, third) == (0, 1, 0)
    with first_free_gpu(2) as again:
        assert again == 0


def session(**changes):
    workflow = SimpleNamespace(
        executor_plugin=object(),
        dryrun=False,
        dag_settings=SimpleNamespace(targets=["all"]),
        resource_settings=SimpleNamespace(cores=1),
    )
    grids = GRID, {"methods": "finetune", "benchmarks": "split-cifar10"}
    return Session(config(*grids, **changes), workflow)


@pytest.mark.parametrize("tries_to_download", [False, True])
def test_absent_data_costs_only_its_own_cells(tries_to_download, capsys, monkeypatch):
    # Loading stays offline, so the attempt fails without touching the network.
    monkeypatch.setattr("oddl.suite.plan.can_download", lambda _: tries_to_download)
    lenient = session()
    assert sum(path.endswith(".done") for path in lenient.inputs("mine")) == 1
    lenient.closing_message()
    output = capsys.readouterr().err
    assert "4 missing runs" in output
    assert "cifar-10-python.tar.gz" in output
    with pytest.raises(SystemExit, match="cifar10 is absent, and strict=true"):
        session(strict="true").inputs("mine")
