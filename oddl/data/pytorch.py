"""Reading PyTorch's `Dataset` objects, sample by sample."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import torch

from oddl.base.errors import UserError
from oddl.data.arrays import as_pixels, label_names
from oddl.data.dataset import Dataset
from oddl.data.images import Entry, fit, from_images
from oddl.data.limits import check_size
from oddl.data.named_arrays import choose_arrays, from_arrays

if TYPE_CHECKING:  # `oddl train` needs Pillow and tqdm only where there are images to decode
    from PIL import Image

_PARTS = ("train", "test")
_SAMPLES_PER_CHECK = 100
_MOST_CHANNELS = 4

_Picture: TypeAlias = "Image.Image | np.ndarray"
_Columns = tuple[list[_Picture], list[str], list[str]]  # images, labels, and tasks if any


def read_datasets(name: Path, datasets: Sequence[Any], side: int | None) -> Dataset:
    """Of a training and a test `Dataset`, or of one that is split here. `name` is for messages."""
    parts = [_read(f"{name} ({part})", d, side) for part, d in zip(_PARTS, datasets, strict=False)]
    notes = []
    if _is_random(datasets[0]):
        notes.append("its random transforms are drawn once, with a fixed seed")
    images = [image for part in parts for image in part[0]]
    arrays = [image for image in images if isinstance(image, np.ndarray)]
    if len(arrays) == len(images) and len({array.shape for array in arrays}) == 1:
        del images, arrays
        data = _from_alike(name, parts, notes)
    else:
        pictures = iter(_as_pictures(name, arrays))
        entries = [
            [
                Entry(next(pictures) if isinstance(image, np.ndarray) else image, *others)
                for image, *others in zip(*filter(None, part), strict=True)
            ]
            for part in parts
        ]
        notes += [f"images fitted to {side}×{side}"] if side else []
        data = from_images(name, entries, side, notes)
    names = {str(label): name for label, name in enumerate(_class_names(datasets[0]))}
    if names.keys() >= set(data.classes):
        return dataclasses.replace(data, classes=tuple(map(names.__getitem__, data.classes)))
    return data


def _read(where: str, dataset: Any, side: int | None) -> _Columns:
    from tqdm import tqdm

    images: list[_Picture] = []
    tasks: list[Any] = []
    labels, size = [], 0
    total = None if _is_stream(dataset) else len(dataset)
    for sample in tqdm(_samples(dataset), where, total, leave=False, disable=None, delay=2):
        image, label, *task = _fields(where, sample)
        images.append(picture := _picture(where, image, side))
        labels.append(_value(label))
        tasks += map(_value, task)
        if isinstance(picture, np.ndarray):
            size += picture.nbytes
        else:
            size += picture.width * picture.height * len(picture.getbands())
        if len(images) % _SAMPLES_PER_CHECK == 0:
            count = total or len(images)
            check_size(Path(where), size=size * count // len(images), images=count)
    if not images:
        raise UserError(f"{where} has no samples.")
    if 0 < len(tasks) < len(images):
        raise UserError(f"{where} gives a task with some of its samples only.")
    return images, _names(f"A label of {where}", labels), _names(f"A task of {where}", tasks)


def _is_stream(dataset: Any) -> bool:
    return isinstance(dataset, torch.utils.data.IterableDataset) or not hasattr(dataset, "__len__")


def _samples(dataset: Any) -> Iterator[Any]:
    return iter(dataset) if _is_stream(dataset) else map(dataset.__getitem__, range(len(dataset)))


def _fields(where: str, sample: Any) -> Sequence[Any]:
    if isinstance(sample, Mapping) and {"image", "label"} <= sample.keys():
        return [sample[key] for key in ("image", "label", "task") if key in sample]
    if not isinstance(sample, tuple | list) or len(sample) not in (2, 3):
        raise UserError(
            f"{where} gives a {type(sample).__name__} as a sample. "
            "It must give (image, label) or (image, label, task)."
        )
    return sample


def _picture(where: str, image: Any, side: int | None) -> _Picture:
    """A copy, since a `Dataset` may reuse its buffer or keep a file open."""
    from PIL import Image, ImageOps

    if isinstance(image, Image.Image):
        image = ImageOps.exif_transpose(image)
        # At once, since all the photos would not fit at full size.
        return fit(image, side, side) if side and image.mode in ("L", "RGB") else image
    if not isinstance(image, torch.Tensor | np.ndarray):
        raise UserError(
            f"{where} gives a {type(image).__name__} as an image. "
            "It must give a PIL image, a tensor or an array."
        )
    array = np.array(_value(image))
    if array.ndim != 3:
        return array
    may_be_first, may_be_last = (array.shape[axis] <= _MOST_CHANNELS for axis in (0, -1))
    is_first = isinstance(image, torch.Tensor) if may_be_first == may_be_last else may_be_first
    return array.transpose(1, 2, 0) if is_first else array


def _value(value: Any) -> Any:
    return value.numpy(force=True) if isinstance(value, torch.Tensor) else value


def _names(where: str, values: list[Any]) -> list[str]:
    if len(set(map(np.shape, values))) > 1:
        raise UserError(f"{where} must be one whole number or string.")
    return label_names(where, np.array(values))


def _is_random(dataset: Any) -> bool:
    if _is_stream(dataset):
        return False
    first, again = (np.asarray(_value(_fields("", dataset[0])[0])) for _ in range(2))
    return not np.array_equal(first, again)


def _from_alike(name: Path, parts: list[_Columns], notes: list[str]) -> Dataset:
    arrays = {"channels": np.array("last")}
    for part, (images, labels, tasks) in zip(_PARTS, parts, strict=False):
        arrays |= {f"x_{part}": np.stack(list(map(np.asarray, images)))}
        arrays |= {f"y_{part}": np.array(labels)}
        arrays |= {f"task_{part}": np.array(tasks)} if tasks else {}
        images.clear()
    return from_arrays(name, arrays, choose_arrays(name, arrays)._replace(notes=notes))


def _as_pictures(name: Path, arrays: list[np.ndarray]) -> list[Image.Image]:
    """Arrays of several sizes, scaled alike."""
    from PIL import Image

    if not arrays:
        return []
    if any(array.ndim not in (2, 3) or array.shape[2:] > (_MOST_CHANNELS,) for array in arrays):
        raise UserError(f"The samples of {name} differ in shape, and are not grey or RGB images.")
    [flat], _ = as_pixels(name, {"An image": np.concatenate([a.ravel() for a in arrays])})
    pieces = np.split(flat, np.cumsum([array.size for array in arrays])[:-1])
    shapes = (array.shape[:2] if array.shape[2:] == (1,) else array.shape for array in arrays)
    return [Image.fromarray(p.reshape(shape)) for p, shape in zip(pieces, shapes, strict=True)]


def _class_names(dataset: Any) -> list[str]:
    while not hasattr(dataset, "classes") and isinstance(dataset, torch.utils.data.Subset):
        dataset = dataset.dataset
    names = getattr(dataset, "classes", None)
    is_list = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
    return list(names or []) if is_list else []
