"""The `oddl` command."""

import itertools
import json
import re
import signal
import subprocess
import sys
import traceback

import pytest
from helpers import CHECKOUT, SHORT, finish, oddl, start, wait_until

from oddl import UserError, cli
from oddl.commands import terminal
from oddl.methods.registry import METHODS
from oddl.results.records import read_record
from oddl.streams.protocols import BENCHMARKS
from oddl.training import contract
from oddl.training.loop import train
from oddl.training.runs import define_run, run_behind

EXAMPLE = CHECKOUT / "examples/noisy_replay.py"


@pytest.fixture
def call(monkeypatch, capsys, tmp_path):
    """In this process, which saves importing PyTorch: the exit status and the output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ODDL_DATA", str(tmp_path / "data"))

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["oddl", *map(str, arguments)])
        try:
            cli.main()
        except SystemExit as stop:
            return stop.code, capsys.readouterr().out
        return 0, capsys.readouterr().out

    return call


def test_run_then_verify(call, tmp_path):
    status, output = call("run", "ER", "Split_MNIST", "--seed", 3, *SHORT, "--out", "a b/run.json")
    path = tmp_path / "a b/run.json"
    record = read_record(path)
    assert (status, record.method, record.seed) == (0, "reservoir", 3)
    assert f"{record.accuracy:.2f}%" in output
    assert list(path.parent.iterdir()) == [path]
    assert call("verify", path)[0] == 0

    fields = json.loads(path.read_text())
    before_pool_seed = {key: v for key, v in fields["settings"].items() if key != "pool_seed"}
    path.write_text(json.dumps(fields | {"settings": before_pool_seed}))
    assert "equal in every field" in call("verify", path)[1]
    path.write_text(json.dumps(fields | {"accuracy": record.accuracy + 0.1}))
    assert call("verify", path)[0] == 1
    path.write_text(json.dumps(fields | {"seed": 4}))
    assert "stale or was edited" in call("verify", path)[0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "odl-s", "split-mnist"], "Did you mean 'oddl-s'"),
        (["run", "er", "split-mnist", "--set", "lr"], "KEY=VALUE"),
        (["run", "er", "split-mnist", "--device", "cuda:99"], "No device"),
        (["run", "er", "split-mnist", "--out", "."], "is a folder"),
        (["run", "er", "split-miniimagenet"], "mini-ImageNet"),
        (["run", "er", "absent.npz"], "absent.npz"),
        (["run", "absent.py:Mine", "split-mnist"], "absent.py"),
        (["run", EXAMPLE, "split-mnist"], "Name the class"),
        (["run", f"{EXAMPLE}:NoisyReply", "split-mnist"], "Did you mean 'NoisyReplay'"),
        (["verify", "absent.json"], "absent.json"),
        (["status", "--config", "sedes=1"], "Did you mean 'seeds'"),
    ],
)
def test_a_mistake_is_one_message(call, arguments, cause):
    message, output = call(*arguments)
    assert cause in message
    assert not output


def test_a_mistake_exits_with_a_failure_and_only_the_users_lines(tmp_path):
    (tmp_path / "mine.py").write_text("x = 1\nimport nowhere_to_be_found\n")
    output = oddl("run", "mine.py:Mine", "split-mnist", cwd=tmp_path, status=1)
    assert "mine.py, line 2: ModuleNotFoundError" in output
    assert output.count("File ") == 1


@pytest.fixture
def buggy(tmp_path):
    """The arguments of a run that fails inside PyTorch, two of the user's files deep."""
    (tmp_path / "losses.py").write_text("def loss(x, wanted=7):\n    return x.unflatten(0, [7])\n")
    (tmp_path / "mine.py").write_text(
        "from losses import loss\n"
        "from oddl.baselines.finetune import Finetune\n"
        "class Mine(Finetune):\n"
        "    def observe(self, x, y):\n"
        "        loss(x)\n"
    )
    return "run", "mine.py:Mine", contract.write_toy_data(tmp_path / "my.npz", (4, 4, 1))


def test_a_bug_shows_its_way_through_the_users_files(call, buggy):
    message, _ = call(*buggy)
    frames = re.findall(r'File ".*/(.*)", line (\d+), in (.*)', message)
    assert frames == [("mine.py", "5", "observe"), ("losses.py", "2", "loss")]
    assert "return x.unflatten(0, [7])" in message
    with pytest.raises(UserError) as raised:
        call(*buggy, "--debug")
    assert "_tensor.py" in "".join(traceback.format_exception(raised.value))


def test_a_debugger_stops_at_the_bug(buggy, tmp_path):
    command = [sys.executable, "-m", "pdb", "-m", "oddl", *buggy]
    typed = "continue\nup\np 6 * wanted\nquit\nquit\n"
    done = subprocess.run(command, input=typed, cwd=tmp_path, capture_output=True, text=True)
    assert "(Pdb) 42" in done.stdout


