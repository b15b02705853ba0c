"""From images with users' labels to a data set: numbering the classes and finding a test set."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from oddl.base.errors import UserError
from oddl.data.dataset import Dataset, Labelled, canonical_split, image_digests, split_by_class
from oddl.data.limits import MAX_CLASSES

TEST_NAMES = ("test", "testing", "val", "valid", "validation")  # in order of preference
_SPLIT_SEED = 0


def number_classes(
    path: Path, parts: Sequence[Sequence[str]]
) -> tuple[tuple[str, ...], list[np.ndarray]]:
    """The sorted class names, and the labels from 0 of each part: training, then test if any."""
    names = set(parts[0])
    if len(names) < 2:
        raise UserError(f"{path} needs at least two classes, but has {_listed(names) or 'none'}.")
    if len(names) > MAX_CLASSES:
        raise UserError(f"{path} has {len(names):,} classes, past the limit of {MAX_CLASSES:,}.")
    for tested in map(set, parts[1:]):
        for lacking, kind in ((tested - names, "training"), (names - tested, "test")):
            if lacking:
                raise UserError(
                    f"{path} has no {kind} images of class {_listed(lacking)}. "
                    "Every class needs both training and test images."
                )
    classes = sorted(names)
    if all(re.fullmatch(r"-?[0-9]{1,20}", name) for name in classes):
        classes.sort(key=int)
    label_of = {name: label for label, name in enumerate(classes)}
    return tuple(classes), [np.array([label_of[name] for name in part]) for part in parts]


def assemble(
    path: Path, parts: Sequence[Labelled], classes: tuple[str, ...], notes: Sequence[str]
) -> Dataset:
    """A data set of a training and a test part, or of a single part that is split here."""
    if len(parts) == 2:
        train, test = map(canonical_split, parts)
    else:
        check_splittable(path, parts[0].labels, classes)
        train, test = split_by_class(parts[0], _seeded_order(parts[0]))
        notes = [*notes, f"seeded 80/20 split of each class (seed {_SPLIT_SEED})"]
    return Dataset(path.stem, train, test, classes, tuple(notes))


def check_splittable(path: Path, labels: np.ndarray, classes: Sequence[str]) -> None:
    counts = np.bincount(labels, minlength=len(classes))
    if lonely := {classes[label] for label in np.flatnonzero(counts < 2).tolist()}:
        raise UserError(
            f"{path} has fewer than two images of class {_listed(lonely)}, "
            "so it cannot be split into training and test images."
        )


def _seeded_order(data: Labelled) -> np.ndarray:
    """A shuffle that depends on the images alone, not on their file names or NumPy's version."""
    rows = np.arange(len(data.labels))
    keys = [hashlib.sha256(bytes([_SPLIT_SEED]) + d).digest() for d in image_digests(data, rows)]
    return rows[sorted(range(len(keys)), key=keys.__getitem__)]


def _listed(names: set[str]) -> str:
    shown = ", ".join(map(repr, sorted(names)[:5]))
    return shown if len(names) <= 5 else f"{shown} and {len(names) - 5} more"
