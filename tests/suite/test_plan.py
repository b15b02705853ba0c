"""From a config to runs and jobs, without Snakemake."""

import json
import threading

import pytest
import yaml
from helpers import CHECKOUT
from oddl.baselines.finetune import Finetune

import oddl
from oddl.base.errors import UserError
from oddl.base.state import CPU
from oddl.report.loading import SuiteResults
from oddl.report.settings_notes import fixed_note
from oddl.results.records import read_record
from oddl.suite.budget import by_worth, within
from oddl.suite.config import load_config
from oddl.suite.configfiles import read_config, read_yaml
from oddl.suite.plan import Plan
from oddl.suite.worker import carry_out, first_free_gpu
from oddl.training import contract

SHORT = {"dataset": "mnist-5k", "samples_per_task": 10}
GRID = {"methods": ["finetune", "reservoir"], "benchmarks": ["split-mnist"], "settings": SHORT}
TIMED = GRID | {"settings": SHORT | {"timed_alone": True}}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ODDL_DATA", str(tmp_path / "data"))
    monkeypatch.setattr("oddl.suite.worker.pin_mkl", lambda: None)  # it would outlast the test


def config(*grids, **changes):
    experiments = {"mine": {"grids": list(grids or [GRID])}}
    return {"experiments": experiments, "only": "mine", "table_seeds": [0, 1]} | changes


def plan(*grids, **changes):
    return Plan(load_config(config(*grids, **changes)))


def missing(plan):
    return [(n.run.method.key, n.run.seed) for n in plan.missing(plan.config.built)]


def train_missing(plan):
    for need in plan.missing(plan.config.built):
        carry_out(plan.job(need), CPU)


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
        ({"seeds": "4-0"}, "runs backwards"),
        ({"benchmarks": []}, "benchmarks.*at least 1"),
        ({"seeds": None}, "`seeds` is empty"),
        ({"hours": 0}, "hours"),
        ({"experiments": {"my_own": {}, "my-own": {}}}, "would be one target"),
        ({"experiments": {"mine": {"columns": "anytime"}}}, "Did you mean 'anytime_area'"),
        (config(GRID | {"methods": []}), "methods.*at least 1"),
        (config(GRID | {"sweep": {"memory": "1,000"}}), "comma"),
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


def test_a_timed_run_fills_the_cell_of_the_untimed_one():
    train_missing(plan(TIMED, seeds=0))
    mixed = plan()
    assert missing(mixed) == [("finetune", 1), ("reservoir", 1)]
    train_missing(mixed)
    assert missing(plan()) == []
    shown = SuiteResults(plan().manifest).cells("mine")[0].finished
    assert [record.settings["timed_alone"] for record in shown] == [True, False]


def test_an_untimed_run_gives_no_time_and_keeps_its_own_cell():
    untimed = plan()
    train_missing(untimed)
    assert len(missing(plan(TIMED))) == 4
    train_missing(plan(TIMED))
    assert plan().manifest.experiments["mine"].cells[0].slots[0].run in untimed.needs


def test_timed_and_untimed_runs_score_alike():
    train_missing(plan(GRID, TIMED))
    runs = oddl.load_results().groupby(["method", "seed"])
    assert runs.timed_alone.nunique().tolist() == [2] * 4
    assert runs.accuracy.nunique().tolist() == [1] * 4


def test_a_probe_is_never_added_to_a_timed_run():
    train_missing(plan(TIMED))
    lacking = plan(GRID | {"probes": "risk"}).missing(["mine"])
    assert [need.run.stream.timed_alone for need in lacking] == [False] * 4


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


def test_jobs_get_different_gpus_until_all_are_taken(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "test-a,test-b")
    with first_free_gpu(2) as first, first_free_gpu(2) as second, first_free_gpu(2) as third:
        assert (first, second, third) == (0, 1, 0)
    with first_free_gpu(2) as again:
        assert again == 0


def test_ranges_dots_and_a_tilde(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    pairs = ["seeds=0-2,7", "figures=~/f", "settings.lr=0.1", "settings={memory: 5}"]
    loaded = load_config(read_config([], pairs))
    assert (loaded.seeds, loaded.figures) == ([0, 1, 2, 7], tmp_path / "f")
    assert loaded.settings == {"lr": "0.1", "memory": "5"}


def test_an_experiment_named_like_a_setting_replaces_the_built_in_one():
    loaded = load_config({"experiments": {"batch_size": {"title": "Mine"}}})
    assert "batch_size" not in loaded.built
    assert loaded.experiments["batch-size"].title == "Mine"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("settings:\n  lr: 1\n  memory: 2\n  lr: 3", 'line 4: found duplicate key "lr"'),
        ("a: &a {lr: 1}\nb: {<<: *a, memory: 2, memory: 3}", 'duplicate key "memory"'),
        ("seeds: [007]", "007 is ambiguous"),
        ("memory: [500, 2,000]", "000 is ambiguous"),
        ("hours: 1:30", "1:30 is ambiguous"),
    ],
)
def test_yaml_that_would_be_misread_is_refused(text, cause, tmp_path):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(UserError, match=cause):
        read_yaml(tmp_path / "config.yaml")


@pytest.mark.parametrize(
    "file",
    [
        "config/experiments.yaml",
        "config/tuning.yaml",
        "examples/study.yaml",
        "examples/domains.yaml",
    ],
)
def test_the_projects_own_yaml_passes_those_checks(file):
    assert read_yaml(CHECKOUT / file)["experiments"]


