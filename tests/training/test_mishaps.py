"""Methods and machines that do not behave."""

import errno
import fcntl

import numpy as np
import pytest
import torch
from helpers import SHORT
from helpers import oddl as command

import oddl
from oddl.base.locks import locked
from oddl.base.state import CPU
from oddl.results.agreement import compare
from oddl.training import contract
from oddl.training.environment import explaining_device_errors, source_digest
from oddl.training.loop import train
from oddl.training.runs import define_run

DIGITS = {"dataset": "mnist-5k", "samples_per_task": 20}
METHOD = """
import torch; from torch import nn
import oddl

class Options(oddl.Settings):
    ema: float = 2
    stream: int = 3

class Mine(oddl.Learner[Options]):
    def build(self):
        self.net = self.new_net(lambda: nn.Sequential(nn.Flatten(), nn.Linear(144, 7)))
        self.net.register_buffer("seen", torch.zeros(0))
        self.optimizer = self.sgd(self.net)
        self.history = {"losses": []}

    def observe(self, x, y):
        self.net.seen = torch.cat([self.net.seen, y])
        self.history["losses"].append(torch.nn.functional.cross_entropy(self.net(x), y))
        self.optimizer.step(self.history["losses"][-1], len(y))
        EXTRA

    def predict(self, x):
        return self.net(x).argmax(dim=1)
"""


def subject(folder, extra="pass"):
    (folder / "mine.py").write_text(METHOD.replace("EXTRA", extra))
    return contract.Subject(f"{folder}/mine.py:Mine", "grey", folder, evaluate="tasks")


def test_kept_losses_a_growing_buffer_and_settings_named_like_newer_ones_all_work(tmp_path):
    mine = subject(tmp_path)
    contract.resumes_exactly(mine)
    assert mine.train(stream=5).record.settings["stream"] == 5


def test_an_error_in_a_users_method_names_their_line(tmp_path):
    with pytest.raises(oddl.UserError, match=r"mine.py, line 20, in observe: RuntimeError"):
        subject(tmp_path, "self.net(x[:, :, :3])").train()


def test_a_method_that_takes_a_short_batch_for_a_boundary_breaks_the_contract(tmp_path):
    cheat = "if len(y) < len(self.net.seen) / len(self.history['losses']): self.optimizer.fit(x, y)"
    with pytest.raises(contract.Breach, match="short batch"):
        contract.gains_nothing_from_short_batches(subject(tmp_path, cheat))


def test_a_model_in_any_mode_and_with_any_kind_of_label(tmp_path):
    x, y = torch.rand(6, 1, 4, 4), np.arange(6) % 2
    plain = oddl.Model("er", shape=(1, 4, 4), classes=2)
    with torch.inference_mode():
        served = oddl.Model("er", shape=(1, 4, 4), classes=2, device=torch.device("cpu"))
        served.observe(x.clone(), y.astype(np.uint64))
    served.observe(x, y.astype(bool))
    plain.observe(x, y)
    plain.observe(x, y)
    assert torch.equal(served.scores(x), plain.scores(x))


def test_a_diverged_model_gives_no_scores():
    model = oddl.Model("finetune", shape=(1, 4, 4), classes=2, lr=1e9)
    model.observe(torch.rand(4, 1, 4, 4), [0, 1, 0, 1])
    with pytest.raises(oddl.UserError, match="diverged"):
        model.scores(torch.rand(1, 1, 4, 4))


def test_training_goes_on_where_no_checkpoint_can_be_written(tmp_path, capsys):
    (tmp_path / "file").write_text("")
    run = define_run("finetune", "split-mnist", 0, DIGITS | {"checkpoint_seconds": 1e-9})
    assert train(run, checkpoint=tmp_path / "file" / "checkpoint").samples_seen == 100
    assert "goes on without a new checkpoint" in capsys.readouterr().err


def test_work_goes_on_without_file_locks(tmp_path, monkeypatch, capsys):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse)
    with locked(tmp_path / "lock") as is_ours:
        assert is_ours
    assert "No locks available" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (torch.OutOfMemoryError("CUDA out of memory."), "jobs_per_gpu"),
        (RuntimeError("CUDA error: no kernel image is available"), "not built for the GPU"),
    ],
)
def test_a_gpus_errors_name_their_cause(error, cause):
    with pytest.raises(oddl.UserError, match=cause), explaining_device_errors(CPU):
        raise error


@pytest.mark.parametrize("flag", ["--out", "--save-model"])
def test_no_file_of_the_users_is_overwritten(flag, tmp_path):
    (tmp_path / "notes.json").write_text('{"format": 1}')
    output = command("run", "er", "split-mnist", flag, "notes.json", cwd=tmp_path, status=1)
    assert "would replace notes.json" in output
    assert (tmp_path / "notes.json").read_text() == '{"format": 1}'


def test_an_ascii_console_and_a_tilde(tmp_path):
    (tmp_path / "é.py").write_text("from oddl.baselines.finetune import Finetune as Größe", "utf-8")
    place = {"cwd": tmp_path, "HOME": str(tmp_path), "PYTHONIOENCODING": "ascii"}
    output = command("run", "~/é.py:Größe", "split-mnist", *SHORT, "--out=~/run.json", **place)
    assert "Gr\\xf6\\xdfe on Split MNIST, seed 0: finished" in output
    assert oddl.read_record(str(tmp_path / "run.json")).environment.source == source_digest()


def test_a_record_is_compared_in_what_it_has():
    stored = train(define_run("finetune", "split-mnist", 0, DIGITS))
    later = stored.model_copy(update={"traces": stored.traces | {"new": [(1, 1.0)]}, "more": 1})
    assert compare(stored, later)[0]
    assert not compare(later, stored)[0]
    assert not compare(stored, stored.model_copy(update={"updates": 1}))[0]
