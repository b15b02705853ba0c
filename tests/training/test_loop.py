"""The loop, checkpoints, saved state, and that the contract can fail."""

import errno
import json
import os
import random
import signal
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest
import torch
from oddl.baselines.finetune import Finetune

from oddl.base import archive
from oddl.base.errors import CorruptFile, Interrupted, UserError
from oddl.base.state import Growing, Stateful
from oddl.commands.verify import compare
from oddl.results import records
from oddl.training import checkpoints, contract
from oddl.training.loop import train
from oddl.training.runs import define_run

SHORT = {"dataset": "mnist-5k", "samples_per_task": 20}


@pytest.fixture(scope="module")
def record():
    return train(define_run("reservoir", "split-mnist", 0, SHORT | {"memory": 30}))


def test_what_a_record_counts(record):
    assert (record.samples_seen, record.updates, record.samples_processed) == (100, 10, 190)
    assert record.bytes_stored == 4 * 478_410 + 30 * (4 * 784 + 8)
    assert [len(row) for row in record.task_accuracies] == [1, 2, 3, 4, 5]
    assert record.accuracy == pytest.approx(np.mean(record.task_accuracies[-1]))
    assert (record.task_ends, record.samples_stored) == ([20, 40, 60, 80, 100], 30)


@pytest.mark.parametrize(("declared", "told"), [(False, []), (True, [0, 20, 40, 60, 80])])
def test_only_a_method_that_declares_it_hears_of_boundaries(declared, told, monkeypatch):
    calls = []
    monkeypatch.setattr(Finetune, "uses_boundaries", declared)
    monkeypatch.setattr(Finetune, "begin_task", lambda self, *_: calls.append(self.samples_seen))
    assert train(define_run("finetune", "split-mnist", 0, SHORT)).uses_boundaries is declared
    assert calls == told


def test_a_batch_is_no_view_of_the_stream(monkeypatch):
    sizes = set()

    def observe(self, x, y):
        sizes.add((x.untyped_storage().nbytes(), y.untyped_storage().nbytes()))

    monkeypatch.setattr(Finetune, "observe", observe)
    train(define_run("finetune", "split-mnist", 0, SHORT))
    assert sizes == {(10 * 784 * 4, 10 * 8)}


def test_a_diverged_run_has_no_score(tmp_path):
    diverged = train(define_run("reservoir", "split-mnist", 0, SHORT | {"lr": 1e6}))
    records.write(tmp_path / "run.json", diverged)
    stored = records.read_record(tmp_path / "run.json")
    assert (stored.status, stored.accuracy, stored.forgetting) == ("diverged", None, None)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: "",
        lambda text: "[]",
        lambda text: text.replace('"seed"', '"sed"'),
        lambda text: json.dumps(json.loads(text) | {"accuracy": None}),
        lambda text: json.dumps(json.loads(text) | {"accuracy": float("nan")}),
    ],
)
def test_a_corrupt_record_is_named(record, damage, tmp_path):
    path = tmp_path / "run.json"
    records.write(path, record)
    assert records.read_record(path) == record
    path.write_text(damage(path.read_text()))
    with pytest.raises(CorruptFile, match=r"run\.json"):
        records.read_record(path)


def test_a_record_from_a_later_release_asks_for_an_upgrade(record, tmp_path):
    records.write(tmp_path / "run.json", record.model_copy(update={"format": 99}))
    with pytest.raises(UserError, match="upgrade"):
        records.read_record(tmp_path / "run.json")


@pytest.mark.parametrize("kind", ["record", "checkpoint"])
def test_a_full_disk_is_named_and_costs_no_good_file(kind, record, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = tmp_path / "file"
    path.write_text("good")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UserError, match="file: No space left"):
        records.write(path, record) if kind == "record" else archive.save(path, kind, {})
    assert [file.read_text() for file in tmp_path.iterdir()] == ["good"]


def test_a_damaged_checkpoint_is_named_kept_and_not_used(record, tmp_path, capsys):
    run, path = (
        define_run("reservoir", "split-mnist", 0, record.settings),
        tmp_path / "a.checkpoint",
    )
    with pytest.raises(Interrupted):
        train(run, checkpoint=path, progress=lambda *_: signal.raise_signal(signal.SIGTERM))
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 1  # one bit of one weight
    path.write_bytes(damaged)
    assert train(run, checkpoint=path).differences(record) == []
    assert "a.checkpoint is corrupt" in capsys.readouterr().err
    assert (tmp_path / "a.checkpoint.corrupt").read_bytes() == damaged


def test_a_signal_stops_the_final_training_at_once(tmp_path, monkeypatch):
    run, path = define_run("finetune", "split-mnist", 0, SHORT), tmp_path / "a.checkpoint"
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "SECONDS_WORTH_SAVING", 0)
        patch.setattr(Finetune, "consolidate", lambda _: signal.raise_signal(signal.SIGTERM))
        patch.setattr(Finetune, "lacks_final_training", lambda _: False)
        with pytest.raises(Interrupted):
            train(run, checkpoint=path)
    learned = []
    resumed = train(run, checkpoint=path, progress=lambda done, _: learned.append(done))
    assert (learned, resumed.differences(train(run))) == ([], [])