def test_tensorboard_gets_every_curve(call, tmp_path):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    data = contract.write_toy_data(tmp_path / "my.npz", (4, 4, 1))
    call("run", "oddl-s", data, "--set", "preset=tiny", "--out", "run.json", "--tensorboard", "tb")
    (file,) = tmp_path.glob("tb/**/events*")
    written = events.EventAccumulator(str(file)).Reload()
    traces = read_record(tmp_path / "run.json").traces
    for name in ("components", "accuracy_on_seen"):
        points = [(point.step, pytest.approx(point.value, 1e-3)) for point in written.Scalars(name)]
        assert points == traces[name]


def test_tensorboard_without_its_extra_says_how_to_get_it(call, buggy, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch.utils.tensorboard", None)
    assert "[tensorboard]" in call(*buggy, "--tensorboard", "tb")[0]


def test_list(call):
    assert set(call("list")[1].split()) >= {*METHODS, *BENCHMARKS, "samples_per_task"}
    assert "λ of Eq. 18" in call("list", "oddl-s")[1]


def test_own_data_with_default_settings(call, tmp_path):
    contract.write_toy_data(tmp_path / "my data.npz", (10, 14, 2), per_class=150)
    assert call("run", "reservoir", "my data.npz", "--out", "run.json")[0] == 0
    record = read_record(tmp_path / "run.json")
    assert (record.accuracy > 90, record.data.classes, len(record.task_ends)) == (True, 7, 4)


def test_the_example_method_passes_the_contract(call):
    status, output = call("check", f"{EXAMPLE}:NoisyReplay")
    assert (status, output.splitlines()[-1]) == (0, "18 passed, 0 failed")


def test_status_calls_an_own_methods_run_stale_only_once_its_file_has_changed(call, tmp_path):
    source = tmp_path / "mine.py"
    source.write_text(EXAMPLE.read_text())
    method, record = "mine.py:NoisyReplay", tmp_path / "results/runs/split-mnist/mine/run.json"
    assert call("run", method, "split-mnist", *SHORT, "--out", record)[0] == 0
    record.rename(record.with_stem(f"seed0-{read_record(record).name}"))
    planned = "status", "--config", "only=accuracy", f"methods={method}"
    assert "has changed: 0\n" in call(*planned)[1]
    source.write_text(EXAMPLE.read_text() + "EDITED = True\n")
    assert f"has changed: 1 ({method} 1)" in call(*planned)[1]
    source.unlink()
    assert "has changed: 0\n" in call(*planned[:-1])[1]


def test_only_a_change_of_code_renames_an_own_methods_runs(tmp_path):
    def name(source, file="mine.py"):
        (tmp_path / file).write_text(source)
        return define_run(f"{tmp_path / file}:NoisyReplay", "split-mnist").name

    source = EXAMPLE.read_text()
    reworded = "# A comment.\n" + source.replace("A worked example", "An example")
    assert name(source) == name(reworded) == name(source, "moved.py")
    assert name(source) != name(source.replace("sample(10)", "sample(11)"))


@pytest.mark.parametrize("kill", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT], ids=repr)
def test_the_same_command_continues_after_a_kill(kill, tmp_path):
    command = ["run", "oddl-s", "split-mnist", *SHORT, "--out", "run.json"]
    for setting in ("preset=tiny", "memory=50", "batch_size=2", "checkpoint_seconds=0.2"):
        command += ["--set", setting]
    process = start(*command, cwd=tmp_path)
    wait_until(lambda: list(tmp_path.glob("*.checkpoint")), process)
    process.send_signal(kill)
    output = finish(process, -kill if kill == signal.SIGKILL else 128 + kill)
    assert "Traceback" not in output
    assert not (tmp_path / "run.json").exists()

    assert "Resuming" in oddl(*command, cwd=tmp_path)
    resumed = read_record(tmp_path / "run.json")
    assert resumed.differences(train(run_behind(resumed))) == []
    assert not list(tmp_path.glob("*.checkpoint"))


def test_progress_does_not_flood_a_log(capsys, monkeypatch):
    seconds = itertools.count()
    monkeypatch.setattr("tqdm.std.time", lambda: next(seconds))  # each batch takes a second

    def count_to_300(run, device, checkpoint, watchers, progress, keep, listeners):
        for done in range(1, 301):
            progress(done, 300)

    monkeypatch.setattr(terminal, "train", count_to_300)
    terminal.train_with_progress_bar(define_run("gem", "split-mnist"), "cpu")
    assert 3 < capsys.readouterr().err.count("%|") < 15


def test_the_bar_shows_the_latest_accuracy(capsys, tmp_path):
    data = contract.write_toy_data(tmp_path / "my.npz", (4, 4, 1))
    record = terminal.train_with_progress_bar(define_run("finetune", str(data)), "cpu")
    assert f"accuracy {record.accuracy:.1f}%" in capsys.readouterr().err.split("\r")[-1]
