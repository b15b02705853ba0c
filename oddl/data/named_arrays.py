"""From arrays with names such as x_train to a data set, wherever they were stored."""

import functools
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np

from oddl.base.errors import UserError
from oddl.data.arrays import as_features, as_pixels, channels_last, is_features, label_names
from oddl.data.dataset import Dataset, Labelled
from oddl.data.labels import assemble, number_classes

_TEST_NAMES = ("test", "testing", "val", "valid", "validation")  # in order of preference
_SPELLINGS = (
    ("x_{}", "y_{}"),
    ("{}_x", "{}_y"),
    ("{}_images", "{}_labels"),
    ("images_{}", "labels_{}"),
)
_UNSPLIT = (("x", "y"), ("images", "labels"))
_TASK_WORDS = ("task", "tasks", "domain", "domains")
_OPTIONAL = ("classes", "channels")

_Pair = tuple[str, str]  # the names of an array of images and of its labels


class Choice(NamedTuple):
    pairs: list[_Pair]  # for training, then for testing if there are any
    tasks: list[str | None]  # the name of each pair's array of tasks
    keys: list[str]  # all that has to be read
    notes: list[str]


def choose_arrays(path: Path, keys: Collection[str]) -> Choice:
    def present(candidates: list[_Pair]) -> list[_Pair]:
        return [pair for pair in candidates if pair[0] in keys or pair[1] in keys]

    def spelt(*parts: str) -> list[_Pair]:
        return [(x.format(part), y.format(part)) for part in parts for x, y in _SPELLINGS]

    def tasks_of(labels: str) -> str | None:
        pieces = ["{}" if piece in ("y", "labels") else piece for piece in labels.split("_")]
        orders = (pieces, pieces[::-1])
        names = ("_".join(order).format(word) for word in _TASK_WORDS for order in orders)
        return next((name for name in names if name in keys), None)

    train = present([*spelt("train"), *_UNSPLIT])[:1] or spelt("train")[:1]
    tests = present(spelt(*_TEST_NAMES))
    pairs = train + tests[:1]
    if missing := [key for pair in pairs for key in pair if key not in keys]:
        raise UserError(
            f"{path} lacks {' and '.join(missing)}. It holds {sorted(keys)[:10]}; "
            "it needs x_train and y_train, and may have x_test and y_test."
        )
    tasks = [tasks_of(y) for _, y in pairs] if tasks_of(pairs[0][1]) else []
    used = [key for group in (*pairs, tasks, _OPTIONAL) for key in group if key and key in keys]
    notes = [f"{x} used as the test set" for x, _ in tests[:1] if "test" not in x]
    # A misspelt test set must not turn into a seeded split unseen.
    if unused := sorted(set(keys) - set(used)):
        notes.append(f"not used: {', '.join(unused[:10])}")
    return Choice(pairs, tasks, used, notes)


def from_arrays(path: Path, arrays: dict[str, np.ndarray], choice: Choice) -> Dataset:
    """Empties `arrays`, since floats take several times the room of the pixels."""
    pairs = choice.pairs
    channels = _stated_channels(path, arrays.get("channels"))
    are_features = is_features(arrays[pairs[0][0]]) and arrays[pairs[-1][0]].ndim == 2
    shaped = as_features if are_features else functools.partial(channels_last, channels=channels)
    images = {x: shaped(f"{x} in {path}", arrays[x]) for x, _ in pairs}

    def column(key: str, x: str) -> list[str]:
        names, count = label_names(f"{key} in {path}", arrays[key]), len(arrays[x])
        if count != len(names):
            raise UserError(f"{path} has {count} images in {x} but {len(names)} labels in {key}.")
        return names

    names = [column(y, x) for x, y in pairs]
    tasks = [column(key, x) if key else [] for key, x in zip(choice.tasks, images, strict=False)]
    if len({array.shape[1:] for array in images.values()}) > 1:
        shapes = " and ".join(f"{arrays[x].shape[1:]} in {x}" for x in images)
        raise UserError(f"The images of {path} differ in shape: {shapes}.")

    classes, labels = number_classes(path, names)
    is_numbered = arrays[pairs[0][1]].dtype.kind not in "SU"
    if is_numbered and "classes" in arrays:
        classes = _rename(path, classes, label_names(f"classes in {path}", arrays["classes"]))
    if are_features:
        pixels, notes = list(images.values()), ["N×D values read as features, unscaled"]
    else:
        pixels, notes = as_pixels(path, images)
    arrays.clear()
    images.clear()
    return assemble(path, list(map(Labelled, pixels, labels)), classes, choice.notes + notes, tasks)


def _stated_channels(path: Path, stated: np.ndarray | None) -> str | None:
    if stated is None:
        return None
    if stated.dtype.kind != "U" or stated.size != 1 or stated.item() not in ("first", "last"):
        raise UserError(f'channels in {path} must be "first" or "last".')
    return str(stated.item())


def _rename(path: Path, labels: tuple[str, ...], names: list[str]) -> tuple[str, ...]:
    """The name of each label, from a list that labels index or that has one name for each."""
    indexed = {str(index): name for index, name in enumerate(names)}
    if set(labels) <= set(indexed):
        return tuple(indexed[label] for label in labels)
    if len(names) == len(labels):
        return tuple(names)
    raise UserError(
        f"classes in {path} has {len(names)} names, which do not fit its {len(labels)} labels."
    )
