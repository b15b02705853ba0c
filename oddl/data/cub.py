"""Reading the text files of CUB-200-2011, which each give one thing about every image's id."""

import re
import unicodedata
from pathlib import Path

from oddl.base.errors import UserError
from oddl.data.disk import files_in
from oddl.data.tables import Line, Table, flagged_parts, read_lines

PATHS, LABELS, SPLIT = FILES = "images.txt", "image_class_labels.txt", "train_test_split.txt"
CLASSES = "classes.txt"


def is_cub(folder: Path) -> bool:
    return _files(folder).keys() >= {PATHS, LABELS}


def read_cub(folder: Path) -> Table:
    files = {SPLIT: folder / SPLIT} | _files(folder)
    paths = _by_id(files[PATHS])
    _looked_up(files[PATHS], list(_by_id(files[LABELS])))  # it may be cut short
    labels, flags = (_looked_up(files[name], list(paths)) for name in (LABELS, SPLIT))
    if CLASSES in files:
        labels = _looked_up(files[CLASSES], _values(labels))
    columns = {
        "path": _values(list(paths.values())),
        "label": _values(labels),
        "split": flagged_parts(files[SPLIT], flags, _values(flags), "train"),
    }
    return Table(files[PATHS], [number for number, _ in paths.values()], columns, [])


def _files(folder: Path) -> dict[str, Path]:
    return {file.name.lower(): file for file in files_in(folder)}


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
