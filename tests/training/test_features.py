"""Networks, encoders, averages and anytime scores, in runs and in `Model`."""

import contextlib
import importlib.util
from statistics import fmean

import numpy as np
import pytest
import torch
from helpers import SHORT
from helpers import oddl as command

import oddl
from oddl.base.state import CPU
from oddl.data import cache, load_dataset
from oddl.learning.encoders import Encoder
from oddl.methods.registry import METHODS, find_method
from oddl.training.contract import Subject, resumes_exactly
from oddl.training.inputs import IMAGES_IN_A_PART, stream_of
from oddl.training.loop import train
from oddl.training.runs import define_run
from oddl.training.summary import thin

DIGITS = {"dataset": "mnist-5k", "samples_per_task": 100}
X, Y = torch.rand(30, 1, 6, 6, generator=torch.Generator().manual_seed(0)), torch.arange(30) % 3
OWN = """
import pathlib
from torch import nn

def net(shape, outputs):
    values = shape[0] * shape[1] * shape[2]
    return nn.Sequential(nn.Flatten(), nn.Linear(values, 9), nn.ReLU(), nn.Linear(9, outputs))

def wrong(shape, outputs):
    return nn.Flatten()

def encode(x):
    with pathlib.Path(__file__).with_name("calls").open("a") as calls:
        print(len(x), file=calls)
    return float(pathlib.Path(__file__).with_name("weight").read_text()) * (x[:, :, ::2, ::2] - 0.5)
"""


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    (tmp_path / "weight").write_text("2")
    return tmp_path / "own.py"


def run(method="reservoir", **settings):
    return define_run(method, "split-mnist", 0, DIGITS | settings)


def model(method="reservoir", **settings):
    made = oddl.Model(method, shape=(1, 6, 6), classes=3, preset="tiny", memory=20, **settings)
    for batch in zip(X.split(10), Y.split(10), strict=True):
        made.observe(*batch)
    return made


def test_the_mlp_has_the_width_asked_for():
    assert train(run(mlp_width=100)).parameters["total"] == 785 * 100 + 101 * 100 + 101 * 10


@pytest.mark.parametrize("method", METHODS)
def test_every_method_takes_features_and_an_own_network_and_an_average_or_says_why_not(method, own):
    ignored = find_method(method).learner.ignores
    settings = {"network": f"{own}:net", "ema": 0.5}
    taken = {key: value for key, value in settings.items() if key not in ignored}
    subject = Subject(method, "grey", own.parent, encoder=f"{own}:encode", **taken)
    assert subject.usual.record.samples_seen == 63
    for key in settings.keys() - taken.keys():
        with pytest.raises(oddl.UserError, match=f"{key}=.* means nothing"):
            subject.train(**{key: settings[key]})


def test_an_own_network_is_named_by_its_code_and_checked(own, tmp_path):
    name = run(network=f"{own}:net").name
    moved = tmp_path / "moved.py"
    moved.write_text(f"# a comment{OWN}")
    assert run(network=f"{moved}:net").name == name
    moved.write_text(OWN.replace("ReLU", "Tanh"))
    assert run(network=f"{moved}:net").name != name
    with pytest.raises(oddl.UserError, match="3×10 logits"):
        train(run(network=f"{own}:wrong"))


def encoded(own, **settings):
    """The features of a run's training stream, and how many images the encoder was given."""
    own.with_name("calls").write_text("")
    stream, _ = stream_of(run(encoder=f"{own}:encode", image_size=20, **settings), CPU)
    return stream.train[:][0], sum(map(int, own.with_name("calls").read_text().split()))


def test_a_data_set_is_encoded_once_for_each_set_of_weights(own):
    (first, fresh), (second, again) = encoded(own), encoded(own, lr=0.01)
    assert fresh > 5000 > 20 > again
    assert torch.equal(first, second)
    own.with_name("weight").write_text("4")
    assert torch.equal(encoded(own)[0], 2 * first)


