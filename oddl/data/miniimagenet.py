"""Reading mini-ImageNet from folders, CSV files or pickles.

Its "train", "val" and "test" parts are disjoint sets of classes, made for few-shot learning. They
are joined in that order, with classes sorted by WordNet id within a part and images by file name,
and each class is then split 80/20: 480 and 120 images in a full copy. A copy whose parts all hold
the same classes is already split by image, and keeps that split.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Sized
from pathlib import Path

import numpy as np

from oddl.base.errors import UserError
from oddl.data.arrays import as_pixels, channels_last
from oddl.data.dataset import Dataset, Labelled, canonical_split, split_by_class
from oddl.data.disk import is_there, reading
from oddl.data.folders import images_by_class
from oddl.data.images import decode, resized
from oddl.data.labels import check_splittable, leak_notes
from oddl.data.limits import MAX_CLASSES, check_size
from oddl.data.pickles import read_pickle
from oddl.data.tables import read_table

FOLDERS, TABLES, PICKLES = "{}", "{}.csv", "mini-imagenet-cache-{}.pkl"
_PARTS = (("train",), ("val", "validation"), ("test",))
_SIDE = 84
_CLASSES = 100
_PER_CLASS = 600


def find_parts(root: Path, pattern: str) -> list[Path]:
    """The parts in one of the layouts, or nothing unless there is a training part and another."""
    found = []
    for spellings in _PARTS:
        found += list(filter(is_there, (root / pattern.format(name) for name in spellings)))[:1]
    return found if len(found) > 1 and "train" in found[0].name else []


def read_folders(root: Path) -> Dataset:
    return _from_files(root, map(images_by_class, find_parts(root, FOLDERS)))


def read_tables(root: Path) -> Dataset:
    return _from_files(root, map(_read_table, find_parts(root, TABLES)))


def read_pickles(root: Path) -> Dataset:
    files = find_parts(root, PICKLES)
    _require_three_parts(root, files)
    check_size(root, size=sum(file.stat().st_size for file in files))
    by_class = [item for file in files for item in sorted(_read_pickled_part(file).items())]
    classes, labels = _number(root, by_class)
    images = np.concatenate([members for _, members in by_class])
    del by_class
    return _split(Labelled(images, labels), classes)


def _from_files(root: Path, parts: Iterable[dict[str, list[Path]]]) -> Dataset:
    parts = list(parts)
    if all(part.keys() == parts[0].keys() for part in parts):
        return _split_by_image(root, parts[0], parts[-1], len(parts))
    _require_three_parts(root, parts)
    by_class = [item for part in parts for item in sorted(part.items())]
    classes, labels = _number(root, by_class)
    files = [file for _, members in by_class for file in sorted(members)]
    return _split(Labelled(_decoded(root, files), labels), classes)


def _split_by_image(
    root: Path, train: dict[str, list[Path]], test: dict[str, list[Path]], parts: int
) -> Dataset:
    classes, splits = tuple(sorted(train)), []
    for part in (train, test):
        labels = np.repeat(np.arange(len(classes)), [len(part[name]) for name in classes])
        files = [file for name in classes for file in part[name]]
        splits.append(canonical_split(Labelled(_decoded(root, files), labels)))
    sizes = f"{len(classes)} classes, {len(splits[0])} training and {len(splits[1])} test images"
    notes = [f"split by image, as this copy came: {sizes}", *leak_notes(*splits)]
    if parts == len(_PARTS):
        notes.append("its validation part is not used")
    return Dataset("miniimagenet", splits[0], splits[1], classes, tuple(notes))


def _decoded(root: Path, files: list[Path]) -> np.ndarray:
    return decode(root, files, (_SIDE, _SIDE, 3))


def _require_three_parts(root: Path, parts: Sized) -> None:
    if len(parts) < len(_PARTS):
        raise UserError(
            f"{root} lacks val or test. A copy needs train, val and test with classes of their "
            "own, or two parts that hold the same classes."
        )


def _read_table(path: Path) -> dict[str, list[Path]]:
    table, by_class = read_table(path), defaultdict(list)
    labels = table.columns.get("label", [""] * len(table.lines))
    for line, name, label in zip(table.lines, table.columns["path"], labels, strict=True):
        if not (name and label) or Path(name).name != name:
            raise UserError(f"{path}, line {line} is not a file name and a class.")
        by_class[label].append(path.parent / "images" / name)
    return by_class


def _read_pickled_part(path: Path) -> dict[str, np.ndarray]:
    with reading(path), path.open("rb") as file:
        content = read_pickle(file, path)
        if not isinstance(content.get("image_data"), np.ndarray):
            raise UserError(f"{path} has no array named image_data.")
        images = channels_last(f"image_data in {path}", content["image_data"], None)
        [images], _ = as_pixels(path, {"image_data": images})
        if images.shape[3] != 3:
            raise UserError(f"image_data in {path} does not hold RGB images.")
        if images.shape[1:3] != (_SIDE, _SIDE):
            check_size(path, size=len(images) * _SIDE * _SIDE * 3)
            images = resized(images.transpose(0, 3, 1, 2), _SIDE)
        if "class_dict" in content:
            rows_of = {name: sorted(rows) for name, rows in content["class_dict"].items()}
            if sorted(row for rows in rows_of.values() for row in rows) != list(range(len(images))):
                raise UserError(f"class_dict in {path} does not give each image one class.")
            return {name: images[rows] for name, rows in rows_of.items()}
    if len(images) % _PER_CLASS:
        raise UserError(
            f"{path} has no class_dict, and its {len(images)} images do not make classes of "
            f"{_PER_CLASS}."
        )
    part = path.stem.rpartition("-")[2]
    blocks = np.split(images, len(images) // _PER_CLASS)
    return {f"{part}-{number:02}": block for number, block in enumerate(blocks)}


def _number(
    root: Path, by_class: Sequence[tuple[str, Sized]]
) -> tuple[tuple[str, ...], np.ndarray]:
    """The class names, and the labels of their members laid end to end."""
    classes = tuple(name for name, _ in by_class)
    if len(set(classes)) < len(classes):
        raise UserError(
            f"The train, val and test parts of {root} share classes, but not all of them. "
            "They must have none in common, or all if the copy is split by image."
        )
    if len(classes) > MAX_CLASSES:
        raise UserError(f"{root} has {len(classes):,} classes; mini-ImageNet has {_CLASSES}.")
    labels = np.repeat(np.arange(len(classes)), [len(members) for _, members in by_class])
    check_splittable(root, labels, classes)
    return classes, labels


def _split(data: Labelled, classes: tuple[str, ...]) -> Dataset:
    notes: tuple[str, ...] = ()
    if np.bincount(data.labels).tolist() != [_PER_CLASS] * _CLASSES:
        notes = (
            f"not the full mini-ImageNet of {_CLASSES} classes × {_PER_CLASS} images: "
            f"{len(classes)} classes, {len(data.labels)} images in all",
        )
    return Dataset("miniimagenet", *split_by_class(data), classes, notes)
