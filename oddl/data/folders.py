"""Reading a data set from folders of images, one folder per class."""

from collections import Counter
from pathlib import Path

from oddl.base.errors import UserError
from oddl.data.dataset import Dataset
from oddl.data.disk import files_under, subfolders
from oddl.data.images import Entry, from_images, is_image
from oddl.data.labels import listed
from oddl.data.layouts import LAYOUT, Part, find_layout, name_of, with_domains


def read_class_folders(root: Path) -> Dataset:
    parts, notes = entries_in(root)
    return from_images(root, parts, None, notes)


def entries_in(root: Path) -> tuple[list[list[Entry]], list[str]]:
    """The training images, then the test images if there are any, and notes on what is left."""
    layout, notes = find_layout(root)
    parts = list(map(_entries, layout))
    used = {entry.image for part in parts for entry in part if isinstance(entry.image, Path)}
    return parts, notes + _skipped([folder for part in layout for _, folder in part], used)


def entries_under(folder: Path) -> list[Entry]:
    """Of one part, in class folders."""
    return _entries(*with_domains([folder]))


def _entries(part: Part) -> list[Entry]:
    return [
        Entry(file, label, task)
        for task, folder in part
        for label, files in images_by_class(folder).items()
        for file in files
    ]


def images_by_class(folder: Path) -> dict[str, list[Path]]:
    """The images under each subfolder that has any, both sorted by name."""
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
