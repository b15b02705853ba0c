"""Reading a data set from folders of images, one folder per class."""

from collections import Counter
from pathlib import Path

import numpy as np

from oddl.base.errors import UserError
from oddl.data import mnist
from oddl.data.dataset import Dataset, Labelled
from oddl.data.disk import files_under, subfolders
from oddl.data.labels import assemble, listed, number_classes
from oddl.data.layouts import LAYOUT, find_parts, name_of, pool_domains


def read_folder(root: Path, image_size: int | None = None) -> Dataset:
    if idx := next(filter(mnist.idx_files, (root, root / "raw")), None):
        return mnist.read_own_idx_folder(idx)
    from oddl.data.images import common_shape, decode_noting_depth  # needs Pillow

    folders, notes = find_parts(root)
    parents, domain_notes = pool_domains(folders)
    files: list[Path] = []
    names = []
    for part in parents:
        by_class = [item for parent in part for item in images_by_class(parent).items()]
        files += [file for _, members in by_class for file in members]
        names.append([name for name, members in by_class for _ in members])
    classes, labels = number_classes(root, names)
    notes += domain_notes + _skipped(folders, set(files))

    shape, shape_notes = common_shape(root, files, image_size)
    pixels, depth_notes = decode_noting_depth(root, files, shape)
    parts = list(map(Labelled, np.split(pixels, [len(names[0])]), labels))
    return assemble(root, parts, classes, notes + shape_notes + depth_notes)


def images_by_class(folder: Path) -> dict[str, list[Path]]:
    """The images under each subfolder that has any, both sorted by name."""
    from oddl.data.images import is_image

    by_class: dict[str, list[Path]] = {}
    for subfolder in subfolders(folder):
        if images := list(filter(is_image, files_under(subfolder))):
            by_class.setdefault(name_of(subfolder), []).extend(images)
    if not by_class:
        refuse_parquet(folder)
        raise UserError(f"{folder} has no class folders with images in them. {LAYOUT}")
    return by_class


def refuse_parquet(folder: Path) -> None:
    if file := next((file for file in files_under(folder) if file.suffix == ".parquet"), None):
        raise UserError(f"{file} is a parquet table, which is not read. {LAYOUT}")


def _skipped(folders: list[Path], used: set[Path]) -> list[str]:
    notes = []
    inside = [inner for folder in folders for inner in subfolders(folder)]
    filled = {name_of(inner) for inner in inside if not used.isdisjoint(files_under(inner))}
    if empty := set(map(name_of, inside)) - filled:
        notes.append(f"folders left out, having no images: {listed(empty)}")
    if others := [file for folder in folders for file in files_under(folder) if file not in used]:
        kinds = Counter(file.suffix.lower() or "no suffix" for file in others).most_common(5)
        by_kind = ", ".join(f"{count} {suffix}" for suffix, count in kinds)
        notes.append(
            f"files ignored, not being images in a class folder: {len(others)} ({by_kind})"
        )
    return notes
