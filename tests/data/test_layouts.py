"""Data as users have it: the same data as the clean layout, or a message that names the cause."""

import itertools

import numpy as np
import pytest
from PIL import ExifTags, Image

from oddl.data import load_dataset
from tests.data import copies
from tests.data.copies import assert_holds, folder_files, image_bytes, refusal, write, write_all

ARRAYS = copies.make_arrays()


def notes(source, **options):
    return " | ".join(load_dataset(source, **options).notes)


@pytest.mark.parametrize(
    "folders",
    [
        ("Training Data", "Testing Data"),
        ("TrainImages", "ValImages"),
        ("pets-train/pets-train", "pets-test/pets-test"),
        ("train/images", "test/images"),
        ("archive/train2017", "archive/val2017"),
    ],
)
def test_splits_under_other_names(root, folders):
    assert_holds(load_dataset(write_all(root, folder_files(ARRAYS, folders=folders))), ARRAYS)


@pytest.mark.parametrize("folders", [("part1", "part2"), ("train", "train_extra")])
def test_splits_that_cannot_be_told_apart_are_refused(root, folders):
    message = refusal(write_all(root, folder_files(ARRAYS, folders=folders)))
    assert all(f"{folder}/" in message for folder in folders)


def write_images(root, *patterns):
    """Two images in each folder that a pattern such as train/a,b/cat,dog stands for."""
    random = np.random.default_rng(0)
    for pattern in patterns:
        for parts in itertools.product(*(level.split(",") for level in pattern.split("/")), "01"):
            pixels = random.integers(256, size=(8, 8), dtype=np.uint8)
            write(root.joinpath(*parts).with_suffix(".png"), image_bytes(pixels))
    return root


@pytest.mark.parametrize(
    "patterns",
    [
        ["train,test/art,photo/cat,dog"],
        ["train/art,photo/cat,dog"],
        ["art,photo/train,test/cat,dog"],
        ["train,val/art,photo/images/cat,dog"],
        ["train,test/art/cat,dog,owl", "train,test/photo/cat,dog"],
        ["train/art,photo/cat,dog", "test/art/cat", "test/photo/dog"],
        ["train,test/task1/cat,dog", "train,test/task2/elk,owl"],
    ],
)
def test_domains_are_tasks(root, patterns):
    data = load_dataset(write_images(root, *patterns))
    assert data.classes[:2] == ("cat", "dog")
    assert data.tasks in (("art", "photo"), ("task1", "task2"))
    assert set(data.train.tasks.tolist()) == set(data.test.tasks.tolist()) == {0, 1}


@pytest.mark.parametrize(
    ("patterns", "has_tasks"),
    [
        (["train/art,photo/cat,dog", "test/cat,dog"], True),
        (["train/art,photo/cat,dog", "test/sketch/cat,dog"], True),
        (["train/cat,dog/day,night", "test/cat,dog"], False),
        (["train,test/cat/tabby,manx", "train,test/dog/pug,collie"], False),
    ],
)
def test_classes_are_found_at_the_level_that_the_layout_shows(root, patterns, has_tasks):
    data = load_dataset(write_images(root, *patterns))
    assert (data.classes, len(data.train)) == (("cat", "dog"), 8)
    assert data.tasks == ("art", "photo") * has_tasks


def test_annotations_beside_each_classes_images_are_no_sign_of_domains(root):
    write_images(root, "train,test/cat,dog/images")
    write_all(root, {f"train/{name}/boxes/0.xml": b"<a/>" for name in ("cat", "dog")})
    assert load_dataset(root).classes == ("cat", "dog")


@pytest.mark.parametrize("unlabelled", ["test/0.png", "test/unknown/0.png"])
def test_an_unlabelled_test_folder_is_named_and_not_used(root, unlabelled):
    files = folder_files(ARRAYS, folders=("train", "train"))
    write_all(root, files | {unlabelled: image_bytes(ARRAYS["x_test"][0])})
    assert len(load_dataset(root).train) + len(load_dataset(root).test) == 21
    assert "test/ not used, having no class folders | seeded 80/20" in notes(root)


def test_what_is_skipped_is_named(root):
    write_all(root, folder_files(ARRAYS) | {"train/d/1.heic": b"", "train/a/2.HEIC": b""})
    assert_holds(load_dataset(root), ARRAYS)
    assert "having no images: 'd'" in notes(root)
    assert "2 (2 .heic)" in notes(root)


def test_idx_files_as_torchvision_stores_them_load_as_own_data(root):
    arrays = copies.make_arrays(4, (5, 7))
    write_all(root / "KMNIST/raw", copies.idx_files(arrays, gzipped=True))
    assert_holds(load_dataset(root / "KMNIST"), arrays)


