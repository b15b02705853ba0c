"""From the cells of a list to images with their label, part and task."""

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path, PurePosixPath

from oddl.base.errors import UserError
from oddl.base.files import user_path
from oddl.data.disk import files_under, is_there
from oddl.data.images import Entry, is_image
from oddl.data.layouts import name_of
from oddl.data.parts import part_in
from oddl.data.tables import Table

_NUMBER = re.compile(r"[-+]?(\d{1,30}\.?\d{0,30}|\.\d{1,30})(e[-+]?\d{1,2})?", re.IGNORECASE)
_GROUPED = re.compile(r"[1-9]\d{0,2}([,. ]\d{3})+")
_MISSING = re.compile(r"|nan|null|#?n/a|<na>|#[a-z/0]+[!?]", re.IGNORECASE)
_MISSING_NUMBER = re.compile(r"na|none|-?inf(inity)?", re.IGNORECASE)


def entries_by_part(
    table: Table, root: Path, part: str | None
) -> tuple[dict[str, list[Entry]], list[str]]:
    """The images of `train`, `test` and `val`, and notes. `part` is what the list's name says."""
    stated = _stated_parts(table) or [part] * len(table.lines)
    find = _finder(table, root)
    files = [find(row, hint) for row, hint in enumerate(stated)]
    notes = [f"not used in {table.file.name}: {', '.join(table.unused)}"] if table.unused else []
    if "label" not in table.columns:
        table = table._replace(columns=table.columns | {"label": _folder_names(table, files)})
    parts = stated if stated[0] else _parts_by_folder(files, root, table.columns["label"])

    rows_of: dict[str, list[int]] = defaultdict(list)
    for row, name in enumerate(parts):
        rows_of[name or "train"].append(row)

    def filled(column: str) -> list[int]:
        """Competitions leave the test images without labels, and few give them tasks."""
        cells = table.columns.get(column, [])
        kept = [r for name, r in rows_of.items() if name == "train" or any(cells[i] for i in r)]
        return sorted(row for rows in kept for row in rows)

    labels = _names(table, "label", filled("label"))
    tasks = _names(table, "task", filled("task")) if "task" in table.columns else {}
    first_rows: dict[tuple[Path, str | None], int] = {}
    for row, label in labels.items():
        first = first_rows.setdefault((files[row], tasks.get(row)), row)
        if labels[first] != label:
            raise _error(table, row, f"line {table.lines[first]} gives this image another label")
    entries = {}
    for name, rows in rows_of.items():
        if rows[0] in labels:
            entries[name] = [Entry(files[row], labels[row], tasks.get(row, "")) for row in rows]
        else:
            notes.append(f"{name} images of {table.file.name} not used, having no labels")
    return entries, notes


def no_labels(table: Table) -> UserError:
    found = f" It has: {', '.join(table.unused)}." if table.unused else []
    return UserError(f"{table.file} has no column named label.{found}")


def _error(table: Table, row: int, problem: str) -> UserError:
    return UserError(f"{table.file}, line {table.lines[row]}: {problem}.")


def _stated_parts(table: Table) -> list[str | None]:
    cells = table.columns.get("split", [])
    parts = {cell: part_in(unicodedata.normalize("NFKC", cell)) for cell in set(cells)}
    for row, cell in enumerate(cells):
        if not parts[cell]:
            raise _error(table, row, f"the split must be train, test or val, not {cell!r}")
    return [parts[cell] for cell in cells]


def _parts_by_folder(files: list[Path], root: Path, labels: list[str]) -> list[str | None]:
    """A list that names no split keeps that of the folders, if they have one."""
    parts = []
    for file, label in zip(files, labels, strict=True):
        folders = (file.relative_to(root) if file.is_relative_to(root) else file).parts[:-1]
        named = [part for name in folders if name != label and (part := part_in(name))]
        parts.append(named[-1] if named else None)
    return parts if all(parts) and "train" in parts else [None] * len(files)


def _folder_names(table: Table, files: list[Path]) -> list[str]:
    names = [name_of(file.parent) for file in files]
    if table.unused or not _may_be_classes(set(names)):
        raise no_labels(table)
    return names


def _may_be_classes(folders: set[str]) -> bool:
    return len(folders) > 1 and not all(map(part_in, folders))


def _names(table: Table, column: str, rows: list[int]) -> dict[int, str]:
    """Each row's label or task. 3, 3.0 and 3e0 are one number; Oak beside oak is a doubt."""
    cells = table.columns[column]
    first_rows = {cells[row]: row for row in reversed(rows)}
    plain = {cell: unicodedata.normalize("NFKC", cell) for cell in reversed(first_rows)}
    words = [text for text in plain.values() if not _NUMBER.fullmatch(text)]
    are_numbers = all(map(_MISSING_NUMBER.fullmatch, words)) and len(words) < len(plain)
    names, spellings = {}, dict[str, str]()
    for cell, text in plain.items():
        row = first_rows[cell]
        if _MISSING.fullmatch(text) or (are_numbers and text in words):
            raise _error(table, row, f"the {column} is missing ({cell!r})")
        if _GROUPED.fullmatch(text):
            raise _error(table, row, f"write the {column} {cell!r} without a separator")
        if re.search(r"[\x00-\x1f]", text):
            raise _error(table, row, f"the {column} {cell!r} holds a control character")
        names[cell] = f"{Decimal(text).normalize():f}" if _NUMBER.fullmatch(text) else cell
        # A and a are two classes of handwriting.
        key = " ".join(text.casefold().rstrip(".").split()) if len(text) > 1 else text
        other = spellings.setdefault(key, cell)
        if names[other] != names[cell]:
            line = table.lines[first_rows[other]]
            raise _error(
                table,
                row,
                f"the {column} {cell!r} is {other!r} on line {line}. Spell them alike, or more "
                "differently if they are two",
            )
    return {row: names[cells[row]] for row in rows}


def _finder(table: Table, root: Path) -> Callable[[int, str | None], Path]:
    """Paths are relative to the list, but published ones often omit a folder or the suffix."""

    @functools.cache
    def by_name() -> dict[str, list[Path]]:
        found = defaultdict(list)
        for file in filter(is_image, files_under(root)):
            found[name_of(file)].append(file)
            found[name_of(file).removesuffix(file.suffix)].append(file)
        return found

    def find(row: int, part: str | None) -> Path:
        cell = table.columns["path"][row]
        typed = PurePosixPath(cell.replace("\\", "/"))
        exact = table.file.parent / user_path(typed)
        if is_there(exact) and not exact.is_dir():
            return exact
        above = typed.parts[:-1]
        found = [f for f in by_name().get(typed.name, []) if _folders(f, len(above)) == above]
        label = table.columns["label"][row] if "label" in table.columns else None
        hints: list[Callable[[Path], bool]] = [
            lambda file: file.is_relative_to(table.file.parent),
            lambda file: part is not None and part in map(part_in, file.relative_to(root).parts),
            lambda file: name_of(file.parent) == label,
            lambda file: "images" in file.relative_to(root).parts,
        ]
        for hint in hints:
            found = (len(found) > 1 and list(filter(hint, found))) or found
        if len(found) > 1:
            raise _error(table, row, f"{cell!r} could be {found[0]} or {found[1]}")
        if not found:
            raise _error(table, row, f"there is no image {cell!r}. Paths are relative to the list")
        return found[0]

    return find


def _folders(file: Path, count: int) -> tuple[str, ...]:
    return tuple(map(name_of, reversed(file.parents[:count])))