@pytest.mark.parametrize("damage", [{"data": {"samples": []}}, {"run": "another"}])
def test_a_bad_extra_is_made_again(damage):
    probed = {"methods": "finetune", "probes": "risk", "first_seed_only": True}
    train_missing(plan(GRID | probed))
    extra = plan(GRID | probed).manifest.experiments["mine"].cells[0].slots[0].extras["risk"]
    good = json.loads(extra.read_text())
    extra.write_text(json.dumps(good | damage))
    train_missing(plan(GRID | probed))
    assert json.loads(extra.read_text())["data"] == good["data"]


def test_no_extra_is_attached_to_a_record_that_the_probed_run_contradicts():
    grid = GRID | {"methods": "finetune", "first_seed_only": True}
    train_missing(plan(grid))
    probed = plan(grid | {"probes": "risk"})
    (slot,) = probed.manifest.experiments["mine"].cells[0].slots
    slot.record.write_text(json.dumps(json.loads(slot.record.read_text()) | {"accuracy": 99}))
    with pytest.raises(UserError, match="saw another run"):
        train_missing(probed)
    assert not slot.extras["risk"].exists()


def test_a_budget_goes_to_first_seeds_then_to_three_then_to_the_rest():
    seeds = {"table_seeds": [0, 1, 2, 3]}
    train_missing(plan(**seeds, methods="finetune", seeds=0))
    costly = {"methods": "oddl-s", "benchmarks": "split-cifar10", "first_seed_only": True}
    planned = plan(GRID, costly, **seeds)

    def named(needs):
        return " ".join(f"{need.run.method.key[0]}{need.run.seed}" for need in needs)

    ranked = named(by_worth(planned, planned.missing(["mine"]))).split()
    assert ranked[:2] == ["r0", "o0"]
    assert (set(ranked[2:6]), set(ranked[6:])) == ({"f1", "f2", "r1", "r2"}, {"f3", "r3"})
    chosen = within(planned, planned.missing(["mine"]), seconds=60, cores=1)
    assert named(chosen).endswith("3 o0")  # it cannot end in time, so it gets what is left


def test_all_times_only_what_the_paper_timed():
    timed = plan(only="time").missing(["time"])
    assert {need.run.method.name for need in timed} == {"oddl-s", "cn-dpm"}


def test_a_winner_must_come_from_validation_data():
    sweep = {"grids": [GRID | {"sweep": {"lr": [0.1, 0.01]}}]}
    experiments = {"sweep": sweep, "mine": {"grids": [GRID | {"tuned_by": "sweep"}]}}
    with pytest.raises(UserError, match="scores on the test set"):
        plan(experiments=experiments)


def test_a_job_waits_while_a_gpu_has_its_share_of_jobs(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "test-c")
    entered = threading.Event()

    def third_job():
        with first_free_gpu(1, jobs_per_gpu=2):
            entered.set()

    with first_free_gpu(1, jobs_per_gpu=2), first_free_gpu(1, jobs_per_gpu=2):
        threading.Thread(target=third_job, daemon=True).start()
        assert not entered.wait(0.3)
    assert entered.wait(30)


def test_with_a_gpu_in_sight_jobs_ask_for_it_and_cost_less(monkeypatch):
    grid = {"methods": "reservoir", "benchmarks": "split-cifar10", "first_seed_only": True}
    plans = []
    for has_gpu in (False, True):
        monkeypatch.setattr("torch.cuda.is_available", lambda has_gpu=has_gpu: has_gpu)
        plans.append(plan(grid))
    assert [each.device for each in plans] == ["cpu", "cuda"]
    on_cpu, on_gpu = (each.seconds(*each.missing(["mine"])) for each in plans)
    assert on_gpu < on_cpu / 2


def test_load_results_has_a_row_for_each_current_run(monkeypatch):
    train_missing(plan())
    frame = oddl.load_results()
    assert frame.groupby("method").seed.apply(list).to_dict() == {
        "finetune": [0, 1],
        "reservoir": [0, 1],
    }
    assert set(frame.samples_per_task) == {10}
    assert frame.anytime_accuracy.between(0, 100).all()
    monkeypatch.setattr(Finetune, "revision", 99)
    assert set(oddl.load_results("results").method) == {"reservoir"}


def test_a_users_experiment_names_the_settings_that_it_fixes():
    def note(*grids, **changes):
        return fixed_note(SuiteResults(plan(*grids, **changes).manifest).experiment("mine"))

    plain = {"methods": "finetune", "benchmarks": "split-mnist", "settings": {"evaluate": "end"}}
    assert note(plain) == []
    blurry = {"Stream": "si-blurry", "lr": 0.5}
    own = {"Small": {"method": "reservoir", "settings": {"memory": 1000}}}
    assert note(
        plain | {"methods": "Small", "settings": blurry, "sweep": {"lr": [0.1, 0.2]}},
        plain | {"settings": blurry},
        plain
        | {"benchmarks": "fuzzy-mnist", "settings": {"fuzzy": "sharp", "stream": "si-blurry"}},
        own_methods=own,
    ) == [
        "In place of the protocol's and methods' settings: stream = si-blurry; memory = 1,000 for "
        "Small; lr = 0.5 for finetune on Split MNIST; fuzzy = sharp for finetune on Fuzzy MNIST."
    ]
