"""The real workflow, through `oddl suite`, on a small experiment."""

import csv
import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest
import yaml
from helpers import CHECKOUT, finish, oddl, start, wait_until

from oddl.learning.kernels import build, compiled
from oddl.results.records import read_record

pytestmark = pytest.mark.xdist_group("workflow")
SETTINGS = {"dataset": "mnist-5k", "samples_per_task": 100, "lr": "5e-2"}
SLOW = SETTINGS | {"samples_per_task": 200, "batch_size": 1, "checkpoint_seconds": 0.2}
GRID = {"methods": ["finetune", "ER"], "benchmarks": ["split-mnist"], "settings": SETTINGS}
COMMAND = ("suite", "all", "--cores", "8", "--configfile", "config.yaml")


def write_config(folder, *grids):
    config = {
        "experiments": {"mine": {"grids": list(grids)}},
        "only": "mine",
        "table_seeds": [0, 1],
    }
    text = "\ufeff" + yaml.safe_dump(config).replace("\n", "\r\n")  # as Notepad saves it
    (folder / "config.yaml").write_bytes(text.encode())


def stored(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.glob("results/runs/*/*/*.json")}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("with spaces")
    write_config(folder, GRID)
    assert "4 missing runs to train" in oddl(*COMMAND, cwd=folder)
    return folder


@pytest.fixture
def clone(built, tmp_path):
    """What git would keep, with the tables older than the records."""
    ignored = shutil.ignore_patterns(".snakemake", "work")
    shutil.copytree(built, tmp_path, ignore=ignored, dirs_exist_ok=True, copy_function=shutil.copy)
    os.utime(tmp_path / "results/tables/mine.md", (1e9, 1e9))
    return tmp_path


def unbroken_run(settings, seed, folder):
    """In a process of its own, as this one computed before it could be made portable."""
    changes = (f"--set={key}={value}" for key, value in settings.items())
    oddl("run", "er", "split-mnist", "--seed", seed, *changes, "--out", "run.json", cwd=folder)
    return read_record(folder / "run.json")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return unbroken_run(SLOW, 0, tmp_path_factory.mktemp("unbroken"))


def test_a_workers_record_equals_one_made_in_another_process(built, tmp_path):
    assert len(stored(built)) == 4
    record = read_record(built / max(stored(built)))
    assert record.differences(unbroken_run(SETTINGS, 1, tmp_path)) == []


def test_a_second_call_does_nothing(built):
    assert "Nothing to be done" in oddl(*COMMAND, cwd=built)


def test_a_clone_trains_nothing_and_gets_the_same_tables(built, clone):
    assert "No run to train" in oddl(*COMMAND, cwd=clone)
    assert stored(clone) == stored(built)
    for table in (built / "results/tables").iterdir():
        assert (clone / "results/tables" / table.name).read_bytes() == table.read_bytes()


def test_one_deleted_record_shows_in_the_report_and_is_all_that_is_trained(built, clone):
    gone, *others = stored(clone)
    (clone / gone).unlink()
    table = clone / "results/tables/mine.md"
    oddl("suite", "report", *COMMAND[2:], cwd=clone)
    assert not (clone / gone).exists()
    assert table.read_text() != (built / "results/tables/mine.md").read_text()
    assert "Missing runs: 1," in oddl("status", "--configfile", "config.yaml", cwd=clone)

    assert "1 missing run to train" in oddl("suite", "mine", *COMMAND[2:], cwd=clone)
    assert all(stored(clone)[path] == stored(built)[path] for path in others)
    assert table.read_text() == (built / "results/tables/mine.md").read_text()


def test_the_target_that_status_names_can_be_called(tmp_path):
    config = {"experiments": {"my-table": {"grids": [GRID]}}, "only": "my-table"}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    status = oddl("status", "--configfile", "config.yaml", cwd=tmp_path)
    (target,) = set(re.findall(r"^  (my\S+)", status, re.MULTILINE))
    assert "Building my-table" in oddl("suite", target, "-n", *COMMAND[2:], cwd=tmp_path)


def test_a_misspelt_key_is_one_message(tmp_path):
    output = oddl("suite", "all", "--config", "benchmark=split-mnist", cwd=tmp_path, status=None)
    assert "Did you mean 'benchmarks'" in output
    assert "Traceback" not in output


def test_the_example_method_gets_its_row(tmp_path):
    shutil.copytree(CHECKOUT / "examples", tmp_path / "examples")
    files = "config/smoke.yaml", "examples/noisy_replay.yaml"
    assert "1 missing run" in oddl("suite", "accuracy", "--configfile", *files, cwd=tmp_path)
    (record,) = map(read_record, tmp_path.glob("results/smoke/runs/*/*/*.json"))
    rows = (tmp_path / "results/smoke/tables/accuracy.md").read_text().splitlines()
    assert any("Noisy replay" in row and f"{record.accuracy:.2f}" in row for row in rows)


