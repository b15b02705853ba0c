"""Nothing from later in the stream reaches a learner, and a score means what it says."""

import numpy as np
import pytest
import torch
from oddl.baselines.finetune import Finetune

import oddl
from oddl.base.state import CPU
from oddl.results.records import read_named_record, write
from oddl.training.contract import Subject
from oddl.training.inputs import stream_of
from oddl.training.loop import train
from oddl.training.runs import define_run

X, Y = torch.rand(40, 1, 8, 8, generator=torch.Generator().manual_seed(0)), torch.arange(40) % 4
DIGITS = {"dataset": "mnist-5k", "samples_per_task": 25}


@pytest.mark.parametrize("encoder", ["patches", "random"])
def test_an_encoder_knows_nothing_of_later_tasks_or_of_scored_images(encoder, tmp_path):
    first_tasks = []
    for later in (0, 1):
        x = (255 * X).byte().numpy().copy()
        x[Y >= 2] //= 1 + later
        path = tmp_path / f"{later}.npz"
        np.savez(path, x_train=x, y_train=Y, x_test=x // (1 + later), y_test=Y, channels="first")
        run = define_run("reservoir", str(path), 0, {"encoder": encoder, "tasks": 2})
        first_tasks.append(stream_of(run, CPU)[0].train[:20][0])
    assert torch.equal(*first_tasks)


@pytest.mark.parametrize("batch", [1, 7, 25])
def test_a_model_fits_its_encoder_as_a_run_does(batch, tmp_path):
    pixels, features = (
        stream_of(define_run("slda", "split-mnist", 3, DIGITS | {"encoder": encoder}), CPU)[0]
        for encoder in (None, "patches")
    )
    model = oddl.Model("slda", shape=(1, 28, 28), classes=10, seed=3, encoder="patches")
    for start in range(0, 25, batch):
        model.observe(*pixels.train[start : start + batch])
        if start == 0:  # neither may fix the encoder early
            model.predict(pixels.test[:2][0])
            model.save(tmp_path / "model")
            model = oddl.Model.load(tmp_path / "model")
    expected = features.test[:5][0].flatten(1)
    torch.testing.assert_close(model.features(pixels.test[:5][0]).float(), expected)


@pytest.fixture
def sizes(monkeypatch):
    sizes = []
    monkeypatch.setattr(Finetune, "observe", lambda self, x, y: sizes.append(len(y)))
    return sizes


def test_own_data_comes_in_even_batches_and_none_of_it_is_lost(sizes, tmp_path):
    record = Subject("finetune", "grey", tmp_path).train(evaluate="tasks").record
    assert (sizes, record.task_ends) == ([10] * 6 + [3], [21, 42, 63])
    assert [position for position, _ in record.traces["accuracy_on_seen"]] == [20, 40, 63]


def test_tasks_shorter_than_a_batch_each_have_their_scores(tmp_path):
    record = (
        Subject("finetune", "grey", tmp_path).train(evaluate="tasks", samples_per_task=4).record
    )
    assert list(map(len, record.task_accuracies)) == [1, 2, 3]


def test_only_built_in_methods_get_the_published_batches(sizes, tmp_path):
    (tmp_path / "mine.py").write_text("from oddl.baselines.finetune import Finetune as Mine")
    for method in ("finetune", f"{tmp_path}/mine.py:Mine"):
        train(define_run(method, "split-mnist", 0, DIGITS))
    assert sizes == [10, 10, 5] * 5 + [10] * 12 + [5]


def test_a_setting_that_asks_for_boundaries_is_refused_where_there_are_none():
    settings = DIGITS | {"stream": "gaussian", "earlier_tasks_only": True, "samples_per_task": 400}
    with pytest.raises(oddl.UserError, match="needs task boundaries"):
        train(define_run("mir", "split-mnist", 0, settings))


@pytest.mark.parametrize(
    ("settings", "is_stated"),
    [({}, False), ({"consolidate_midstream": True}, True), ({"final_vae_updates": 0}, True)],
)
def test_forgetting_needs_models_that_were_all_finished(settings, is_stated, tmp_path):
    record = Subject("oddl", "grey", tmp_path, evaluate="tasks", **settings).usual.record
    scores = record.forgetting, record.backward_transfer, record.worst_case_accuracy
    assert [score is not None for score in scores] == [is_stated] * 3


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_randumb_learns_from_features_of_any_scale(scale):
    features = scale * (torch.eye(4)[Y].repeat(1, 16) + X.flatten(1) / 2 + 3)
    model = oddl.Model("randumb", shape=64, classes=4, features=200)
    model.observe(features[:28], Y[:28])
    assert torch.equal(model.predict(features[28:]), Y[28:])


def test_an_older_records_forgetting_is_left_out_of_tables_but_stays_in_the_file(tmp_path):
    record = Subject("oddl", "grey", tmp_path, evaluate="tasks").usual.record
    path = tmp_path / f"{record.name}.json"
    write(path, record.model_copy(update={"forgetting": 7.0}))
    assert (read_named_record(path).forgetting, oddl.read_record(path).forgetting) == (None, 7)
