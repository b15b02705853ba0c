"""No reader brings back the runs of an earlier version of a user's code or data."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import oddl
from oddl.commands import export
from oddl.suite.costs import own_size
from oddl.suite.versions import Versions, is_current
from oddl.training import runs
from oddl.training.loop import train
from oddl.training.runs import define_run
from tests.suite.test_plan import elsewhere, plan, train_missing  # noqa: F401

SOURCES = {
    "network": "import torch\ndef f(shape, n): return torch.nn.Sequential(\n"
    "    torch.nn.Flatten(), torch.nn.Linear(36, {0}), torch.nn.Linear({0}, n))",
    "encoder": "def f(x): return x.flatten(1)[:, :{0}]",
    "method": "from oddl.baselines.finetune import Finetune\nclass f(Finetune): number = {0}",
}


def write_data(version, name="my.npz", count=40, side=6):
    x = np.random.default_rng(version).integers(256, size=(count, side, side), dtype=np.uint8)
    np.savez(name, x=x, y=np.arange(count) % 4)


def write_code(kind, version):
    Path("own.py").write_text(f"open('imported', 'w').close()\n{SOURCES[kind].format(version)}")


def grid(kind=None, **settings):
    settings |= {kind: "own.py:f"} if kind in ("network", "encoder") else {}
    method = "own.py:f" if kind == "method" else "finetune"
    return {"methods": method, "benchmarks": "my.npz", "settings": settings, "seeds": 0}


def workflow(*grids):
    """The names of the runs that it shows."""
    planned = plan(*grids)
    planned.remember_versions()
    train_missing(planned)
    return set(planned.needs)


def loaded(folder="results"):
    return set(oddl.load_results(folder).name)


def shown(*grids):
    cells = plan(*grids).manifest.experiments["mine"].cells
    return {slot.run for cell in cells for slot in cell.slots if slot.record.exists()}


@pytest.mark.parametrize("kind", SOURCES)
def test_load_results_follows_edits_to_code_and_never_runs_it(kind, monkeypatch, tmp_path):
    write_data(0)
    write_code(kind, 5)
    first = workflow(grid(kind))
    write_code(kind, 6)
    Path("imported").unlink()
    assert loaded() == set()
    assert not Path("imported").exists()
    second = workflow(grid(kind))
    assert loaded() == second != first
    write_code(kind, 5)
    assert loaded() == first
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path.parent)
        assert loaded(tmp_path / "results") == first
    Path("own.py").write_text("def (")
    assert loaded() == set()
    Path("own.py").unlink()
    assert loaded() == second


def test_a_new_name_for_unchanged_code_retires_runs_that_are_no_longer_planned(monkeypatch):
    write_data(0)
    write_code("encoder", 5)
    workflow(grid("encoder", lr=0.1), grid("encoder", lr=0.2))
    monkeypatch.setattr(runs, "STREAM_REVISION", 99)  # as new weights would
    later = workflow(grid("encoder", lr=0.1))
    assert loaded() == later


def test_the_latest_data_counts_though_most_runs_are_of_an_earlier_one():
    write_data(0)
    workflow(grid() | {"seeds": "0-2"})
    write_data(1)
    assert loaded() == set()
    later = workflow(grid())
    Path("my.npz").unlink()
    assert loaded() == shown(grid() | {"seeds": "0-2"}) == later


def test_data_that_changed_but_was_not_trained_on_shows_no_run():
    write_data(0)
    workflow(grid())
    write_data(1)
    export.main(Path("runs.json"), ["accuracy"], None, ["only=accuracy", "benchmarks=my.npz"])
    Path("my.npz").unlink()
    assert loaded() == shown(grid()) == set()


def test_each_size_of_absent_data_keeps_its_runs():
    write_data(0)
    both = grid(), grid(image_size="4")
    names = workflow(*both)
    Path("my.npz").unlink()
    assert loaded() == shown(*both) == names


@pytest.mark.parametrize("changed", ["my.npz", "own.py"])
def test_records_alone_do_not_say_which_version_is_the_latest(changed, capsys):
    for version in (5, 6):
        write_data(version if changed == "my.npz" else 0)
        write_code("network", version if changed == "own.py" else 5)
        workflow(grid("network"))
    shutil.copytree("results/runs", "copy/runs")
    Path(changed).unlink()
    assert loaded("copy") == set()
    assert changed in capsys.readouterr().err


@pytest.mark.parametrize(
    ("file", "top"),
    [("choices.py", "import choices"), ("choices.txt", "open('choices.txt').close()")],
)
def test_load_results_follows_edits_to_what_a_method_imports_or_loads(file, top):
    write_data(0)
    Path("own.py").write_text(f"{top}\n{SOURCES['method'].format(0)}")
    found = []
    for number in (1, 2):
        Path(file).write_text(f"number = {number}")
        assert not found or loaded() == set()
        found.append(workflow(grid("method")))
    assert loaded() == found[1] != found[0]
    Path(file).write_text("number = 1")
    assert loaded() == found[0]


@pytest.mark.parametrize(
    "setting", [{"encoder": "timm:any"}, {"encoder": "own.py:f"}, {"network": "own.py:f"}]
)
def test_runs_on_others_networks_are_stale_if_they_are_from_before_version_1(setting):
    digits = {"dataset": "mnist-5k", "samples_per_task": 10}
    new = oddl.train(oddl.define_run("finetune", "split-mnist", 0, digits))
    old = oddl.read_record(Path(__file__).parents[1] / "formats/1/finetune.json")
    for record in (new, old):
        assert is_current(record)
        changed = record.model_copy(update={"settings": record.settings | setting})
        assert is_current(changed) == (record is new)


def test_reading_results_runs_no_data_function_and_sees_edited_tasks(tmp_path):
    x, y = np.arange(320, dtype=np.uint8).reshape(20, 4, 4), np.arange(20) % 2
    np.savez(tmp_path / "a.npz", x=x, y=y, task=np.arange(20) // 10)
    (tmp_path / "theirs.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    record = train(define_run("finetune", str(tmp_path / "a.npz")))
    settings = record.settings | {"dataset": f"{tmp_path}/theirs.py:data"}
    theirs = record.model_copy(update={"settings": settings})
    assert Versions(tmp_path, [record, theirs]).current() == [record, theirs]
    assert own_size(settings, theirs.data) is None
    assert not (tmp_path / "ran").exists()
    np.savez(tmp_path / "a.npz", x=x, y=y, task=1 - np.arange(20) // 10)
    assert Versions(tmp_path, [record]).current() == []