@pytest.mark.parametrize("kill", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT], ids=repr)
def test_the_same_command_continues_after_a_kill(kill, unbroken, tmp_path):
    write_config(tmp_path, GRID | {"methods": ["er"], "settings": SLOW, "seeds": [0]})
    command = ("suite", "mine", *COMMAND[2:])
    process = start(*command, cwd=tmp_path)
    wait_until(lambda: list(tmp_path.glob("results/work/checkpoints/*.checkpoint")), process)
    os.killpg(process.pid, kill)
    finish(process, status=None)
    assert not stored(tmp_path)

    assert "Resuming" in oddl(*command, cwd=tmp_path)
    (record,) = (read_record(tmp_path / path) for path in stored(tmp_path))
    assert record.differences(unbroken) == []


def files(folder):
    paths = (p for p in folder.rglob("*") if p.is_file() and ".snakemake" not in p.parts)
    return {path: path.stat().st_mtime_ns for path in paths}


@pytest.mark.parametrize(
    ("flag", "job"),
    [("--dry-run", r"output: results/runs/\S+/seed2-"), ("--dag", r"train\\nrun: runs/\S+/seed2-")],
)
def test_looking_shows_each_missing_run_and_writes_nothing(clone, flag, job):
    before = files(clone)
    output = oddl("suite", "mine", *COMMAND[2:], "--config", "seeds=2", flag, cwd=clone)
    assert len(re.findall(job, output)) == 2
    assert "2 missing runs" in output
    assert files(clone) == before


@pytest.mark.parametrize("flag", ["--forceall", "--delete-all-output", "--touch"])
def test_no_flag_reaches_a_stored_record(clone, flag):
    before, table = files(clone / "results/runs"), files(clone / "results/tables")
    oddl(*COMMAND, flag, cwd=clone)
    assert len(before) == 4
    assert files(clone / "results/runs") == before
    assert files(clone / "results/tables") != table


def test_a_record_that_arrives_after_planning_is_kept(built, clone):
    """As from another call or another machine. The own method's run waits for it."""
    late = next(iter(stored(clone)))
    (clone / late).unlink()
    (clone / "mine.py").write_text(
        "import shutil\nfrom oddl.baselines.finetune import Finetune\n"
        "class Mine(Finetune):\n"
        "    cost = classmethod(lambda *_: -1)\n"
        "    def observe(self, x, y):\n"
        f"        shutil.copy({str(built / late)!r}, {str(late)!r})\n"
    )
    write_config(clone, GRID | {"methods": ["mine.py:Mine", *GRID["methods"]]})
    assert "already stored" in oddl(*COMMAND, "--cores", 1, cwd=clone)
    assert stored(clone)[late] == stored(built)[late]


def test_a_corrupt_record_is_kept_and_its_run_is_trained_by_any_spelling_of_a_table(built, clone):
    path = clone / next(iter(stored(clone)))
    path.write_text("{")
    oddl("suite", "./results/../results/tables/mine.md", *COMMAND[2:], cwd=clone)
    assert Path(f"{path}.corrupt").read_text() == "{"
    assert read_record(path).differences(read_record(built / path.relative_to(clone))) == []


def test_one_call_makes_each_run_as_portable_as_it_can_be(tmp_path):
    write_config(tmp_path, GRID | {"methods": ["slda", "reservoir"]})
    config = "--configfile", "config.yaml", "--config"
    oddl("export", "runs.json", *config, "seeds=0", cwd=tmp_path)
    oddl("train", "runs.json", cwd=tmp_path)
    oddl("suite", "mine", "--cores", 1, *config, "seeds=1", cwd=tmp_path)
    records = [read_record(tmp_path / path) for path in sorted(stored(tmp_path))]
    can = compiled.target in build.X86
    assert [(r.method, r.seed, r.environment.portable) for r in records] == [
        ("reservoir", 0, can),
        ("reservoir", 1, can),
        ("slda", 0, False),
        ("slda", 1, False),
    ]


def test_tables_follow_the_content_of_records_and_not_their_times(built, tmp_path):
    shutil.copytree(built, tmp_path, dirs_exist_ok=True)
    changed, misnamed, *_ = (tmp_path / path for path in sorted(stored(tmp_path)))
    changed.write_text(json.dumps(json.loads(changed.read_text()) | {"accuracy": 12.34}))
    shutil.copy(changed, misnamed)
    for path in (changed, misnamed):
        os.utime(path, (1e9, 1e9))
    oddl("suite", "report", *COMMAND[2:], cwd=tmp_path)
    assert "12.34 (n = 1 of 2, 1 corrupt)" in (tmp_path / "results/tables/mine.md").read_text()


def test_a_killed_run_costs_no_other_and_its_log_is_named(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import os\nfrom oddl.baselines.finetune import Finetune\n"
        "class Mine(Finetune):\n"
        "    def build(self):\n"
        "        super().build() if self.setup.seed else os.kill(os.getpid(), 9)\n"
    )
    write_config(tmp_path, GRID | {"methods": ["mine.py:Mine"]})
    output = oddl(*COMMAND, cwd=tmp_path, status=None)
    (log,) = tmp_path.glob("results/work/logs/**/seed0-*.log")
    assert "seed 0 failed: its process was killed" in log.read_text()
    assert log.name in output
    assert [read_record(tmp_path / path).seed for path in stored(tmp_path)] == [1]


