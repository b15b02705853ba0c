import numpy as np
import pytest

from oddl.data import load_dataset
from tests.data import copies
from tests.data.copies import assert_holds, refusal

CLEAN = copies.make_arrays()


@pytest.fixture
def save(tmp_path):
    return lambda arrays: str(copies.write(tmp_path / "own.npz", copies.npz_bytes(arrays)))


def changed(axis, change):
    return {key: change(value) if key[0] == axis else value for key, value in CLEAN.items()}


def renamed(*keys):
    return dict(zip(keys, CLEAN.values(), strict=False))


AS_THE_CLEAN_FILE = {
    "clean": CLEAN,
    "float64 in 0-1": changed("x", lambda x: x / 255),
    "float16 in 0-1": changed("x", lambda x: (x / 255).astype(np.float16)),
    "float32 in 0-255": changed("x", lambda x: x.astype(np.float32)),
    "big-endian integers": changed("x", lambda x: x.astype(">i4")),
    "channels first": changed("x", lambda x: x.transpose(0, 3, 1, 2)),
    "Fortran order": changed("x", np.asfortranarray),
    "labels N×1": changed("y", lambda y: y[:, None]),
    "one-hot labels": changed("y", lambda y: np.eye(3)[y]),
    "float labels": changed("y", lambda y: y.astype(float)),
    "labels with gaps": changed("y", lambda y: np.array([-4, 9, 100_000])[y]),
    "string labels": changed("y", lambda y: np.array(["=1+1", "a_b & <c>", "é"])[y]),
    "byte labels": changed("y", lambda y: np.array([b"ant", b"bee", b"cat"])[y]),
    "numbers as strings": changed("y", lambda y: np.array(["2", "10", "11"])[y]),
    "capitals": renamed("X_train", "Y_train", "X_test", "Y_test"),
    "other names": renamed("train_images", "train_labels", "test_images", "test_labels"),
}
REFUSED = {
    "ranges from -1 to 1": changed("x", lambda x: x / 127.5 - 1),
    "ranges from 0 to 2.55": changed("x", lambda x: x / 100),
    "ranges from 0 to 1020": changed("x", lambda x: x * 4.0),
    "x_train lies in 0–255 but x_test lies in 0–1": CLEAN | {"x_test": CLEAN["x_test"] / 255},
    "NaN": changed("x", lambda x: np.where(x > 250, np.nan, x)),
    "must hold numbers": changed("x", lambda x: x.astype(str)),
    "15×192. Reshape": changed("x", lambda x: x.reshape(len(x), -1)),
    "could come first or last": changed("x", lambda x: x[:, :3, :3]),
    "is empty": {key: value[:0] for key, value in CLEAN.items()},
    "differ in shape": CLEAN | {"x_test": CLEAN["x_test"][:, :6]},
    "whole numbers or strings": changed("y", lambda y: y + 0.5),
    "one label per image": changed("y", lambda y: np.stack([y, y], axis=1)),
    "15 images in x_train but 14 labels": CLEAN | {"y_train": CLEAN["y_train"][1:]},
    "at least two classes": changed("y", lambda y: y * 0),
    "no training images of class '3'": CLEAN | {"y_test": CLEAN["y_test"] + 1},
    "no test images of class '2'": CLEAN | {"y_test": CLEAN["y_test"] % 2},
    "lacks y_test": renamed("x_train", "y_train", "x_test"),
    "lacks x_train and y_train. It holds ['arr_0', 'arr_1']": renamed("arr_0", "arr_1"),
    "fewer than two images of class '1'": {"x": CLEAN["x_train"][:3], "y": [0, 0, 1]},
    "do not fit its 3 labels": CLEAN | {"classes": ["a", "b"]},
    '"first" or "last"': CLEAN | {"channels": 3},
}


@pytest.mark.parametrize("case", AS_THE_CLEAN_FILE)
def test_loads_as_the_clean_file(save, case):
    assert_holds(load_dataset(save(AS_THE_CLEAN_FILE[case])), CLEAN)


