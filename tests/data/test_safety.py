"""Files that would run code or exhaust memory."""

import io
import os
import pickle
import re
import struct
import zipfile

import numpy as np
import pytest

from oddl.data import load_dataset
from tests.data import copies
from tests.data.copies import refusal, write, write_all

CLEAN = copies.make_arrays()


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("kind", ["npz", "pickle named npz", "cifar", "archive", "miniimagenet"])
def test_a_file_that_would_run_code_is_refused(root, tmp_path, kind):
    trap = np.array([MakesFolder(tmp_path / "ran")])
    content = pickle.dumps({"data": trap[0]})
    batches = {"cifar-100-python/train": content, "cifar-100-python/test": content}
    parts = {f"miniimagenet/mini-imagenet-cache-{p}.pkl": content for p in ("train", "val", "test")}
    source, files, cause = {
        "npz": (root / "a.npz", {"a.npz": copies.npz_bytes(CLEAN | {"y_test": trap})}, "run code"),
        "pickle named npz": (root / "a.npz", {"a.npz": content}, "another format"),
        "cifar": ("cifar100", batches, "mkdir"),
        "archive": ("cifar100", {"cifar-100-python.tar.gz": copies.tar_bytes(batches)}, "mkdir"),
        "miniimagenet": ("miniimagenet", parts, "mkdir"),
    }[kind]
    write_all(root, files)
    assert cause in refusal(source)
    assert not (tmp_path / "ran").exists()
    pickle.loads(content)
    assert (tmp_path / "ran").exists(), "the trap works on an ordinary unpickler"


def test_an_array_of_objects_in_a_pickle_is_refused(root):
    content = pickle.dumps({"data": np.array([None])})
    write_all(root / "cifar-100-python", {"train": content, "test": content})
    assert "Python objects" in refusal("cifar100")


@pytest.mark.parametrize(
    ("shape", "limit"), [((10**5, 512, 512, 3), "2 GB"), ((10**8, 1, 1), "1,000,000 images")]
)
def test_a_huge_npz_is_refused_by_its_header(tmp_path, shape, limit):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "|u1", "fortran_order": False, "shape": shape}
    )
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        for key in ("x_train", "y_train"):
            archive.writestr(f"{key}.npy", header.getvalue())
    assert f"limit of {limit}" in refusal(tmp_path / "huge.npz")


def test_a_huge_idx_file_is_refused_by_its_header(root):
    header = struct.pack(">4I", 2051, 60000, 2800, 2800)
    write_all(root, copies.idx_files(CLEAN) | {"train-images-idx3-ubyte": header})
    assert "limit of 2 GB" in refusal("mnist")


@pytest.mark.parametrize(
    ("side", "limit"), [(9000, "Set image_size"), (14000, "pixels for one image")]
)
def test_huge_images_are_refused_by_their_headers(root, side, limit):
    header = f"P6 {side} {side} 255 ".encode()
    write_all(root, {f"{number % 2}/{number}.ppm": header for number in range(10)})
    assert limit in refusal(root)


@pytest.mark.parametrize("layout", ["folders", "tables", "pickles"])
def test_the_limit_covers_miniimagenet_and_can_be_raised(root, monkeypatch, layout):
    write_all(root / "miniimagenet", copies.mini_files(copies.mini_parts(2), layout))
    monkeypatch.setenv("ODDL_MAX_DATA_GB", "1e-4")
    assert "limit of 0.0001 GB" in refusal("miniimagenet")
    monkeypatch.setenv("ODDL_MAX_DATA_GB", "1e-3")
    assert len(load_dataset("miniimagenet").train) == 5


def test_too_many_classes_are_refused(root):
    arrays = {"x": np.zeros((70_000, 1, 1), np.uint8), "y": np.arange(70_000)}
    assert "limit of 65,536" in refusal(write(root / "a.npz", copies.npz_bytes(arrays)))


@pytest.mark.parametrize("value", ["lots", "0", "nan"])
def test_a_senseless_limit_is_named(root, monkeypatch, value):
    monkeypatch.setenv("ODDL_MAX_DATA_GB", value)
    assert "ODDL_MAX_DATA_GB must be" in refusal(write(root / "a.npz", copies.npz_bytes(CLEAN)))


@pytest.mark.parametrize(
    "damage",
    [b"\x96" + struct.pack("<Q", 2**36), b"\x8e" + struct.pack("<Q", 2**36), b"Nr\xff\xff\xff\x7f"],
    ids=["bytearray", "bytes", "index"],
)
def test_a_pickle_with_a_damaged_length_is_refused_before_it_is_loaded(root, damage):
    content = b"\x80\x05" + damage + b"."
    write_all(root / "cifar-100-python", {"train": content, "test": content})
    assert re.search("remain|more objects", refusal("cifar100"))
