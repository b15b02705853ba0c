"""Reading the text of a list of images, as people and spreadsheets save it."""

import csv
import itertools
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from oddl.base.errors import UserError
from oddl.data.disk import reading
from oddl.data.images import is_image
from oddl.data.parts import part_in, words

# Names without case and separators, the likeliest first.
_NAMES = {
    "path": (
        *("path", "filepath", "imagepath", "imgpath", "paths", "filepaths", "filename", "file"),
        *("filenames", "fname", "imagename", "imagefile", "image", "img", "imageid", "id"),
    ),
    "label": (
        *("label", "labels", "class", "classname", "category", "target", "classid", "labelid"),
        *("categoryid", "y"),
    ),
    "split": ("split", "partition"),
    "task": ("task", "taskid", "tasks", "domain"),
}
_FLAGS = {"istrain": "train", "istraining": "train", "istest": "test"}
_FLAGS |= {"isval": "val", "isvalid": "val"}
_SEPARATORS = "\t,;|"
_TOP_LINES = 30

Line = tuple[int, list[str]]  # its number, and its cells


class Table(NamedTuple):
    file: Path
    lines: list[int]  # the number of each row's line
    columns: dict[str, list[str]]  # path, and any of label, split and task
    unused: list[str]  # the names of the other columns


def read_table(file: Path) -> Table:
    text = read_lines(file)
    # Titles and the details of an export may stand above the header.
    above = list(itertools.takewhile(lambda line: not _names_an_image(line), text[:_TOP_LINES]))
    for separators, wanted in ((_SEPARATORS + " ", all), (_SEPARATORS, any)):
        for (number, line), separator in itertools.product(enumerate(above), separators):
            keys = set(map(_key, line.split(separator)))
            if wanted(keys.intersection(_NAMES[role]) for role in ("path", "label")):
                is_one_column = not set(line) & set(_SEPARATORS)
                if len(keys) > 1 or is_one_column:
                    return _with_header(file, _parsed(file, text, separator, start=number))
    first = next((line.strip() for line in text if line.strip()), "")
    for separator in _SEPARATORS + " ":
        if is_image(Path(_clean(first.partition(separator)[0]).strip('"'))) and separator in first:
            rows = _parsed(file, text, separator)
            if separator == " ":
                _refuse_spaced_labels(file, rows)
            return _without_header(file, rows)
    if part_in(file.name) and (is_image(Path(first)) or re.fullmatch(r"\S+/\S+", first)):
        return _without_header(file, _parsed(file, text, "\t"))
    raise UserError(
        f"{file} lists no images. It needs a header with the columns path and label, "
        "or an image file and its label on every line."
        + f" It starts with {first[:60]!r}."
        * bool(first)
    )


def _names_an_image(line: str) -> bool:
    return any(is_image(Path(piece)) for piece in re.split(r'[\s,;|"]+', line))


def read_lines(file: Path) -> list[str]:
    with reading(file):
        try:
            return file.read_text(encoding="utf-8-sig").split("\n")
        except UnicodeDecodeError:
            raise UserError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None


def _parsed(file: Path, text: Sequence[str], separator: str, start: int = 0) -> list[Line]:
    """Without the lines that hold nothing."""
    lines = (f"{line}\n" for line in text[start:])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    with reading(file):
        rows = [(start + reader.line_num, list(map(_clean, row))) for row in reader]
    for number, cells in rows:
        if any("\n" in cell for cell in cells):
            raise UserError(f"{file}, line {number}: a cell spans lines. Is a quote left open?")
    return [(number, cells) for number, cells in rows if any(cells)]


