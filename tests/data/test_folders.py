import numpy as np
import pytest
from PIL import ExifTags, Image

from oddl.data import load_dataset
from oddl.data.images import fit
from tests.data import copies
from tests.data.copies import assert_holds, folder_files, image_bytes, refusal, write_all

CLEAN = copies.make_arrays()
FILES = folder_files(CLEAN)


def load(folder, files):
    return load_dataset(str(write_all(folder, files)))


def decoded(folder, name, content):
    """The pixels, C×H×W, that one file gets as the only training image of a class."""
    dataset = load(folder, FILES | {f"{part}/z/{name}": content for part in copies.PARTS})
    return dataset.train.x[dataset.train.y == 3][0]


def test_a_folder_equals_the_arrays_that_it_was_made_from(tmp_path):
    dataset = load(tmp_path / "my pets.v2", FILES)
    assert_holds(dataset, CLEAN)
    assert (dataset.name, dataset.classes, dataset.notes) == ("my pets.v2", ("a", "b", "c"), ())


def test_clutter_is_ignored_and_labels_do_not_shift(root):
    names = (".DS_Store", "._a.jpg", ".ipynb_checkpoints/a.png", "Thumbs.db", "__MACOSX/a/a.png")
    clutter = {f"{at}/{name}": b"junk" for at in (".", "train", "test/b") for name in names}
    (root / "train/0 empty").mkdir(parents=True)
    dataset = load(root, FILES | clutter)
    assert_holds(dataset, CLEAN)
    assert dataset.notes == ("folders left out, having no images: '0 empty'",)


def test_other_files_are_counted_in_a_note(root):
    dataset = load(root, FILES | {"train/a/photo.heic": b"", "train/loose.png": b""})
    assert_holds(dataset, CLEAN)
    assert dataset.notes == (
        "files ignored, not being images in a class folder: 2 (1 .heic, 1 .png)",
    )


@pytest.mark.parametrize(
    ("folders", "notes"),
    [
        (("train", "val"), ("val/ used as the test set",)),
        (("Training", "Validation"), ("Validation/ used as the test set",)),
        (("unzipped/train", "unzipped/test"), ()),
    ],
)
def test_other_names_for_the_splits(root, folders, notes):
    dataset = load(root, folder_files(CLEAN, folders=folders))
    assert_holds(dataset, CLEAN)
    assert dataset.notes == notes


def test_test_is_preferred_to_val(root):
    dataset = load(root, FILES | {"val/a/1.png": b""})
    assert_holds(dataset, CLEAN)
    assert dataset.notes == ("val/ not used",)


def test_val_is_preferred_to_an_unlabelled_test(root):
    dataset = load(root, folder_files(CLEAN, folders=("train", "val")) | {"test/1.png": b""})
    assert_holds(dataset, CLEAN)
    assert dataset.notes == ("val/ used as the test set", "test/ not used, having no class folders")


@pytest.mark.parametrize("folder", [".", "train"])
def test_no_split_gives_a_seeded_one(root, folder):
    dataset = load(root, folder_files(CLEAN, ("bus", "test", "train"), (folder, folder)))
    assert dataset.classes == ("bus", "test", "train")
    assert (len(dataset.train), len(dataset.test)) == (15, 6)
    assert dataset.notes == ("seeded 80/20 split of each class (seed 0)",)


@pytest.mark.parametrize("classes", [("2", "10", "11"), ("=1+1", "a_b & <c>", "é")])
def test_class_names_stay_text_and_numbers_sort_as_numbers(root, classes):
    dataset = load(root, folder_files(CLEAN, classes))
    assert_holds(dataset, CLEAN)
    assert dataset.classes == classes


def test_nested_folders_and_circular_links(root):
    write_all(root, folder_files(CLEAN, ("a/images", "b/x/y", "c")))
    (root / "train/c/again").symlink_to(root / "train/c")
    assert_holds(load_dataset(str(root)), CLEAN)


