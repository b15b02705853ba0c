"""The real workflow, through `oddl suite`, on a small experiment."""

import os
import shutil
import signal

import pytest
import yaml
from helpers import CHECKOUT, finish, oddl, start, wait_until

from oddl.results.records import read_record
from oddl.training.loop import train
from oddl.training.runs import run_behind

pytestmark = pytest.mark.xdist_group("workflow")
SETTINGS = {"dataset": "mnist-5k", "samples_per_task": 100, "lr": "5e-2"}
GRID = {"methods": ["finetune", "ER"], "benchmarks": ["split-mnist"], "settings": SETTINGS}
COMMAND = ("suite", "all", "--cores", "8", "--configfile", "config.yaml")


def write_config(folder, grid):
    config = {"experiments": {"mine": {"grids": [grid]}}, "only": "mine", "table_seeds": [0, 1]}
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


def test_a_workers_record_equals_one_made_in_another_process(built):
    assert len(stored(built)) == 4
    for path in stored(built):
        record = read_record(built / path)
        assert record.differences(train(run_behind(record))) == []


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
def test_the_same_command_continues_after_a_kill(kill, tmp_path):
    slow = SETTINGS | {"samples_per_task": 400, "batch_size": 1, "checkpoint_seconds": 0.2}
    write_config(tmp_path, GRID | {"methods": ["er"], "settings": slow, "seeds": [0]})
    command = ("suite", "mine", *COMMAND[2:])
    process = start(*command, cwd=tmp_path)
    wait_until(lambda: list(tmp_path.glob("results/work/checkpoints/*.checkpoint")), process)
    os.killpg(process.pid, kill)
    finish(process, status=None)
    assert not stored(tmp_path)

    assert "Resuming" in oddl(*command, cwd=tmp_path)
    (record,) = (read_record(tmp_path / path) for path in stored(tmp_path))
    assert record.differences(train(run_behind(record))) == []