def test_a_lost_or_damaged_part_of_the_features_is_all_that_is_encoded_again(
    own, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    whole, _ = encoded(own)
    *_, lost, damaged = sorted(tmp_path.rglob("*.npz"), key=lambda path: path.stat().st_size)
    lost.unlink()
    damaged.write_bytes(damaged.read_bytes()[:1000])
    features, images = encoded(own)
    assert torch.equal(features, whole)
    assert images // IMAGES_IN_A_PART == 2


def test_a_job_encodes_the_free_parts_before_it_waits_for_one_that_is_taken(own, monkeypatch):
    making, asked = cache.making, []

    def first_is_taken(key, wait):
        asked.append((key, wait))
        return contextlib.nullcontext(False) if len(asked) == 1 else making(key, wait)

    own.with_name("weight").write_text("5")
    monkeypatch.setattr(cache, "making", first_is_taken)
    shared, _ = encoded(own)
    assert [wait for _, wait in asked] == [False] * 5 + [True]
    assert asked[-1][0] == asked[0][0]
    own.with_name("weight").write_text("10")
    assert torch.equal(encoded(own)[0], 2 * shared)


def test_permuted_images_are_encoded_after_their_permutation():
    settings = DIGITS | {"encoder": "random", "tasks": 2, "samples_per_task": 300}
    record = train(define_run("finetune", "permuted-mnist", 0, settings))
    first, second = record.task_accuracies[-1]
    assert record.parameters["total"] > 2304 * 400
    assert 25 < second != first


def test_a_pretrained_resnet_gives_features_that_tell_digits_apart():
    try:
        encoder = Encoder("timm:resnet18.a1_in1k", 64, CPU)
    except oddl.UserError as error:
        pytest.skip(str(error))
    digits = load_dataset("mnist-5k").train
    z, y = encoder(digits.x[:300] / 255).flatten(1), digits.y[:300]
    nearest = torch.cdist(z[:100], z[100:]).argmin(dim=1)
    assert z.shape == (300, 512)
    assert (y[100:][nearest] == y[:100]).float().mean() > 0.5


def test_timm_without_its_extra_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(oddl.UserError, match=r"\[pretrained\]"):
        Encoder("timm:resnet18.a1_in1k", None, CPU)


@pytest.mark.parametrize("method", ["finetune", "mir"])
def test_the_average_is_that_of_each_real_step_and_changes_no_training(method):
    made = [oddl.Model(method, shape=(1, 6, 6), classes=3, ema=ema)._learner for ema in (0, 0.8)]
    plain, averaged = made
    total = shares = 0
    for batch in zip(X.split(10), Y.split(10), strict=True):
        for learner in made:
            learner.learn(*batch)
        total, shares = 0.8 * total + plain.net.body.layers[0].weight.detach(), 0.8 * shares + 1
    torch.testing.assert_close(averaged.predictor().net.body.layers[0].weight, total / shares)
    torch.testing.assert_close(averaged.net.state_dict(), plain.net.state_dict(), rtol=0, atol=0)


def test_an_average_resumes_with_a_growing_mixture(tmp_path):
    subject = Subject("oddl", "grey", tmp_path, ema=0.5, threshold=1e-9, memory=4, batch_size=5)
    resumes_exactly(subject)
    assert subject.usual.record.components > 2


def test_evaluating_every_n_samples():
    record = train(run(evaluate="120"))
    positions, values = zip(*record.traces["accuracy_on_seen"], strict=True)
    assert positions == (120, 240, 360, 480, 500)
    assert record.anytime_accuracy == pytest.approx(fmean(values), abs=0.01)
    assert record.anytime_area == pytest.approx(fmean(values, (120,) * 4 + (20,)), abs=0.01)
    assert record.task_accuracies == train(run()).task_accuracies
    assert record.worst_case_accuracy <= record.accuracy
    assert train(run(evaluate="end")).anytime_accuracy is None


def test_class_scores_agree_with_the_accuracy():
    record = train(run())
    hits = [count for truth, predicted, count in record.confusion if truth == predicted]
    assert sum(count for *_, count in record.confusion) == 1000
    assert sum(hits) / 10 == pytest.approx(record.accuracy)
    assert fmean(record.class_accuracies) == pytest.approx(record.accuracy)
    assert sum(map(sum, record.class_arrivals)) == 500


def test_a_thinned_trace_keeps_its_mean():
    values = np.random.default_rng(0).exponential(size=1000).tolist()
    thinned = thin(list(enumerate(values)))
    assert (len(thinned), thinned[-1][0]) == (300, 999)
    assert fmean(value for _, value in thinned) == pytest.approx(fmean(values), abs=0.02)


@pytest.mark.parametrize(
    "method", [m for m in METHODS if not find_method(m).learner.uses_boundaries]
)
def test_scores_peak_at_the_prediction(method):
    made = model(method)
    assert made.scores(X).shape == (30, 3)
    assert torch.equal(made.scores(X).argmax(dim=1), made.predict(X))


def test_features_are_what_the_last_layer_reads():
    made = model(mlp_width=7)
    torch.testing.assert_close(made._learner.net.body.layers[-1](made.features(X)), made.scores(X))
    with pytest.raises(oddl.UserError, match="has no features"):
        model("oddl").features(X)


def test_a_saved_model_keeps_its_encoder_and_runs_no_file_unasked(own, tmp_path):
    made = model(encoder="patches", network=f"{own}:net")
    made.save(tmp_path / "model")
    with pytest.raises(oddl.UserError, match="pass network="):
        oddl.Model.load(tmp_path / "model")
    loaded = oddl.Model.load(tmp_path / "model", network=f"{own}:net")
    assert torch.equal(loaded.scores(X), made.scores(X))


def test_a_model_takes_features():
    made = oddl.Model("slda", shape=3, classes=3)
    made.observe(-7 * torch.eye(3), [0, 1, 2])
    assert made.predict(-7 * np.eye(3)).tolist() == [0, 1, 2]


@pytest.mark.parametrize(("method", "more"), [("icarl", ()), ("er", ("--set", "encoder=random"))])
def test_the_model_of_a_run_scores_what_its_record_says(method, more, tmp_path):
    files = "--out", "run.json", "--save-model", "run.oddl"
    command("run", method, "split-mnist", *SHORT, *more, *files, cwd=tmp_path)
    test = load_dataset("mnist-5k").test
    predicted = oddl.Model.load(tmp_path / "run.oddl").predict(test.x)
    accuracy = 100 * float((predicted == test.y).float().mean())
    assert accuracy == pytest.approx(oddl.read_record(tmp_path / "run.json").accuracy, abs=0.11)
