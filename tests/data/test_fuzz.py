"""Whatever happens to a file, its reader gives a sound data set or a UserError."""

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as np_st

from oddl.base.errors import UserError
from oddl.data import cifar, folders, miniimagenet, mnist, npz
from tests.data import copies

fuzz = settings(
    max_examples=30,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

GREY = copies.make_arrays(2, (6, 6), train=2, test=1)
COLOUR = copies.make_arrays(5, (32, 32, 3), train=1, test=1)
BATCHES = {n.split("/")[1]: content for n, content in copies.cifar_files(COLOUR).items()}
RECORDS = {n.split("/")[1]: c for n, c in copies.cifar_files(COLOUR, binary=True).items()}
MINI = copies.mini_parts(2, (5, 5, 3))
TABLE = "\n".join(",".join(["7"] * 784 + [str(row % 2)]) for row in range(4)).encode()


def one_file(read, name, content):
    return lambda folder: read(folder / name), {name: content}, name


def one_image(format):
    image = copies.image_bytes(COLOUR["x_train"][0, :6, :6], format)
    return (
        folders.read_class_folders,
        copies.folder_files(GREY) | {"train/a/a.png": image},
        "train/a/a.png",
    )


# The reader, its files, and the file to damage.
READERS = {
    "npz": one_file(npz.read_npz, "a.npz", copies.npz_bytes(GREY)),
    "compressed npz": one_file(npz.read_npz, "a.npz", copies.npz_bytes(GREY, np.savez_compressed)),
    "idx images": (mnist.read_idx_folder, copies.idx_files(GREY), "train-images-idx3-ubyte"),
    "idx labels": (mnist.read_idx_folder, copies.idx_files(GREY), "train-labels-idx1-ubyte"),
    "gzip": (mnist.read_idx_folder, copies.idx_files(GREY, True), "t10k-images-idx3-ubyte.gz"),
    "digit table": one_file(mnist.read_digit_table, "a.csv", TABLE),
    "cifar pickle": (cifar.CIFAR10.read_unpacked, BATCHES, "data_batch_1"),
    "cifar records": (cifar.CIFAR10.read_unpacked, RECORDS, "data_batch_1.bin"),
    "cifar archive": one_file(cifar.CIFAR10.read_archive, "a.tgz", copies.tar_bytes(BATCHES)),
    "mini table": (miniimagenet.read_tables, copies.mini_files(MINI, "tables"), "val.csv"),
    **{
        f"mini pickle {protocol}": (
            miniimagenet.read_pickles,
            copies.mini_files(MINI, "pickles", protocol),
            "mini-imagenet-cache-val.pkl",
        )
        for protocol in (2, 5)
    },
    **{format: one_image(format) for format in ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP")},
}

# Positions count from either end, where formats keep their structure.
edits = st.lists(
    st.tuples(st.integers(-400, 400), st.sampled_from([0, 1, 1, 4, 10**6]), st.binary(max_size=4)),
    min_size=1,
    max_size=3,
)


def assert_sound_or_refused(read, path):
    try:
        dataset = read(path)
    except UserError as error:
        assert str(path) in str(error)
        return
    assert dataset.train.x.shape[1:] == dataset.test.x.shape[1:]
    for split in (dataset.train, dataset.test):
        assert (split.x.dtype, split.x.ndim, len(split.x)) == (torch.uint8, 4, len(split.y))


@pytest.mark.parametrize("reader", READERS)
def test_damaged_files(root, monkeypatch, reader):
    monkeypatch.setenv("ODDL_MAX_DATA_GB", "0.01")
    read, files, victim = READERS[reader]
    assert len(read(copies.write_all(root, files)).train) > 0

    @fuzz
    @given(edits)
    def check(edits):
        content = bytearray(files[victim])
        for position, removed, inserted in edits:
            start = position % (len(content) + 1)
            content[start : start + removed] = inserted
        copies.write(root / victim, content)
        assert_sound_or_refused(read, root)

    check()


any_array = np_st.arrays(
    st.one_of(np_st.scalar_dtypes(), np_st.byte_string_dtypes(), np_st.unicode_string_dtypes()),
    st.one_of(
        st.sampled_from([(4,), (2,), (4, 1), (4, 2), (4, 6, 6), (2, 6, 6)]),
        np_st.array_shapes(min_dims=0, max_dims=5, min_side=0, max_side=4),
    ),
)


@settings(fuzz, max_examples=150)
@given(st.sampled_from([*GREY, "classes", "channels"]), any_array)
def test_any_array_in_an_npz(root, key, array):
    path = copies.write(root / "a.npz", copies.npz_bytes(GREY | {key: array}))
    assert_sound_or_refused(npz.read_npz, path)
