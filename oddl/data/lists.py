"""Reading a data set from lists of image files: which lists there are, and what they make."""

from pathlib import Path
from typing import NamedTuple

from oddl.base.errors import UserError
from oddl.data import cub
from oddl.data.disk import files_in, reading, subfolders
from oddl.data.entries import entries_by_part, no_labels
from oddl.data.folders import entries_under
from oddl.data.images import Entry
from oddl.data.layouts import has_own_split
from oddl.data.parts import TEST_PARTS, choose_files, companions, part_in, words
from oddl.data.tables import Table, read_table

SUFFIXES = (".csv", ".tsv", ".txt")
_LIST_WORDS = {"label", "labels", "list", "lists", "split", "splits", "meta", "annotations"}


class Listing(NamedTuple):
    parts: list[list[Entry]]  # training, then test if any; none if the folder has no list
    notes: list[str]
    problems: dict[Path, str]  # why files that might have been lists are none


def read_listing(path: Path) -> Listing:
    """Of a list with the other parts of its data set, or of the lists in a folder."""
    root = _unwrapped(path) if path.is_dir() else path.parent
    if cub.is_cub(root) and (path.is_dir() or path.name.lower() in cub.FILES):
        return Listing(*_joined(root, [cub.read_cub(root)]), {})
    if not path.is_dir():
        tables, notes = _with_labels(list(map(read_table, _with_other_parts(path))), root)
        parts, more = _joined(root, tables or [read_table(path)])
        return Listing(parts, notes + more, {})
    tables, problems = [], {}
    for file in _candidates(root):
        try:
            tables.append(_read_candidate(file, root))
        except UserError as error:
            if file.suffix.lower() != ".txt" or _part(file, root):
                problems[file] = str(error)
    tables, notes = _with_labels(tables, root)
    says_more = any({"split", "task"} & table.columns.keys() for table in tables)
    if tables and (says_more or not has_own_split(root)):
        parts, more = _joined(root, tables)
    else:
        parts = []
        more = [f"{table.file.name} not used, as the folders give the labels" for table in tables]
    return Listing(parts, notes + more, problems)


def listed_files(path: Path) -> list[Path]:
    """All that the data set is read from, which need not lie in `path`."""
    images = (entry.image for part in read_listing(path).parts for entry in part)
    files = [image for image in images if isinstance(image, Path)]
    if path.is_dir():
        return [file for file in files if ".." in file.parts or not file.is_relative_to(path)]
    return [file for file in files_in(path.parent) if file.suffix.lower() in SUFFIXES] + files


def may_hold_a_split(file: Path) -> bool:
    """Of a list that cannot be read, in whatever encoding."""
    with reading(file):
        text = file.read_bytes().replace(b"\0", b"").lower()
    return bool(part_in(file.stem)) or (b"train" in text and (b"test" in text or b"val" in text))


def unread_split(folder: Path) -> list[Path]:
    """Files whose names say that they split the data set."""
    suffixes = (*SUFFIXES, ".json", ".mat", ".xlsx")
    near = sorted({*_files_near(folder), *_files_near(_unwrapped(folder))})
    files = [file for file in near if file.suffix.lower() in suffixes]
    parts = {file: part for file in files if (part := part_in(file.stem))}
    has_both = "train" in parts.values() and len(set(parts.values())) > 1
    by_name = [file for file in files if {"split", "splits"} & set(words(file.stem))]
    return by_name + (list(parts) if has_both else [])


def _unwrapped(folder: Path) -> Path:
    """Unpacking an archive leaves a folder around the data set."""
    inside = subfolders(folder)
    if len(inside) != 1 or inside[0].is_symlink() or not subfolders(inside[0]):
        return folder
    has_lists = any(file.suffix.lower() != ".txt" or _says_list(file) for file in _texts(folder))
    return folder if has_lists or cub.is_cub(folder) else _unwrapped(inside[0])


def _texts(folder: Path) -> list[Path]:
    return [file for file in files_in(folder) if file.suffix.lower() in SUFFIXES]


def _says_list(path: Path) -> bool:
    return bool(part_in(path.stem) or _LIST_WORDS & set(words(path.stem)))


def _files_near(root: Path) -> list[Path]:
    """Those in the folder, and in val/, meta/ and the like."""
    folders = [root, *filter(_says_list, subfolders(root))]
    return [file for folder in folders for file in files_in(folder)]


def _with_other_parts(file: Path) -> list[Path]:
    beside = _texts(file.parent)
    files = companions(file, beside)
    if len(files) == 1 and part_in(file.name) == "train":
        files += [other for other in beside if part_in(other.name) in TEST_PARTS]
    return files


def _candidates(root: Path) -> list[Path]:
    """Not a competition's sample_submission.csv, whose labels are made up."""
    return [
        file
        for file in _files_near(root)
        if file.suffix.lower() in SUFFIXES and "submission" not in words(file.stem)
        if file.suffix.lower() != ".txt" or _says_list(file)
    ]


def _read_candidate(file: Path, root: Path) -> Table:
    """A table of sizes or boxes may lie beside class folders, and is no list."""
    table = read_table(file)
    is_of_a_part = _part(file, root) in TEST_PARTS or (_part(file, root) and not table.unused)
    if not ({"label", "split"} & table.columns.keys() or is_of_a_part):
        raise no_labels(table)
    return table


def _with_labels(tables: list[Table], root: Path) -> tuple[list[Table], list[str]]:
    """Without a competition's list of test images. Bare lists take labels from their folders."""
    are_bare = len(tables) > 1 and not any("label" in table.columns for table in tables)
    kept, notes = [], []
    for table in tables:
        if are_bare or "label" in table.columns or _part(table.file, root) not in TEST_PARTS:
            kept.append(table)
        else:
            notes.append(f"{table.file.name} not used, having no column named label")
    return kept, notes


def _part(file: Path, root: Path) -> str | None:
    return part_in(file.stem) or (None if file.parent == root else part_in(file.parent.name))


def _joined(root: Path, tables: list[Table]) -> tuple[list[list[Entry]], list[str]]:
    by_file = {table.file: table for table in tables}
    parts = {t.file: None if "split" in t.columns else _part(t.file, root) for t in tables}
    # One side may be listed and the other in class folders, as in Tiny ImageNet.
    for side in ({"train"}, set(TEST_PARTS)):
        if None not in parts.values() and side.isdisjoint(parts.values()):
            folders = (folder for folder in subfolders(root) if part_in(folder.name) in side)
            parts |= {each: part_in(each.name) for each in folders if len(subfolders(each)) > 1}
    files, notes = choose_files(root, parts)
    found: dict[str, list[Entry]] = {}
    for file in files:
        if file in by_file:
            entries, more = entries_by_part(by_file[file], root, parts[file])
        else:
            entries, more = {str(parts[file]): entries_under(file)}, []
        if twice := found.keys() & entries.keys():
            raise UserError(f"{root} has {min(twice)} images in {files[0].name} and {file.name}.")
        found |= entries
        notes += more
    if "train" not in found:
        raise UserError(f"{files[0]} lists no training images.")
    tests = [part for part in TEST_PARTS if part in found]
    if tests == ["val"] and len(files) == 1:
        notes.append("val images used as the test set")
    if len(tests) > 1:
        notes.append("val images not used")
    notes.append(f"labels read from {' and '.join(file.name for file in files)}")
    return [found[part] for part in ("train", *tests[:1])], notes
