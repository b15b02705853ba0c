"""Reading a data set from folders of images, one folder per class."""

import os
import unicodedata
from pathlib import Path

import numpy as np

from oddl.base.errors import UserError
from oddl.data.dataset import Dataset, Labelled
from oddl.data.disk import files_under, subfolders
from oddl.data.images import common_shape, decode, is_image
from oddl.data.labels import TEST_NAMES, assemble, number_classes

_TRAIN_NAMES = ("train", "training")
_LAYOUT = "Arrange the images as train/CLASS/… and test/CLASS/…, or as CLASS/… alone."


def read_folder(root: Path) -> Dataset:
    folders, notes = _find_parts(root)
    files: list[Path] = []
    names = []
    for folder in folders:
        by_class = images_by_class(folder)
        files += [file for members in by_class.values() for file in members]
        names.append([name for name, members in by_class.items() for _ in members])
    classes, labels = number_classes(root, names)
    if others := sum(1 for folder in folders for _ in files_under(folder)) - len(files):
        notes.append(f"files ignored, not being images in a class folder: {others}")

    shape, shape_notes = common_shape(root, files)
    images = np.split(decode(root, files, shape), [len(names[0])])
    return assemble(root, list(map(Labelled, images, labels)), classes, notes + shape_notes)


def images_by_class(folder: Path) -> dict[str, list[Path]]:
    """The images under each subfolder that has any, both sorted by name."""
    by_class: dict[str, list[Path]] = {}
    for subfolder in subfolders(folder):
        if images := list(filter(is_image, files_under(subfolder))):
            by_class.setdefault(_text(subfolder), []).extend(images)
    if not by_class:
        raise UserError(f"{folder} has no class folders with images in them. {_LAYOUT}")
    return by_class


def _find_parts(root: Path) -> tuple[list[Path], list[str]]:
    """The training folder, then the test folder if there is one, and notes on the choice."""
    inside = subfolders(root)
    by_name = {folder.name.lower(): folder for folder in inside}
    trains = [by_name[name] for name in _TRAIN_NAMES if name in by_name]
    tests = [by_name[name] for name in TEST_NAMES if name in by_name]
    tests.sort(key=lambda test: not subfolders(test))  # competitions leave test/ unlabelled
    # "train" can also be a class, as in CIFAR-100; it then holds images and no folders.
    if trains and (subfolders(trains[0]) or inside == sorted(trains + tests)):
        chosen = trains[:1] + tests[:1]
        notes = [
            f"{test.name}/ used as the test set"
            for test in tests[:1]
            if not test.name.lower().startswith("test")
        ]
        notes += [f"{_text(folder)}/ not used" for folder in inside if folder not in chosen]
        return chosen, notes
    if tests and subfolders(tests[0]):
        raise UserError(f"{root} has {tests[0].name}/ but no classes under train/. {_LAYOUT}")
    if len(inside) == 1 and not inside[0].is_symlink() and subfolders(inside[0]):
        return _find_parts(inside[0])  # the wrapper that unpacking an archive leaves
    return [root], []


def _text(folder: Path) -> str:
    """A folder's name as valid Unicode, the same on macOS as on Linux."""
    return unicodedata.normalize("NFC", os.fsencode(folder.name).decode(errors="backslashreplace"))