@pytest.mark.parametrize("folder", ["cifar-10-batches-py-target", "cifar-10-batches-py_archive"])
def test_cifar_as_keras_3_unpacks_it(root, monkeypatch, folder):
    arrays = copies.make_arrays(10, (32, 32, 3), train=1, test=1)
    copies.stand_in(monkeypatch, "cifar10", arrays)
    write_all(root / folder, copies.cifar_files(arrays))
    assert_holds(load_dataset("cifar10"), arrays)


def test_mini_imagenet_split_by_image_keeps_its_split(root):
    arrays = copies.make_arrays(shape=(84, 84, 3), train=2, test=1)
    write_all(root / "mini-imagenet", folder_files(arrays))
    assert_holds(load_dataset("miniimagenet"), arrays)
    assert "split by image" in notes("miniimagenet")


@pytest.mark.parametrize("source", ["miniimagenet", None])
def test_parquet_is_named_as_the_cause(root, source):
    write(root / "miniimagenet/data/train-00000-of-00013.parquet", b"PAR1")
    assert "parquet table" in refusal(source or root / "miniimagenet")


@pytest.mark.parametrize(("bits", "suffix"), [(10, "png"), (12, "tiff"), (14, "png"), (16, "tiff")])
def test_fewer_bits_in_sixteen_keep_their_contrast(root, bits, suffix):
    grey = copies.make_arrays(shape=(8, 8))
    for part in copies.PARTS:
        for row, (x, y) in enumerate(zip(grey[f"x_{part}"], grey[f"y_{part}"], strict=True)):
            content = image_bytes(x.astype(np.uint16) << (bits - 8), suffix)
            write(root / f"{part}/{y}/{row}.{suffix}", content)
    assert_holds(load_dataset(root), grey)
    assert (f"scaled as {bits}-bit" in notes(root)) == (bits < 16)


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("png", {}),
        ("webp", {"lossless": True}),
        ("tiff", {}),
        ("tiff", {"compression": "tiff_lzw"}),
    ],
)
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_an_orientation_tag_in_any_format(root, suffix, options, orientation, turns):
    arrays, exif = copies.make_arrays(shape=(6, 10, 3), train=1, test=1), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    for part in copies.PARTS:
        for x, y in zip(arrays[f"x_{part}"], arrays[f"y_{part}"], strict=True):
            content = image_bytes(np.rot90(x, turns).copy(), suffix, exif=exif, **options)
            write(root / f"{part}/{y}/0.{suffix}", content)
    assert_holds(load_dataset(root), arrays)


def test_photos_ask_for_an_image_size_and_load_with_one(root):
    for label, shade in enumerate((60, 200)):
        for part in copies.PARTS:
            photo = Image.new("L", (1600, 1200), shade + (part == "test"))
            write(root / f"{part}/{label}/0.png", image_bytes(photo))
    assert "image_size" in refusal(root)
    train = load_dataset(root, image_size=12).train
    assert train.x.shape == (2, 1, 12, 12)
    assert train.x[train.y.argsort()].flatten(1).float().mean(dim=1).tolist() == [60, 200]


def test_image_size_resizes_arrays_too(root):
    file = write(root / "my.npz", copies.npz_bytes(ARRAYS))
    assert load_dataset(file, image_size=4).test.x.shape == (6, 3, 4, 4)


def test_leaked_test_images_are_counted_whatever_their_label(root):
    leaky = ARRAYS | {"x_test": np.concatenate([ARRAYS["x_train"][:4], ARRAYS["x_test"][4:]])}
    assert "4 of 6 test images are copies" in notes(write(root / "a.npz", copies.npz_bytes(leaky)))
    assert notes(write(root / "b.npz", copies.npz_bytes(ARRAYS))) == ""


def test_our_own_split_keeps_copies_together(root):
    tripled = {axis: ARRAYS[f"{axis}_train"].repeat(3, axis=0) for axis in "xy"}
    data = load_dataset(write(root / "my.npz", copies.npz_bytes(tripled)))
    train, test = ({x.numpy().tobytes() for x in split.x} for split in (data.train, data.test))
    assert (len(train), len(test), len(data.test), train & test) == (12, 3, 9, set())


def test_classes_that_differ_only_in_case_are_named(root):
    named = ARRAYS | {"classes": np.array(["Cat", "dog", "cat "])}
    assert "share a name, kept apart: 'Cat', 'cat '" in notes(
        write(root / "a.npz", copies.npz_bytes(named))
    )


def test_features_load_as_they_are(root):
    x = np.random.default_rng(0).normal(size=(10, 16)) * 300
    arrays = {"x_train": x[:6], "x_test": x[6:], "y_train": [0, 1] * 3, "y_test": [0, 1] * 2}
    train = load_dataset(write(root / "my.npz", copies.npz_bytes(arrays))).train
    assert train.x.shape == (6, 16, 1, 1)
    assert sorted(train.x.flatten(1).tolist()) == sorted(x[:6].astype(np.float32).tolist())
