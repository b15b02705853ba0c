import pickle

import numpy as np
import pytest

from oddl import data
from oddl.data import miniimagenet
from tests.data import copies
from tests.data.copies import assert_holds, mini_files, mini_parts, refusal, write_all

LAYOUTS = ("folders", "tables", "pickles")
CLASSES = ("n05", "n09", "n01", "n03", "n07")
PARTS = mini_parts()


def expected(parts, classes=CLASSES, train=4):
    by_class = {name: images for part in parts.values() for name, images in part.items()}
    arrays = {}
    for part, rows in zip(copies.PARTS, (slice(train), slice(train, None)), strict=True):
        chosen = [by_class[name][rows] for name in classes]
        arrays[f"x_{part}"] = np.concatenate(chosen)
        arrays[f"y_{part}"] = np.arange(len(classes)).repeat(len(chosen[0]))
    return arrays


def load(root, files, folder="miniimagenet"):
    write_all(root / folder, files)
    return data.load_dataset("miniimagenet")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_data(root, layout):
    dataset = load(root, mini_files(PARTS, layout))
    assert_holds(dataset, expected(PARTS))
    assert (dataset.name, dataset.classes) == ("miniimagenet", CLASSES)
    assert dataset.notes[0].startswith("not the full mini-ImageNet")
    assert data.dataset_fingerprint("miniimagenet") == dataset.fingerprint


@pytest.mark.parametrize("protocol", range(6))
def test_every_pickle_protocol_and_other_spellings(root, protocol):
    parts = {name.replace("val", "validation"): part for name, part in PARTS.items()}
    dataset = load(root, mini_files(parts, "pickles", protocol), folder="mini-ImageNet")
    assert_holds(dataset, expected(PARTS))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_other_sizes_are_resized_and_cropped_to_84(root, layout):
    parts = mini_parts(2, (42, 126, 3))
    for images in (images for part in parts.values() for images in part.values()):
        images[:, :, 40:86] = 200
    dataset = load(root, mini_files(parts, layout))
    assert dataset.train.x.shape == (5, 3, 84, 84)
    assert dataset.train.x.unique().tolist() == [200]


def test_a_full_copy_without_class_dict_splits_480_to_120(root, monkeypatch):
    monkeypatch.setattr(miniimagenet, "_CLASSES", 5)
    monkeypatch.setattr(miniimagenet, "_SIDE", 6)
    parts = mini_parts(600, (6, 6, 3))
    files = {
        f"mini-imagenet-cache-{name}.pkl": pickle.dumps({"image_data": np.vstack([*part.values()])})
        for name, part in parts.items()
    }
    dataset = load(root, files)
    assert_holds(dataset, expected(parts, ("n09", "n05", "n01", "n07", "n03"), train=480))
    assert dataset.notes == ()


def test_tables_as_a_spreadsheet_saves_them(root):
    files = mini_files(PARTS, "tables")
    files["val.csv"] = b"\xef\xbb\xbf" + files["val.csv"].replace(b"\n", b"\r\n") + b"\r\n,\r\n"
    assert_holds(load(root, files), expected(PARTS))


def val_pickle(**content):
    return {"mini-imagenet-cache-val.pkl": pickle.dumps(content)}


@pytest.mark.parametrize(
    ("layout", "changes", "cause"),
    [
        ("folders", {"test/n01/a.png": b""}, "share classes"),
        ("folders", {"test/n99/a.png": b""}, "fewer than two images of class 'n99'"),
        ("tables", {"val.csv": b"filename,label\na.png,n01\nb.png,n01"}, "images/a.png"),
        ("tables", {"val.csv": b"filename,label\n../a.png,n01"}, "not a file name and a class"),
        ("tables", {"val.csv": b""}, "val.csv lists no images"),
        ("pickles", val_pickle(data=[]), "no array named image_data"),
        ("pickles", val_pickle(image_data=PARTS["val"]["n01"]), "classes of 600"),
        (
            "pickles",
            val_pickle(image_data=PARTS["val"]["n01"], class_dict={"n01": [0, 1]}),
            "does not give each image one class",
        ),
    ],
)
def test_a_faulty_copy_is_explained(root, layout, changes, cause):
    write_all(root / "miniimagenet", mini_files(PARTS, layout) | changes)
    assert cause in refusal("miniimagenet")
