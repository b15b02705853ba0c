"""Reading IDX files, the format of MNIST and its relatives, under any prefix."""

import gzip
import math
import re
import struct
from pathlib import Path

import numpy as np

from oddl.base.errors import UserError
from oddl.data.dataset import Dataset, Labelled
from oddl.data.disk import files_in, reading, subfolders
from oddl.data.labels import assemble, number_classes
from oddl.data.limits import check_size
from oddl.data.parts import choose_files, companions, part_in

_NAME = re.compile(r"(.*)(images|labels)[-._]idx[13][-._]ubyte(\.gz)?", re.IGNORECASE)
_GZIP_MAGIC = b"\x1f\x8b"


def is_idx(file: Path) -> bool:
    return _NAME.fullmatch(file.name) is not None


def idx_folder(root: Path) -> Path | None:
    """The folder itself, or the one that torchvision or EMNIST's archive makes inside it."""
    inner = (folder for folder in subfolders(root) if folder.name in ("raw", "gzip"))
    return next((each for each in (root, *inner) if any(map(is_idx, files_in(each)))), None)


def read_idx(path: Path) -> Dataset:
    """The one set in a folder, or the set that a file belongs to."""
    pairs, notes = _choose_pairs(path)
    parts = [read_pair(*pair) for pair in pairs]
    if "emnist" in pairs[0][0].name.lower():
        parts = [part._replace(images=part.images.swapaxes(1, 2)) for part in parts]
        notes.append("images turned upright, as EMNIST stores them transposed")
    classes, labels = number_classes(path, [list(map(str, part.labels)) for part in parts])
    numbered = [Labelled(part.images, y) for part, y in zip(parts, labels, strict=True)]
    return assemble(path, numbered, classes, notes)


def read_pair(image_file: Path, label_file: Path) -> Labelled:
    images, labels = _read_array(image_file, dimensions=3), _read_array(label_file, dimensions=1)
    if len(images) != len(labels):
        raise UserError(
            f"{image_file} has {len(images)} images, but {label_file} has {len(labels)} labels."
        )
    return Labelled(images[..., None], labels)


def _choose_pairs(path: Path) -> tuple[list[tuple[Path, Path]], list[str]]:
    folder = path if path.is_dir() else path.parent
    by_prefix: dict[Path, dict[str, Path]] = {}
    for file in files_in(folder):
        if match := _NAME.fullmatch(file.name):
            by_prefix.setdefault(folder / f"{match[1]}images", {}).setdefault(
                match[2].lower(), file
            )
    wanted = list(by_prefix)
    if match := _NAME.fullmatch(path.name):
        wanted = companions(folder / f"{match[1]}images", wanted)
    elif folder / "train-images" in wanted:
        wanted = companions(folder / "train-images", wanted)
    pairs = {}
    for files in map(by_prefix.__getitem__, wanted):
        if lacking := {"images", "labels"} - files.keys():
            raise UserError(f"{min(files.values())} has no IDX file of {min(lacking)} beside it.")
        pairs[files["images"]] = files["labels"]
    chosen, notes = choose_files(path, {file: part_in(file.name) for file in pairs})
    return [(file, pairs[file]) for file in chosen], notes


def _read_array(path: Path, dimensions: int) -> np.ndarray:
    with reading(path), path.open("rb") as raw:
        # By content, since browsers unpack downloads and leave the name as it was.
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP_MAGIC) else raw
        if file.read(4) != bytes([0, 0, 8, dimensions]):
            raise ValueError("it has no IDX header")
        shape = struct.unpack(f">{dimensions}I", file.read(4 * dimensions))
        size = math.prod(shape)
        check_size(path, size=size, images=shape[0])
        content = file.read(size + 1)
        if len(content) != size:
            raise ValueError(f"its header promises {size:,} bytes")
        return np.frombuffer(content, np.uint8).reshape(shape)
