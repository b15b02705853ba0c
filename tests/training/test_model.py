"""oddl as a library."""

import numpy as np
import pytest
import torch
from helpers import CHECKOUT

import oddl
from oddl.data import load_dataset

EXAMPLE = f"{CHECKOUT}/examples/noisy_replay.py:NoisyReplay"


@pytest.fixture(scope="module")
def digits():
    data = load_dataset("mnist-5k")
    order = torch.argsort(data.train.y[:1000] // 2, stable=True)
    return data.train.x[order], data.train.y[order], data.test.x, data.test.y


def feed(model, x, y):
    for batch in zip(x.split(10), y.split(10), strict=True):
        model.observe(*batch)
    return model


def test_a_loaded_model_goes_on_like_the_saved_one(digits, tmp_path):
    x, y, test_x, test_y = digits
    model = oddl.Model("oddl-s", shape=(1, 28, 28), classes=10, memory=100, preset="quick")
    feed(model, x[:500], y[:500]).save(tmp_path / "model")
    loaded = oddl.Model.load(tmp_path / "model")
    assert torch.equal(loaded.predict(test_x), loaded.predict(test_x / 255))
    final = [feed(each, x[500:], y[500:]).predict(test_x) for each in (model, loaded)]
    assert torch.equal(*final)
    assert (final[0] == test_y).float().mean() > 0.5


def test_arrays_in_any_usual_layout(digits):
    x, y, test_x, _ = digits
    model = feed(oddl.Model("slda", shape=(1, 28, 28), classes=10), x, y)
    model.observe(x[:0], y[:0])
    expected = model.predict(test_x)
    for layout in (test_x.numpy()[:, 0], np.moveaxis(test_x.numpy(), 1, 3) / 255):
        assert torch.equal(model.predict(layout), expected)


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        (np.zeros((2, 5, 5)), [0, 1], r"\(1, 4, 4\)"),
        (np.full((2, 4, 4), 200.0), [0, 1], "from 0 to 1"),
        (np.full((2, 4, 4), np.nan), [0, 1], "from 0 to 1"),
        (np.zeros((2, 4, 4)), [0, 3], "0 to 2"),
        (np.zeros((2, 4, 4)), [0, 0.5], "whole numbers"),
        (np.zeros((2, 4, 4)), ["a", "b"], "array of numbers"),
        (np.zeros((2, 4, 4)), [0], "2 images came with 1"),
    ],
)
def test_a_bad_batch_is_refused_and_not_learned(x, y, cause):
    model = oddl.Model("reservoir", shape=(1, 4, 4), classes=3)
    with pytest.raises(oddl.UserError, match=cause):
        model.observe(x, y)
    with pytest.raises(oddl.UserError, match="observed nothing"):
        model.predict(np.zeros((1, 4, 4)))


def test_loading_imports_no_file_that_the_model_names(digits, tmp_path):
    x, y, test_x, _ = digits
    model = feed(oddl.Model(EXAMPLE, shape=(1, 28, 28), classes=10), x[:50], y[:50])
    model.save(tmp_path / "model")
    with pytest.raises(oddl.UserError, match="pass method="):
        oddl.Model.load(tmp_path / "model")
    loaded = oddl.Model.load(tmp_path / "model", method=EXAMPLE)
    assert torch.equal(loaded.predict(test_x), model.predict(test_x))


def test_every_public_name_exists():
    assert [name for name in oddl.__all__ if not hasattr(oddl, name)] == []
