"""From images with users' labels to a data set: numbering classes and tasks, and a test set."""

import hashlib
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from oddl.base.errors import UserError
from oddl.data.dataset import Dataset, Labelled, Split, canonical_split, image_digests
from oddl.data.limits import MAX_CLASSES

_SPLIT_SEED = 0


def number_classes(
    path: Path, parts: Sequence[Sequence[str]]
) -> tuple[tuple[str, ...], list[np.ndarray]]:
    """The sorted class names, and the labels from 0 of each part: training, then test if any."""
    names = set(parts[0])
    if len(names) < 2:
        raise UserError(f"{path} needs at least two classes, but has {listed(names) or 'none'}.")
    if len(names) > MAX_CLASSES:
        raise UserError(f"{path} has {len(names):,} classes, past the limit of {MAX_CLASSES:,}.")
    for tested in map(set, parts[1:]):
        _require_both_sides(path, "class", names, tested)
    classes = sorted(names)
    if all(re.fullmatch(r"-?[0-9]{1,20}", name) for name in classes):
        classes.sort(key=int)
    label_of = {name: label for label, name in enumerate(classes)}
    return tuple(classes), [np.array([label_of[name] for name in part]) for part in parts]


def assemble(
    path: Path,
    parts: Sequence[Labelled],
    classes: tuple[str, ...],
    notes: Sequence[str],
    tasks: Sequence[Sequence[str]] = (),
) -> Dataset:
    """A data set of a training and a test part, or of a single part that is split here.

    `tasks` names the task of each image, for the parts that say.
    """
    task_names, numbers, task_notes = _number_tasks(path, tasks)
    parts = [part._replace(tasks=column) for part, column in itertools.zip_longest(parts, numbers)]
    if len(parts) == 2:
        train, test = map(canonical_split, parts)
    else:
        check_splittable(path, parts[0].labels, classes)
        is_train = _seeded_split(path, parts[0], classes)
        for column in numbers:
            sides = ({task_names[task] for task in column[side]} for side in (is_train, ~is_train))
            _require_both_sides(path, "task", *sides)
        train, test = (canonical_split(parts[0], side) for side in (is_train, ~is_train))
        notes = [*notes, f"seeded 80/20 split of each class (seed {_SPLIT_SEED})"]
    notes = [*notes, *task_notes, *leak_notes(train, test), *_namesake_notes(classes)]
    return Dataset(path.stem, train, test, classes, tuple(notes), task_names)


def _number_tasks(
    path: Path, parts: Sequence[Sequence[str]]
) -> tuple[tuple[str, ...], list[np.ndarray], list[str]]:
    """The sorted names, the numbers of each part that has these tasks, and notes."""
    if not parts or not parts[0]:
        return (), [], []
    names = sorted(set(parts[0]), key=_natural_order)
    notes = [f"tasks of its own: {', '.join(names[:20])}{' and more' * (len(names) > 20)}"]
    if len(parts) > 1 and set(names).isdisjoint(parts[1]):
        parts = parts[:1]
        notes.append("its test images are of none of them, so tasks are scored by their classes")
    for tested in map(set, parts[1:]):
        _require_both_sides(path, "task", set(names), tested)
    number_of = {name: number for number, name in enumerate(names)}
    return tuple(names), [np.array([number_of[name] for name in part]) for part in parts], notes


def _natural_order(name: str) -> tuple[list[str | float], str]:
    """-30 comes before -15, and day2 before day10."""
    pieces = re.split(r"((?:^-)?[0-9]+(?:\.[0-9]+)?)", name)
    return [float(piece) if place % 2 else piece for place, piece in enumerate(pieces)], name


def _require_both_sides(path: Path, kind: str, trained: set[str], tested: set[str]) -> None:
    for lacking, side in ((tested - trained, "training"), (trained - tested, "test")):
        if lacking:
            raise UserError(
                f"{path} has no {side} images of {kind} {listed(lacking)}. "
                f"Every {kind} needs both training and test images."
            )


def leak_notes(train: Split, test: Split) -> list[str]:
    trained = set(map(_pixel_digest, train.x.numpy()))
    leaked = sum(_pixel_digest(image) in trained for image in test.x.numpy())
    return [f"{leaked} of {len(test)} test images are copies of training images"] if leaked else []


def check_splittable(path: Path, labels: np.ndarray, classes: Sequence[str]) -> None:
    counts = np.bincount(labels, minlength=len(classes))
    if lonely := {classes[label] for label in np.flatnonzero(counts < 2).tolist()}:
        raise UserError(
            f"{path} has fewer than two images of class {listed(lonely)}, "
            "so it cannot be split into training and test images."
        )


def _namesake_notes(classes: Sequence[str]) -> list[str]:
    spellings = Counter(name.strip().casefold() for name in classes)
    namesakes = {name for name in classes if spellings[name.strip().casefold()] > 1}
    return [f"classes that share a name, kept apart: {listed(namesakes)}"] if namesakes else []


def _seeded_split(path: Path, data: Labelled, classes: Sequence[str]) -> np.ndarray:
    """Which rows train: 80% of each class's distinct images in each task, with all their copies.

    The shuffle depends on the images alone, not on their file names or NumPy's version.
    """
    rows = np.arange(len(data.labels))
    keys = [hashlib.sha256(bytes([_SPLIT_SEED]) + d).digest() for d in image_digests(data, rows)]
    pixels = list(map(_pixel_digest, data.images))
    tasks = np.zeros_like(rows) if data.tasks is None else data.tasks
    distinct: dict[tuple[int, int], dict[bytes, None]] = defaultdict(dict)
    for row in sorted(range(len(keys)), key=keys.__getitem__):
        distinct[int(data.labels[row]), int(tasks[row])][pixels[row]] = None
    trains: dict[bytes, bool] = {}  # a copy under another label follows the first
    for _, images in sorted(distinct.items()):
        for place, image in enumerate(images):
            trains.setdefault(image, place < len(images) * 4 // 5)
    is_train = np.array([trains[image] for image in pixels])
    on_both_sides = set(data.labels[is_train].tolist()) & set(data.labels[~is_train].tolist())
    if lacking := {classes[label] for label, _ in distinct if label not in on_both_sides}:
        raise UserError(
            f"The images of class {listed(lacking)} in {path} are copies of one another or of "
            "another class's, so they cannot be split into training and test images."
        )
    return is_train


def _pixel_digest(image: np.ndarray) -> bytes:
    return hashlib.sha256(image.tobytes()).digest()


def listed(names: set[str]) -> str:
    shown = ", ".join(map(repr, sorted(names)[:5]))
    return shown if len(names) <= 5 else f"{shown} and {len(names) - 5} more"