def test_fuzzed_archives_are_refused_or_intact(tmp_path):
    path, draws = tmp_path / "model", random.Random(0)
    archive.save(path, "model", {"weights": torch.arange(50.0)})
    whole, refused = path.read_bytes(), 0
    for _ in range(200):
        damaged = bytearray(whole[: draws.choice([len(whole), draws.randrange(1, len(whole))])])
        damaged[draws.randrange(len(damaged))] ^= draws.randrange(1, 256)
        path.write_bytes(damaged)
        try:
            assert torch.equal(archive.load(path, "model")["weights"], torch.arange(50.0))
        except CorruptFile:
            refused += 1
    assert refused > 100


def test_an_archive_that_would_run_code_is_refused(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    archive.save(tmp_path / "model", "model", {"state": Trap()})
    with pytest.raises(CorruptFile):
        archive.load(tmp_path / "model", "model")
    assert not (tmp_path / "ran").exists()


class Holder(Stateful):
    def __init__(self):
        self.nets = Growing(lambda: torch.nn.Linear(2, 2))
        self.counts, self.groups = Counter(), defaultdict(list)
        self.things = None


def test_state_of_many_kinds_survives(tmp_path):
    first, second = Holder(), Holder()
    first.nets.grow()
    first.counts[3] += 2
    first.groups["a"].append(torch.ones(2))
    first.things = ({1, 2}, np.arange(3), np.float32(0.5))
    archive.save(tmp_path / "state", "model", {"state": first.state_dict()})
    second.load_state_dict(archive.load(tmp_path / "state", "model")["state"])
    assert torch.equal(second.nets[0].weight, first.nets[0].weight)
    assert (second.counts[3], second.counts[4], second.groups["b"]) == (2, 0, [])
    assert (second.things[0], second.things[1].tolist(), second.things[2]) == (
        {1, 2},
        [0, 1, 2],
        0.5,
    )


def test_state_that_cannot_be_saved_or_restored_is_named():
    holder = Holder()
    holder.things = object()
    with pytest.raises(UserError, match="'things'"):
        holder.state_dict()
    holder.things = torch.nn.Linear(2, 2)
    with pytest.raises(UserError, match="Growing"):
        Holder().load_state_dict(holder.state_dict())


def test_verify_is_exact_here_and_tolerant_elsewhere(record):
    elsewhere = record.environment.model_copy(update={"hardware": "another"})

    def agrees(gap, environment):
        changes = {"accuracy": record.accuracy + gap, "environment": environment}
        return compare(record.model_copy(update=changes), record)[0]

    assert [agrees(gap, record.environment) for gap in (0, 0.01)] == [True, False]
    assert [agrees(gap, elsewhere) for gap in (1.9, -2.1)] == [True, False]


FLAWED = """
import random
import numpy as np
import torch
from oddl.baselines.finetune import Finetune

class PlainTorch(Finetune):
    def build(self):
        self.net = torch.nn.Sequential(torch.nn.Dropout(0.5), self.new_classifier())
        self.optimizer = torch.optim.Adam(self.net.parameters(), 1e-3)
    def observe(self, x, y):
        self.optimizer.zero_grad()
        x = x * random.random() + np.random.rand()
        torch.nn.functional.cross_entropy(self.net(x), y).backward()
        self.optimizer.step()
    def predict(self, x):
        return self.net(x).argmax(dim=1)

class Forgetful(Finetune):
    not_state = (*Finetune.not_state, "steps")
    steps = 0
    def observe(self, x, y):
        self.steps += 1
        self.optimizer.fit(x / self.steps, y)

class Peeking(Finetune):
    def predict(self, x):
        return self.net.labels(x - x.mean(dim=0))

class Logits(Finetune):
    def predict(self, x):
        return self.net(x)
"""


def subject(name, tmp_path):
    (tmp_path / "flawed.py").write_text(FLAWED)
    return contract.Subject(f"{tmp_path}/flawed.py:{name}", "grey", tmp_path)


def test_torch_optim_and_global_generators_resume_exactly(tmp_path):
    plain = subject("PlainTorch", tmp_path)
    contract.resumes_exactly(plain)
    contract.is_untouched_by_evaluation(plain)
    assert plain.usual.record.status == "finished"


@pytest.mark.parametrize(
    ("name", "check", "error", "message"),
    [
        ("Forgetful", contract.resumes_exactly, contract.Breach, "resumed"),
        ("Peeking", contract.predicts_each_image_alone, contract.Breach, "batches of one"),
        ("Logits", contract.takes_every_sample, UserError, "argmax"),
    ],
)
def test_the_contract_catches_flaws(name, check, error, message, tmp_path):
    with pytest.raises(error, match=message):
        check(subject(name, tmp_path))