def _clean(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).strip()


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def _with_header(file: Path, rows: list[Line]) -> Table:
    (_, header), *rows = rows
    # Files that were joined repeat their header.
    rows = [(number, cells) for number, cells in rows if cells != header]
    width = max(place for place, name in enumerate(header) if name) + 1
    for number, cells in rows:
        if any(cells[width:]):
            raise UserError(
                f"{file}, line {number} has more cells than the header. "
                "Put quotes around a value that holds the separator."
            )
    keys, cells_of = list(map(_key, header)), _columns(file, rows, width)
    places = {}
    for role, names in _NAMES.items():
        if name := next((name for name in names if name in keys), None):
            if keys.count(name) > 1:
                raise UserError(f"{file} has several columns named {name}. Keep one.")
            places[role] = keys.index(name)
    with_files = [place for place, cells in enumerate(cells_of) if is_image(Path(cells[0]))]
    if places.get("path") not in with_files and len(with_files) == 1:
        [places["path"]] = with_files  # whatever its name, rather than a column such as `id`
    if "path" not in places:
        raise UserError(f"{file} has no column named path. It has: {', '.join(header)}.")
    if "split" not in places:
        for place, key in enumerate(keys):
            if part := _FLAGS.get(key.removesuffix("image")):
                cells_of[place] = flagged_parts(file, rows, cells_of[place], part)
                places["split"] = place
                break
    return _table(file, rows, cells_of, places, header)


def _without_header(file: Path, rows: list[Line]) -> Table:
    """A file and a label on each line, as in Tiny ImageNet and DomainNet, or the file alone."""
    width = max(len(cells) for _, cells in rows)
    cells_of = _columns(file, rows, width)
    places = {"path": 0} | ({"label": 1} if width > 1 else {})
    if width > 1 and _are_parts(cells_of[1]):
        del places["label"]
    for number, cells in rows:
        if any(cells[len(rows[0][1]) :]):
            raise UserError(f"{file}, line {number} has more cells than line {rows[0][0]}.")
    header = [f"column {place + 1}" for place in range(width)]
    return _table(file, rows, cells_of, places, header)


def _refuse_spaced_labels(file: Path, rows: list[Line]) -> None:
    """`red fox` and `red wolf` must not become one class."""
    for number, cells in rows:
        if any(words(cell) and not part_in(cell) for cell in cells[2:]):
            raise UserError(
                f"{file}, line {number}: it is unclear where the label ends. "
                "Separate it from the file with a comma."
            )


def _columns(file: Path, rows: list[Line], width: int) -> list[list[str]]:
    if not rows:
        raise UserError(f"{file} lists no images.")
    padded = [cells + [""] * width for _, cells in rows]
    return [[cells[place] for cells in padded] for place in range(width)]


def _table(
    file: Path,
    rows: list[Line],
    cells_of: list[list[str]],
    places: dict[str, int],
    header: list[str],
) -> Table:
    others = [place for place, cells in enumerate(cells_of) if any(cells)]
    others = [place for place in others if place not in places.values()]
    # Whatever its name, so that a data set's split never gives way to ours.
    splits = [place for place in others if _are_parts(cells_of[place])]
    if splits and "split" not in places:
        places["split"] = splits[0]
    unused = [header[place] for place in others if header[place] and place != places.get("split")]
    columns = {role: cells_of[place] for role, place in places.items()}
    return Table(file, [number for number, _ in rows], columns, unused)


def _are_parts(cells: list[str]) -> bool:
    """Mostly, so that one slip is reported with its line."""
    short = {cell: part_in(cell) for cell in set(cells) if len(words(cell)) <= 2}
    parts = [short[cell] for cell in cells if short.get(cell) and not is_image(Path(cell))]
    return 2 * len(parts) > len(cells) and "train" in parts and len(set(parts)) > 1


def flagged_parts(file: Path, rows: Sequence[Line], flags: list[str], part: str) -> list[str]:
    """The parts that a column such as is_train stands for."""
    meanings = dict.fromkeys(("1", "1.0", "true", "yes"), part)
    meanings |= dict.fromkeys(("0", "0.0", "false", "no"), "test" if part == "train" else "train")
    for (number, _), flag in zip(rows, flags, strict=True):
        if flag.lower() not in meanings:
            raise UserError(f"{file}, line {number}: is_{part} must be 1 or 0, not {flag!r}.")
    return [meanings[flag.lower()] for flag in flags]