@pytest.mark.parametrize("cause", REFUSED)
def test_is_refused_with_the_cause(save, cause):
    message = refusal(save(REFUSED[cause]))
    assert cause in message
    assert "own.npz" in message


@pytest.mark.parametrize("shape", [(9, 7, 1), (9, 7, 2), (6, 9, 4), (8, 8, 13), (2, 2, 1)])
@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 3, 1, 2)])
def test_any_channels_and_size(save, shape, axes):
    arrays = copies.make_arrays(7, shape)
    turned = {key: arrays[key].transpose(axes) for key in ("x_train", "x_test")}
    assert_holds(load_dataset(save(arrays | turned)), arrays)


@pytest.mark.parametrize(("channels", "shape"), [("first", (5, 6, 7)), ("last", (7, 5, 6))])
def test_the_file_can_say_where_its_channels_are(save, channels, shape):
    arrays = copies.make_arrays(shape=(5, 6, 7)) | {"channels": channels}
    assert load_dataset(save(arrays)).train.x.shape[1:] == shape


def test_binary_images_get_full_contrast(save):
    dataset = load_dataset(save(changed("x", lambda x: x > 127)))
    assert dataset.train.x.unique().tolist() == [0, 255]
    assert dataset.notes == ("pixels scaled from 0–1 to 0–255",)


@pytest.mark.parametrize(
    ("arrays", "classes"),
    [
        (AS_THE_CLEAN_FILE["labels with gaps"], ("-4", "9", "100000")),
        (AS_THE_CLEAN_FILE["string labels"], ("=1+1", "a_b & <c>", "é")),
        (CLEAN | {"classes": list("zyx")}, tuple("zyx")),
        (CLEAN | {"classes": list("210")}, tuple("210")),
        (changed("y", lambda y: y * 2) | {"classes": list("abcde")}, tuple("ace")),
        (changed("y", lambda y: y + 1) | {"classes": list("abc")}, tuple("abc")),
        (changed("y", lambda y: np.array(list("abc"))[y]) | {"classes": list("cab")}, tuple("abc")),
    ],
)
def test_classes_keep_their_names(save, arrays, classes):
    dataset = load_dataset(save(arrays))
    assert (dataset.name, dataset.classes) == ("own", classes)


def test_validation_arrays_stand_in_for_the_test_set(save):
    dataset = load_dataset(save(renamed("x_train", "y_train", "x_val", "y_val")))
    assert_holds(dataset, CLEAN)
    assert dataset.notes == ("x_val used as the test set",)


def test_without_a_test_set_the_split_is_seeded_and_stated(save):
    x, y = CLEAN["x_train"], CLEAN["y_train"]
    dataset = load_dataset(save({"x_train": x, "y_train": y, "x_tset": x}))
    assert dataset.notes == ("not used: x_tset", "seeded 80/20 split of each class (seed 0)")
    assert dataset.train.y.bincount().tolist() == [4, 4, 4]
    split = copies.as_arrays(dataset)
    found = [d for p in copies.PARTS for d in copies.digests(split[f"x_{p}"], split[f"y_{p}"])]
    assert sorted(found) == sorted(copies.digests(x, y))
    assert load_dataset(save({"x": x[::-1], "y": y[::-1]})).fingerprint == dataset.fingerprint


@pytest.mark.parametrize("content", [b"", b"<html>", copies.npz_bytes(CLEAN)[:-30]], ids=len)
def test_a_file_of_another_kind_is_named(tmp_path, content):
    assert "Cannot read " + str(tmp_path / "a.npz") in refusal(
        copies.write(tmp_path / "a.npz", content)
    )


def test_a_flipped_pixel_is_caught(tmp_path):
    content = bytearray(copies.npz_bytes(CLEAN))
    content[1000] ^= 1
    assert "CRC" in refusal(copies.write(tmp_path / "a.npz", content))