def test_a_time_budget_stops_cleanly_and_builds_everything(tmp_path):
    endless = SETTINGS | {"samples_per_task": 800, "batch_size": 1, "iterations": 10_000}
    write_config(tmp_path, GRID | {"methods": ["er"], "settings": endless, "seeds": [0]})
    oddl(*COMMAND, "--config", "hours=0.003", cwd=tmp_path)
    assert not stored(tmp_path)
    (attempt,) = tmp_path.glob("results/work/attempts/*/*/*.json")
    assert json.loads(attempt.read_text()) == "stopped"
    assert "| reservoir | cope | not run |" in (tmp_path / "results/tables/mine.md").read_text()
    assert "0 of\n1 planned runs are stored" in (tmp_path / "results/report.html").read_text()


def test_exported_runs_train_without_snakemake_and_count_as_the_workflows_own(
    clone, tmp_path_factory
):
    rented = tmp_path_factory.mktemp("rented")
    absent = "snakemake yaml pooch pandas matplotlib seaborn jinja2 scipy PIL tqdm"
    (rented / "sitecustomize.py").write_text(
        f"import sys; sys.modules |= dict.fromkeys({absent.split()})"
    )
    config = "--configfile", "config.yaml", "--config", "table_seeds=0-2"
    assert "2 runs" in oddl("export", rented / "runs.json", *config, cwd=clone)
    path = os.pathsep.join([str(rented), str(CHECKOUT)])
    output = oddl("train", "runs.json", "--jobs", 2, "--minutes", 9, cwd=rented, PYTHONPATH=path)
    assert "2 of 2 runs done" in output
    shutil.copytree(rented / "results/runs", clone / "results/runs", dirs_exist_ok=True)
    assert "Missing runs: 0," in oddl("status", *config, cwd=clone)


def test_the_example_study_at_tiny_scale(tmp_path):
    shutil.copytree(CHECKOUT / "examples", tmp_path / "examples")
    (tmp_path / "stand_in.py").write_text("def encode(x):\n    return x.flatten(1)\n")
    study = tmp_path / "examples/study.yaml"
    for full, tiny in {
        "timm:resnet18.a1_in1k": "stand_in.py:encode",
        "image_size: 128": "image_size: 8",
        "split-cifar10": "split-mnist",
        "evaluate: 1000": "evaluate: 100",
        "memory: 500": "dataset: mnist-5k\n            samples_per_task: 80",
    }.items():
        study.write_text(study.read_text().replace(full, tiny))
    oddl(
        "suite",
        "all",
        "--cores",
        1,
        "--configfile",
        study,
        "--config",
        "table_seeds=0-2",
        cwd=tmp_path,
    )
    tables = tmp_path / "results/study/tables"
    with (tables / "strength.csv").open() as file:
        (winner,) = (row["strength"] for row in csv.DictReader(file) if row["best"] == "True")
    latex = (tables / "comparison.tex").read_text()
    assert f"strength = {float(winner):g} for Adjusted replay" in latex
    assert latex.count("n = 3") == 5
    assert all(word in latex for word in (r"\textbf{", r"\ddagger", "every 100 samples"))
    assert "stream = si-blurry" in latex
    assert (tmp_path / "figures/study/comparison.pdf").exists()
    assert len((CHECKOUT / "examples/study.py").read_text().splitlines()) < 40


def test_the_example_of_domains_at_tiny_scale(tmp_path):
    shutil.copytree(CHECKOUT / "examples", tmp_path / "examples")
    study = tmp_path / "examples/domains.yaml"
    tiny = study.read_text().replace("lr: 0.01", "lr: 0.01, samples_per_task: 20, evaluate: end")
    study.write_text(tiny.replace("[0, 1, 2]", "[0]"))
    oddl("suite", "all", "--cores", 1, "--configfile", study, cwd=tmp_path)
    with (tmp_path / "results/domains/tables/domains.csv").open() as file:
        losses = [row["trace:loss on the memory_mean"] for row in csv.DictReader(file)]
    assert losses[0] == "" and float(losses[1]) > 0
    records = [json.loads(p.read_text()) for p in tmp_path.glob("results/domains/runs/*/*/*.json")]
    assert [record["task_names"] for record in records] == [["0", "45", "90"]] * 2
    assert (tmp_path / "figures/domains/domains.pdf").exists()


def test_a_config_file_that_snakemake_cannot_read_is_one_message(tmp_path):
    (tmp_path / "config.yaml").write_text("seeds: 0", encoding="utf-16")
    assert oddl(*COMMAND, cwd=tmp_path, status=1).startswith("oddl: Snakemake reads only UTF-8")
