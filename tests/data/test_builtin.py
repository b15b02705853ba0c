import functools

import pytest
import torch

from oddl import data
from oddl.base.errors import DataUnavailable
from oddl.data.cifar import CIFAR10, CIFAR100
from tests.data import copies
from tests.data.copies import assert_holds, refusal, stand_in, write, write_all

DIGITS = copies.make_arrays(10, (28, 28), train=2, test=1)
MNIST_LAYOUTS = {
    "torchvision": ("MNIST/raw", copies.idx_files(DIGITS)),
    "gzipped": ("MNIST/raw", copies.idx_files(DIGITS, gzipped=True)),
    "loose": (".", copies.idx_files(DIGITS, gzipped=True)),
    "unpacked by a browser": ("mnist", {f"{n}.gz": c for n, c in copies.idx_files(DIGITS).items()}),
    "dotted": (
        "mnist",
        {n.replace("-idx", ".idx"): c for n, c in copies.idx_files(DIGITS).items()},
    ),
    "keras": (".", {"mnist.npz": copies.npz_bytes(DIGITS)}),
    "images": ("mnist", copies.folder_files(DIGITS, "0123456789", ("training", "testing"))),
}


@functools.cache
def cifar_arrays(size):
    return copies.make_arrays(size, (32, 32, 3), train=1, test=1)


def cifar_layout(size, layout):
    arrays, classes = cifar_arrays(size), (CIFAR10 if size == 10 else CIFAR100).classes
    if layout == "npz":
        return {f"cifar{size}.npz": copies.npz_bytes(arrays)}
    if layout == "images":
        return copies.folder_files(arrays, classes, [f"CIFAR-{size}/{p}" for p in copies.PARTS])
    files = copies.cifar_files(arrays, size, binary=layout.startswith("binary"))
    if ".tar" in layout:
        return {f"cifar-{size}-{layout}": copies.tar_bytes(files, layout.endswith(".gz"))}
    return files


@pytest.mark.parametrize("layout", MNIST_LAYOUTS)
def test_every_mnist_layout_gives_the_same_data(root, monkeypatch, layout):
    stand_in(monkeypatch, "mnist", DIGITS)
    folder, files = MNIST_LAYOUTS[layout]
    write_all(root / folder, files)
    assert data.is_present("mnist")
    dataset = data.load_dataset("mnist")
    assert_holds(dataset, DIGITS)
    assert (dataset.name, dataset.classes, dataset.notes) == ("mnist", tuple("0123456789"), ())


@pytest.mark.parametrize("size", [10, 100])
@pytest.mark.parametrize(
    "layout", ["python", "python.tar.gz", "python.tar", "binary", "binary.tar.gz", "npz", "images"]
)
def test_every_cifar_layout_gives_the_same_data(root, monkeypatch, size, layout):
    stand_in(monkeypatch, f"cifar{size}", cifar_arrays(size))
    write_all(root, cifar_layout(size, layout))
    before = sorted(root.rglob("*"))
    dataset = data.load_dataset(f"cifar{size}")
    assert_holds(dataset, cifar_arrays(size))
    assert (dataset.classes[-1], dataset.notes) == ("truck" if size == 10 else "worm", ())
    assert sorted(root.rglob("*")) == before, "loading must work in a read-only folder"


