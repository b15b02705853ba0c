"""Reading the text files of CUB-200-2011, which each give one thing about every image's id."""

import re
import unicodedata
from pathlib import Path

from oddl.base.errors import UserError
from oddl.data.disk import is_there
from oddl.data.tables import Line, Table, flagged_parts, read_lines

PATHS, LABELS = "images.txt", "image_class_labels.txt"
SPLIT, CLASSES = "train_test_split.txt", "classes.txt"


def is_cub(folder: Path) -> bool:
    return is_there(folder / PATHS) and is_there(folder / LABELS)


def read_cub(folder: Path) -> Table:
    paths = _by_id(folder / PATHS)
    labels = _looked_up(folder / LABELS, list(paths))
    if is_there(folder / CLASSES):
        labels = _looked_up(folder / CLASSES, _values(labels))
    columns = {"path": _values(list(paths.values())), "label": _values(labels)}
    if is_there(folder / SPLIT):
        flags = _looked_up(folder / SPLIT, list(paths))
        columns["split"] = flagged_parts(folder / SPLIT, flags, _values(flags), "train")
    if unlisted := _by_id(folder / LABELS).keys() - paths.keys():
        raise UserError(f"{folder / PATHS} has no line for the id {min(unlisted)!r} of {LABELS}.")
    return Table(folder / PATHS, [number for number, _ in paths.values()], columns, [])


def _by_id(file: Path) -> dict[str, Line]:
    lines: dict[str, Line] = {}
    for number, line in enumerate(read_lines(file), 1):
        cells = re.split(r"[\s,;]+", unicodedata.normalize("NFC", line).strip(), maxsplit=1)
        if not any(cells):
            continue
        if len(cells) < 2 or cells[0] in lines:
            raise UserError(f"{file}, line {number} must hold an id of its own, and a value.")
        lines[cells[0]] = number, cells[1:]
    return lines


def _looked_up(file: Path, ids: list[str]) -> list[Line]:
    lines = _by_id(file)
    if lacking := [each for each in ids if each not in lines]:
        raise UserError(f"{file} has no line for the id {lacking[0]!r}.")
    return [lines[each] for each in ids]


def _values(lines: list[Line]) -> list[str]:
    return [value for _, (value,) in lines]