@pytest.mark.parametrize(
    ("name", "format", "image", "colour"),
    [
        ("grey.png", "PNG", Image.new("L", (8, 8), 70), (70, 70, 70)),
        ("bilevel.bmp", "BMP", Image.new("1", (8, 8), 1), (255, 255, 255)),
        ("deep.png", "PNG", Image.new("I;16", (8, 8), 70 * 257), (70, 70, 70)),
        ("opaque.png", "PNG", Image.new("RGBA", (8, 8), (9, 99, 199, 255)), (9, 99, 199)),
        ("clear.png", "PNG", Image.new("LA", (8, 8), (0, 0)), (255, 255, 255)),
        ("cmyk.jpeg", "JPEG", Image.new("CMYK", (8, 8), (0, 255, 255, 0)), (255, 0, 0)),
        ("palette.gif", "GIF", Image.new("RGB", (8, 8), (9, 99, 199)), (9, 99, 199)),
        ("LARGE.JPG", "JPEG", Image.new("RGB", (50, 31), (9, 99, 199)), (9, 99, 199)),
        ("misnamed.jpg", "PNG", Image.new("RGB", (3, 5), (9, 99, 199)), (9, 99, 199)),
    ],
)
def test_every_mode_and_size_becomes_one_shape(root, name, format, image, colour):
    pixels = decoded(root, name, image_bytes(image, format)).numpy().astype(int)
    assert pixels.shape == (3, 8, 8)
    assert np.abs(pixels - np.array(colour)[:, None, None]).max() <= 2


def test_photos_are_turned_upright(root):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    image = CLEAN["x_train"][0]
    pixels = decoded(root, "photo.png", image_bytes(np.rot90(image), exif=exif))
    assert np.array_equal(pixels.permute(1, 2, 0), image)


def test_grey_images_keep_one_channel_and_their_size(root):
    arrays = copies.make_arrays(shape=(100, 90))
    dataset = load(root, folder_files(arrays))
    assert_holds(dataset, arrays)
    assert dataset.train.x.shape == (15, 1, 100, 90)


@pytest.mark.parametrize(("smallest", "side"), [(10, 11), (200, 84)])
def test_images_without_a_usual_size_become_squares(root, smallest, side):
    images = [Image.new("RGB", (300, smallest + extra), 50 * extra) for extra in range(4)]
    dataset = load(root, {f"{i % 2}/{i}.png": image_bytes(im) for i, im in enumerate(images)})
    assert dataset.train.x.shape[1:] == (3, side, side)
    assert f"4 of 4 images resized to {side}×{side}" in dataset.notes


@pytest.mark.parametrize("size", [(375, 500), (333, 250), (84, 91), (40, 41)])
def test_resizing_agrees_with_torchvision(size):
    from torchvision.transforms.functional import center_crop, resize

    image = Image.fromarray(copies.make_arrays(1, (*size, 3), 1, 0)["x_train"][0])
    assert np.array_equal(fit(image, 84, 84), center_crop(resize(image, 84), 84))


@pytest.mark.parametrize(
    "content",
    [b"", b"<html>", min(FILES.values())[:100], image_bytes(Image.new("F", (8, 8)), "TIFF")],
    ids=["empty", "html", "truncated", "floats"],
)
def test_an_unreadable_image_is_named(root, content):
    write_all(root, FILES | {"test/b/bad.png": content})
    assert str(root / "test/b/bad.png") in refusal(root)


def test_a_broken_link_is_named(root):
    (write_all(root, FILES) / "train/a/gone.png").symlink_to(root / "nowhere")
    assert "gone.png" in refusal(root)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["1.png", "2.png"], "no class folders"),
        (["train/1.png", "test/1.png"], "no class folders"),
        (["test/a/1.png", "test/b/1.png"], "no classes under train/"),
        (["a/1.png", "a/2.png"], "at least two classes"),
        (["train/a/1.png", "train/b/1.png", "test/a/1.png"], "no test images of class 'b'"),
    ],
)
def test_a_wrong_layout_is_explained(root, names, cause):
    assert cause in refusal(write_all(root, dict.fromkeys(names, min(FILES.values()))))
