"""A run is named by all of a user's code and weights, and that code is theirs alone."""

import dataclasses
import json
import random
import sys
import textwrap

import numpy as np
import pytest
import safetensors.torch
import torch

import oddl
from oddl.base.code import code_digest
from oddl.commands import verify
from oddl.results.records import write
from oddl.training.contract import write_toy_data
from oddl.training.loop import train
from oddl.training.runs import define_run

X, Y = torch.rand(20, 1, 4, 4, generator=torch.Generator().manual_seed(0)), torch.arange(20) % 4
ANSWERING = """
import torch, oddl
{top}
class Mine(oddl.Learner[oddl.Settings]):
    def observe(self, x, y):
        pass
    def predict(self, x):
        {inside}
        return torch.full((len(x),), int(ANSWER))
"""
NETWORK = """
import numpy, safetensors.torch, torch
from torch import nn
def net(shape, outputs):
    {loading}
    return nn.Sequential(nn.Flatten(), nn.Dropout(0.5), nn.Linear(shape[1] * shape[2], outputs))
"""


@pytest.fixture(autouse=True)
def put(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def put(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(text))

    return put


def run_of(method="finetune", **settings):
    digits = {"dataset": "mnist-5k", "samples_per_task": 10, "evaluate": "end"}
    return define_run(method, "split-mnist", 0, digits | settings)


def taught(method="finetune", **settings):
    model = oddl.Model(method, shape=(1, 4, 4), classes=4, device="cpu", **settings)
    model.observe(X, Y)
    return model


def answer(method):
    return int(taught(method).predict(X[:1]))


@pytest.mark.parametrize(
    ("file", "top", "inside"),
    [
        ("a/utils.py", "from utils import ANSWER", ""),
        ("a/utils.py", "", "from utils import ANSWER"),
        ("a/utils.py", "import importlib; ANSWER = importlib.import_module('utils').ANSWER", ""),
        ("a/kit/deep.py", "import kit.shallow; ANSWER = kit.shallow.ANSWER", ""),
        ("lib/faraway.py", "import sys; sys.path.append('lib'); from faraway import ANSWER", ""),
    ],
)
def test_an_edit_to_an_imported_module_renames_the_run_and_takes_effect(put, file, top, inside):
    put("a/mine.py", ANSWERING.format(top=top, inside=inside))
    put("a/kit/shallow.py", "from .deep import ANSWER")
    found = []
    for source in ("ANSWER = 1", "ANSWER = 1  # as before", "ANSWER = 2"):
        put(file, source)
        found.append((run_of("a/mine.py:Mine").name, answer("a/mine.py:Mine")))
    assert found[0] == found[1]
    assert (found[2][0] != found[0][0], found[0][1], found[2][1]) == (True, 1, 2)


def test_a_single_file_is_named_by_itself_alone(put):
    top = "import json, scipy.stats\nANSWER = 0\nif __name__ == '__main__':\n    import plots"
    put("mine.py", ANSWERING.format(top=top + "\nopen('log.txt', 'a+').read()", inside=""))
    put("plots.py", "")
    run = run_of("mine.py:Mine")
    assert (run.own_files, run.method.revision) == ({}, f"1-{code_digest('mine.py:Mine')}")


@pytest.mark.parametrize("top", ["from utils import ANSWER", ""])
def test_two_folders_each_get_their_own_module(put, top):
    for folder, number in (("first", 1), ("second", 3)):
        put(f"{folder}/utils.py", f"ANSWER = {number}")
        put(f"{folder}/mine.py", ANSWERING.format(top=top, inside="from utils import ANSWER"))
    models = [taught(f"{folder}/mine.py:Mine") for folder in ("first", "second")]
    assert [int(model.predict(X[:1])) for model in models] == [1, 3]
    assert run_of("first/mine.py:Mine").name != run_of("second/mine.py:Mine").name


@pytest.mark.parametrize(
    ("loading", "save"),
    [
        ("torch.load('w.pt')", lambda t: torch.save(t, "w.pt")),
        ("numpy.loadtxt('w.txt')", lambda t: np.savetxt("w.txt", t.numpy())),
        (
            "safetensors.torch.load_file('w.safetensors')",
            lambda t: safetensors.torch.save_file({"w": t}, "w.safetensors"),
        ),
    ],
)
def test_new_weights_rename_the_run(put, loading, save):
    encoder = f"import functools\nweights = functools.cache(lambda: {loading})\n"
    encoder += "def encode(x):\n    weights()\n    return x.flatten(1)"
    put("parts.py", NETWORK.format(loading=loading) + encoder)
    names = []
    for value in (1.0, 2.0, 1.0):
        save(torch.full((2,), value))
        parts = {"network": "parts.py:net"}, {"encoder": "parts.py:encode"}
        names.append({run_of(**part).name for part in parts})
        taught(encoder="parts.py:encode")  # which fills its cache
    assert (names[0] & names[1], names[0]) == (set(), names[2])


def test_a_timm_encoder_is_named_by_its_weights(tmp_path, monkeypatch):
    timm = pytest.importorskip("timm")

    def create_model(name, **_):
        safetensors.torch.load_file(tmp_path / ".hub/model.safetensors")
        return torch.nn.Flatten()

    monkeypatch.setattr(timm, "create_model", create_model)
    (tmp_path / ".hub").mkdir()
    names = set()
    for value in (1.0, 2.0):
        safetensors.torch.save_file({"w": torch.tensor(value)}, tmp_path / ".hub/model.safetensors")
        names.add(run_of(encoder="timm:any").name)
    assert len(names) == 2


def test_draws_on_import_repeat_and_leave_the_callers_alone(put):
    top = "import random, numpy\n"
    top += "ANSWER = 1e6 * (random.random() + numpy.random.rand() + torch.rand(()))"
    before = random.getstate()
    for folder in ("first", "second"):
        put(f"{folder}/mine.py", ANSWERING.format(top=top, inside=""))
    assert answer("first/mine.py:Mine") == answer("second/mine.py:Mine")
    assert random.getstate() == before


def test_dropout_follows_the_models_seed_also_after_loading(put):
    put("nets.py", NETWORK.format(loading=""))
    whole, broken = (taught(network="nets.py:net") for _ in range(2))
    broken.predict(X)
    broken.save("model")
    broken = oddl.Model.load("model", network="nets.py:net", device="cpu")
    for model in (whole, broken):
        torch.rand(1)
        model.observe(X, Y)
    assert torch.equal(whole.scores(X), broken.scores(X))


def test_a_model_is_not_loaded_into_other_code_unless_told(put):
    put("mine.py", ANSWERING.format(top="from utils import ANSWER", inside=""))
    put("utils.py", "ANSWER = 1")
    taught("mine.py:Mine").save("model")
    put("utils.py", "ANSWER = 2")
    with pytest.raises(oddl.UserError, match=r"another version of utils\.py"):
        oddl.Model.load("model", method="mine.py:Mine")
    assert oddl.Model.load("model", method="mine.py:Mine", edited=True).predict(X[:1]) == 2


@pytest.mark.parametrize("kind", ["method", "network", "encoder"])
def test_verify_runs_no_file_that_only_the_record_names(put, tmp_path, kind):
    put("trap.py", "open('ran', 'w')")
    record = train(run_of()).model_dump(mode="json")
    (record if kind == "method" else record["settings"])[kind] = "trap.py:thing"
    put("run.json", json.dumps(record))
    with pytest.raises(oddl.UserError, match=f"--{kind} trap.py:thing"):
        verify.main(tmp_path / "run.json", "cpu", method=None, network=None, encoder=None)
    assert not (tmp_path / "ran").exists()


def test_verify_runs_the_file_that_it_is_given_wherever_that_lies(put, tmp_path):
    for folder in ("theirs", "mine"):
        put(f"{folder}/m.py", ANSWERING.format(top="ANSWER = 1", inside=""))
    data = write_toy_data(tmp_path / "toy.npz", (4, 4, 1))
    write(tmp_path / "run.json", train(define_run("theirs/m.py:Mine", str(data))))
    with pytest.raises(SystemExit) as stop:
        verify.main(tmp_path / "run.json", "cpu", method="mine/m.py:Mine")
    assert stop.value.code == 0


@pytest.mark.parametrize(
    "reading",
    [
        "ANSWER = open('answer.txt').read()",
        "ANSWER = safetensors.torch.load_file('answer.safetensors')['a']",
    ],
)
def test_a_file_that_the_name_lacks_stops_the_run(put, reading):
    put("answer.txt", "3")
    safetensors.torch.save_file({"a": torch.tensor(3)}, "answer.safetensors")
    late = ANSWERING.format(top="import safetensors.torch", inside=reading)
    put("late.py", late)
    with pytest.raises(oddl.UserError, match=r"reads answer\.\w+, which is not in the run's name"):
        train(run_of("late.py:Mine"))
    put("early.py", f"{late}    def build(self):\n        {reading}\n")
    assert train(run_of("early.py:Mine")).status == "finished"


def test_each_seed_is_named_by_its_own_weights(put):
    building = "    def build(self):\n        torch.load(f'teacher{self.setup.seed}.pt')\n"
    put("mine.py", ANSWERING.format(top="ANSWER = 0", inside="pass") + building)
    for seed in (0, 1):
        torch.save(torch.tensor(seed), f"teacher{seed}.pt")
    assert list(dataclasses.replace(run_of("mine.py:Mine"), seed=1).own_files) == ["teacher1.pt"]
