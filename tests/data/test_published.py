"""IDX and MATLAB files, torchvision's sets, and functions that return datasets."""

import numpy as np
import pytest
import scipy.io

from oddl.data import is_at_hand, is_present, load_dataset
from tests.data import copies
from tests.data.copies import age, assert_holds, refusal, write, write_all

GREY, COLOUR = copies.make_arrays(shape=(5, 7)), copies.make_arrays(10, train=2, test=1)


def emnist(kind):
    stored = {key: a.swapaxes(1, 2) if a.ndim == 3 else a + 1 for key, a in GREY.items()}
    files = copies.idx_files(stored).items()
    return {f"emnist-{kind}-{name.replace('t10k', 'test')}": content for name, content in files}


def test_emnist_is_upright_and_one_of_its_sets_can_be_named(root):
    folder = write_all(root / "EMNIST/raw", emnist("letters"))
    assert_holds(load_dataset(root / "EMNIST"), GREY)
    write_all(folder, emnist("digits"))
    assert "Give the path of the training file" in refusal(folder)
    assert_holds(load_dataset(folder / "emnist-letters-train-images-idx3-ubyte"), GREY)
    data = load_dataset("torchvision:emnist:letters")
    assert_holds(data, GREY)
    assert data.classes == ("a", "b", "c")


def test_torchvision_is_read_from_the_data_folder_and_again_when_that_changes(root):
    assert "ODDL_OFFLINE" in refusal("torchvision:KMNIST")
    assert "Did you mean 'KMNIST'" in refusal("torchvision:KMNISTT")
    for arrays in (GREY, copies.make_arrays(shape=(5, 7), seed=1)):
        age(write_all(root / "KMNIST/raw", copies.idx_files(arrays)))
        assert_holds(load_dataset("torchvision:KMNIST"), arrays)


def test_svhn_counts_images_last_and_writes_zero_as_ten(root):
    root.mkdir()
    for part in copies.PARTS:
        x, y = np.moveaxis(COLOUR[f"x_{part}"], 0, -1), COLOUR[f"y_{part}"]
        scipy.io.savemat(root / f"{part}_32x32.mat", {"X": x, "y": np.where(y, y, 10)[:, None]})
    write(root / "extra_32x32.mat", b"")
    assert_holds(load_dataset(root), COLOUR)
    assert_holds(load_dataset(root / "train_32x32.mat"), COLOUR)


def test_one_mat_file_with_names_in_cells(root):
    root.mkdir()
    names = np.array(["ant", "bee", "wasp"], object)
    scipy.io.savemat(root / "my.mat", GREY | {"classes": names})
    assert_holds(load_dataset(root / "my.mat"), GREY)
    assert load_dataset(root / "my.mat").classes == tuple(names)


def function(root, sample, result="part('train'), part('test')", arrays=COLOUR):
    source = f"""
import numpy as np, torch
from PIL import Image

def part(name):
    with np.load({str(root / "a.npz")!r}) as a:
        return [{sample} for x, y in zip(a["x_" + name], a["y_" + name])]

def data():
    return {result}
"""
    age(write_all(root, {"a.npz": copies.npz_bytes(arrays), "mine.py": source.encode()}))
    return f"{root}/mine.py:data"


@pytest.mark.parametrize(
    "sample",
    [
        "(Image.fromarray(x), int(y))",
        "(torch.tensor(x).permute(2, 0, 1) / 255, torch.tensor(y))",
        "{'image': x, 'label': str(y)}",
    ],
)
def test_a_function_gives_datasets_of_any_kind_of_image(root, sample):
    assert_holds(load_dataset(function(root, sample)), COLOUR)


def test_images_of_several_sizes_with_tasks(root):
    data = load_dataset(function(root, "(x[: 4 + y // 3] / 255, y, y % 2)"), image_size=4)
    assert (data.train.x.shape, data.tasks) == ((20, 3, 4, 4), ("0", "1"))
    assert data.test.tasks.equal(data.test.y % 2)


def test_a_function_is_run_again_when_its_code_or_its_files_change(root):
    source = function(root, "(x, y)")
    assert (is_present(source), is_at_hand(source)) == (True, False)
    first = load_dataset(source)
    assert is_at_hand(source)
    assert load_dataset(source) is first
    other = copies.make_arrays(seed=1)
    assert_holds(load_dataset(function(root, "(x, y)", arrays=other)), other)
    assert_holds(
        load_dataset(function(root, "(~x, y)", arrays=other)),
        {key: ~array if array.ndim > 1 else array for key, array in other.items()},
    )


@pytest.mark.parametrize(
    ("sample", "result", "cause"),
    [
        ("(x, y)", "None", "must return a training and a test Dataset"),
        ("x", "part('train'), part('test')", "(image, label)"),
        ("(x / 128 - 1, y)", "part('train'), part('test')", "without normalising"),
        ("(x, y)", "1 / 0", "line 10"),
    ],
)
def test_a_faulty_function_is_explained(root, sample, result, cause):
    assert cause in refusal(function(root, sample, result))