@pytest.mark.parametrize("layout", ["python", "python.tar.gz", "binary", "npz"])
def test_a_truncated_cifar_file_is_named(root, layout):
    files = cifar_layout(10, layout)
    name = min(files)
    write_all(root, files | {name: files[name][: len(files[name]) // 2 + 7]})
    assert str(root / name) in refusal("cifar10")


@pytest.mark.parametrize("gzipped", [False, True])
@pytest.mark.parametrize("kept", [0, 10, 500])
def test_a_truncated_mnist_file_is_named(root, gzipped, kept):
    files = copies.idx_files(DIGITS, gzipped)
    name = min(files)
    write_all(root / "MNIST/raw", files | {name: files[name][:kept]})
    assert name in refusal("mnist")


def test_an_archive_without_a_batch_says_which(root):
    files = cifar_layout(10, "python")
    del files["cifar-10-batches-py/data_batch_3"]
    write(root / "cifar-10-python.tar.gz", copies.tar_bytes(files))
    assert "lacks data_batch_3" in refusal("cifar10")


def test_other_images_under_a_built_in_name_are_refused(root):
    write_all(root, cifar_layout(10, "npz"))
    assert "cifar10.npz is not cifar10" in refusal("cifar10")


def test_a_damaged_copy_does_not_hide_a_good_one(root, monkeypatch):
    stand_in(monkeypatch, "cifar10", cifar_arrays(10))
    write_all(root, cifar_layout(10, "npz") | {"cifar-10-python.tar.gz": b"<html>"})
    assert_holds(data.load_dataset("cifar10"), cifar_arrays(10))


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("mnist", "t10k-labels-idx1-ubyte.gz"),
        ("cifar10", "cifar-10-python.tar.gz"),
        ("cifar100", "cifar-100-python.tar.gz"),
        ("miniimagenet", "train.csv"),
    ],
)
def test_absent_data_says_which_file_to_put_where(root, name, file):
    assert not data.is_present(name)
    assert not data.can_download(name)
    with pytest.raises(DataUnavailable) as caught:
        data.load_dataset(name)
    assert data.how_to_get(name) in str(caught.value)
    assert file in data.how_to_get(name)
    assert str(root) in data.how_to_get(name)
    assert not root.exists()


@pytest.mark.parametrize("source", ["no such.npz", "~nobody-has-this-name", "", "a\0b", "x" * 999])
def test_an_absent_path_has_no_fingerprint(source):
    assert not data.is_present(source)
    assert data.dataset_fingerprint(source) is None
    with pytest.raises(DataUnavailable):
        data.load_dataset(source)


def test_what_is_known_without_files(monkeypatch):
    monkeypatch.delenv("ODDL_OFFLINE")
    assert list(filter(data.can_download, data.DATASETS)) == ["mnist", "cifar10", "cifar100"]
    assert [n for n in data.DATASETS if not data.dataset_fingerprint(n)] == ["miniimagenet"]


def test_the_data_folder_defaults_to_data(tmp_path, monkeypatch):
    monkeypatch.delenv("ODDL_DATA")
    monkeypatch.chdir(tmp_path)
    assert not data.is_present("mnist")
    write(tmp_path / "data/mnist.npz", b"")
    assert data.is_present("mnist")


def test_mnist_5k_has_400_and_100_digits_per_class():
    dataset = data.load_dataset("mnist-5k")
    assert dataset.train.y.bincount().tolist() == [400] * 10
    assert dataset.test.y.bincount().tolist() == [100] * 10
    assert (dataset.train.x.shape, len(dataset.test)) == ((4000, 1, 28, 28), 1000)
    assert (dataset.train.x.dtype, dataset.train.y.dtype) == (torch.uint8, torch.int64)
    assert dataset.train.x.is_contiguous()
    assert copies.fingerprint(copies.as_arrays(dataset)) == data.dataset_fingerprint("mnist-5k")
    assert data.load_dataset("mnist-5k") is dataset


@pytest.mark.parametrize(
    ("name", "shape", "named"),
    [
        ("mnist", (60000, 1, 28, 28), (7, "7")),
        ("cifar10", (50000, 3, 32, 32), (3, "cat")),
        ("cifar100", (50000, 3, 32, 32), (90, "train")),
    ],
)
def test_real_data_matches_its_fingerprint(real_data, name, shape, named):
    if not data.is_present(name):
        pytest.skip(f"{name} is not in $ODDL_DATA")
    dataset = data.load_dataset(name)
    assert (dataset.train.x.shape, len(dataset.test)) == (shape, 10000)
    assert dataset.classes[named[0]] == named[1]
    assert copies.fingerprint(copies.as_arrays(dataset)) == data.dataset_fingerprint(name)


def test_real_mnist_in_keras_layout_is_the_same(real_data, root, monkeypatch):
    if not data.is_present("mnist"):
        pytest.skip("mnist is not in $ODDL_DATA")
    original = data.load_dataset("mnist")
    backwards = {key: array[::-1].squeeze() for key, array in copies.as_arrays(original).items()}
    write(root / "mnist.npz", copies.npz_bytes(backwards))
    monkeypatch.setenv("ODDL_DATA", str(root))
    copy = data.load_dataset("mnist")
    assert copy is not original
    assert torch.equal(copy.train.x, original.train.x)
    assert torch.equal(copy.train.y, original.train.y)
