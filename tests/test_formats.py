"""What a release has stored opens in every later one.

The files in tests/formats/ were written by the first release of their format. Never regenerate
them: if one of these tests fails, keep the old names or add a migration.
"""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
import torch
from helpers import CHECKOUT

import oddl
from oddl.base.archive import load
from oddl.methods.registry import METHODS
from oddl.probes import PROBES
from oddl.results.agreement import compare
from oddl.results.extras import read_probe
from oddl.results.records import read_extra, write
from oddl.suite.store import Store
from oddl.training.contract import Subject
from oddl.training.loop import train
from oddl.training.runs import run_behind

FORMAT_1 = Path(__file__).parent / "formats" / "1"
with tarfile.open(FORMAT_1 / "methods.tar.xz") as archive:
    RELEASED = sorted({Path(name).stem for name in archive.getnames()})


def names_in(saved, path=""):
    """The path of every attribute and weight in a saved state, without list positions."""
    kind, content = saved
    if kind == "torch":
        return names_in(content, path)
    if kind in ("object", "dict"):
        named = {key: item for key, item in content.items() if isinstance(key, str)}
        return {path}.union(*(names_in(item, f"{path}/{key}") for key, item in named.items()))
    if kind in ("list", "tuple"):
        return {path}.union(*(names_in(item, path) for item in content))
    return {path}


def state_names(method, folder):
    predictor = Subject(method, "grey", folder).usual.witness.predictor
    return names_in(("object", predictor.state_dict()))


@pytest.mark.parametrize("method", json.loads((FORMAT_1 / "names.json").read_text()))
def test_a_learners_state_keeps_its_stored_names(method, tmp_path):
    assert method in METHODS
    stored = json.loads((FORMAT_1 / "names.json").read_text())[method].split()
    assert set(stored) <= state_names(method, tmp_path)


def test_a_stored_model_predicts_as_it_did():
    model = oddl.Model.load(FORMAT_1 / "slda.model")
    assert model.predict(torch.eye(4)[:3].view(3, 1, 2, 2)).tolist() == [0, 1, 2]


def test_a_stored_checkpoint_ends_with_the_stored_record(tmp_path):
    record = oddl.read_record(FORMAT_1 / "slda.json")
    checkpoint = Path(shutil.copy(FORMAT_1 / "slda.state", tmp_path))
    learned = []
    resumed = train(
        run_behind(record), checkpoint=checkpoint, progress=lambda n, _: learned.append(n)
    )
    assert learned[0] == 60
    assert resumed.differences(record) == []


def unpack(method, folder):
    """A checkpoint after 70 of 100 digits, with the record, model and predictions of that run."""
    with tarfile.open(FORMAT_1 / "methods.tar.xz") as archive:
        for suffix in ("state", "json", "model", "predictions"):
            (folder / suffix).write_bytes(archive.extractfile(f"{method}.{suffix}").read())


@pytest.mark.parametrize("method", RELEASED)
def test_every_methods_stored_checkpoint_goes_on(method, tmp_path):
    unpack(method, tmp_path)
    record, learned = oddl.read_record(tmp_path / "json"), []
    resumed = train(
        run_behind(record), checkpoint=tmp_path / "state", progress=lambda n, _: learned.append(n)
    )
    assert learned == [80, 90, 100]
    assert (resumed.name, resumed.status) == (record.name, "finished")
    assert resumed.accuracy == pytest.approx(record.accuracy, abs=1)


@pytest.mark.parametrize("method", RELEASED)
def test_every_methods_stored_model_predicts_as_it_did_and_learns_on(method, tmp_path):
    unpack(method, tmp_path)
    model, test = oddl.Model.load(tmp_path / "model"), oddl.load_dataset("mnist-5k", 4).test
    x, y = test.x[::50], test.y[::50]
    assert model.predict(x).tolist() == json.loads((tmp_path / "predictions").read_text())
    if not oddl.read_record(tmp_path / "json").uses_boundaries:
        model.observe(x, y)
        model.save(tmp_path / "later")  # which refuses one that has diverged
        assert load(tmp_path / "later", "model")["state"]["samples_seen"] == ("plain", 120)


def test_every_committed_run_opens_and_keeps_its_name():
    store = Store(CHECKOUT / "results")
    assert store.records
    assert store.problems == []
    runs = {path: run_behind(record, record.data) for path, record in store.records.items()}
    assert [path for path, run in runs.items() if store.record_path(run) != path] == []
    for path in CHECKOUT.glob("results/extras/**/*.json"):
        assert path.stem.endswith(read_extra(path).run)


def test_a_stored_record_and_its_extra_open_whole_and_agree_with_todays_run(tmp_path):
    record = oddl.read_record(FORMAT_1 / "finetune.json")
    write(tmp_path / "again.json", record)
    assert (tmp_path / "again.json").read_bytes() == (FORMAT_1 / "finetune.json").read_bytes()
    probe = PROBES["risk"](record.seed)
    assert compare(record, train(run_behind(record), watchers=[probe]))[0]
    stored = read_probe(FORMAT_1 / "risk.json", "risk", record.name)
    assert stored.test == pytest.approx(probe.result()["test"], abs=0.03)
