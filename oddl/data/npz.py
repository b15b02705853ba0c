"""Reading a data set from an .npz file, without ever unpickling."""

import functools
import math
import zipfile
from collections.abc import Collection
from pathlib import Path

import numpy as np

from oddl.base.errors import UserError
from oddl.data.arrays import as_features, as_pixels, channels_last, is_features, label_names
from oddl.data.dataset import Dataset, Labelled
from oddl.data.disk import reading
from oddl.data.labels import TEST_NAMES, assemble, number_classes
from oddl.data.limits import check_size

_SPELLINGS = (("x_{}", "y_{}"), ("{}_x", "{}_y"), ("{}_images", "{}_labels"))
_UNSPLIT = (("x", "y"), ("images", "labels"))
_OPTIONAL = ("classes", "channels")

_Pair = tuple[str, str]  # the names of an array of images and of its labels


def read_npz(path: Path) -> Dataset:
    with reading(path), zipfile.ZipFile(path) as archive:
        members = {name.removesuffix(".npy").lower(): name for name in archive.namelist()}
        pairs, notes = _choose_pairs(path, members)
        wanted = [key for keys in (*pairs, _OPTIONAL) for key in keys if key in members]
        arrays = _read_arrays(path, archive, {key: members[key] for key in wanted})

    channels = _stated_channels(path, arrays.get("channels"))
    are_features = is_features(arrays[pairs[0][0]]) and arrays[pairs[-1][0]].ndim == 2
    shaped = as_features if are_features else functools.partial(channels_last, channels=channels)
    images = {x: shaped(f"{x} in {path}", arrays[x]) for x, _ in pairs}
    names = [label_names(f"{y} in {path}", arrays[y]) for _, y in pairs]
    for (x, y), part in zip(pairs, names, strict=True):
        if len(images[x]) != len(part):
            raise UserError(
                f"{path} has {len(images[x])} images in {x} but {len(part)} labels in {y}."
            )
    if len({array.shape[1:] for array in images.values()}) > 1:
        shapes = " and ".join(f"{arrays[x].shape[1:]} in {x}" for x in images)
        raise UserError(f"The images of {path} differ in shape: {shapes}.")

    classes, labels = number_classes(path, names)
    is_numbered = arrays[pairs[0][1]].dtype.kind not in "SU"
    if is_numbered and "classes" in arrays:
        classes = _rename(path, classes, label_names(f"classes in {path}", arrays["classes"]))
    if are_features:
        pixels, scale_notes = list(images.values()), ["N×D values read as features, unscaled"]
    else:
        pixels, scale_notes = as_pixels(path, images)
    del arrays, images  # floats take several times the room of the pixels
    return assemble(path, list(map(Labelled, pixels, labels)), classes, notes + scale_notes)


def read_member(archive: zipfile.ZipFile, member: str) -> np.ndarray:
    with archive.open(member) as file:
        array = np.lib.format.read_array(file, allow_pickle=False)
        # Reaching the end is what makes zipfile compare the checksum.
        if file.read(1):
            raise ValueError(f"{member} is longer than its header says")
    return array


def _choose_pairs(path: Path, keys: Collection[str]) -> tuple[list[_Pair], list[str]]:
    """The training arrays, then the test arrays if there are any, and notes on the choice."""

    def present(candidates: list[_Pair]) -> list[_Pair]:
        return [pair for pair in candidates if pair[0] in keys or pair[1] in keys]

    def spelt(*parts: str) -> list[_Pair]:
        return [(x.format(part), y.format(part)) for part in parts for x, y in _SPELLINGS]

    train = present([*spelt("train"), *_UNSPLIT])[:1] or spelt("train")[:1]
    tests = present(spelt(*TEST_NAMES))
    pairs = train + tests[:1]
    if missing := [key for pair in pairs for key in pair if key not in keys]:
        raise UserError(
            f"{path} lacks {' and '.join(missing)}. It holds {sorted(keys)[:10]}; "
            "it needs x_train and y_train, and may have x_test and y_test."
        )
    notes = [f"{x} used as the test set" for x, _ in tests[:1] if "test" not in x]
    used = {key for pair in pairs for key in pair}.union(_OPTIONAL)
    # A misspelt test set must not turn into a seeded split unseen.
    if unused := sorted(set(keys) - used):
        notes.append(f"not used: {', '.join(unused[:10])}")
    return pairs, notes


def _read_arrays(
    path: Path, archive: zipfile.ZipFile, members: dict[str, str]
) -> dict[str, np.ndarray]:
    """Load the members, once their headers show that they are plain arrays of a bearable size."""
    size = 0
    for key, member in members.items():
        with archive.open(member) as file:
            if np.lib.format.read_magic(file) == (1, 0):
                shape, _, dtype = np.lib.format.read_array_header_1_0(file)
            else:
                shape, _, dtype = np.lib.format.read_array_header_2_0(file)
        if dtype.hasobject:
            raise UserError(
                f"Refused {key} in {path}: it holds pickled Python objects, which can run code "
                "when loaded. Save labels with .astype(str), and images as one array of numbers."
            )
        size += math.prod(shape) * max(dtype.itemsize, 1)
        check_size(path, size=size, images=max(shape[:1], default=0))
    return {key: read_member(archive, member) for key, member in members.items()}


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
