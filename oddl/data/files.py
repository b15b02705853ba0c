"""Reading a user's file or folder, whichever layout it has."""

from pathlib import Path

from oddl.base.errors import UserError
from oddl.data import idx, lists, matlab
from oddl.data.dataset import Copy, Dataset
from oddl.data.disk import files_in, files_under
from oddl.data.folders import entries_in
from oddl.data.images import from_images, is_image
from oddl.data.npz import read_npz

FILE_SUFFIXES = (".npz", ".mat", *lists.SUFFIXES)


def copy_at(path: Path) -> Copy:
    if path.is_dir():
        if matlab.mat_files(path) and not any(map(is_image, files_under(path))):
            return Copy(path, matlab.read_mat)
    elif path.suffix.lower() == ".mat":
        return Copy(path, matlab.read_mat, more_files=matlab.mat_files)
    elif idx.is_idx(path):
        return Copy(path, idx.read_idx, more_files=_idx_beside)
    elif path.suffix.lower() not in lists.SUFFIXES:
        return Copy(path, read_npz)
    return Copy(path, read_images, is_slow=True, resizes=True, more_files=lists.listed_files)


def read_images(path: Path, image_size: int | None = None) -> Dataset:
    """A list of images, or a folder with lists, class folders or IDX files."""
    if path.is_dir() and (folder := idx.idx_folder(path)):
        return idx.read_idx(folder)
    parts, notes, problems = lists.read_listing(path)
    unread = list(filter(lists.may_hold_a_split, problems))
    if not parts:
        try:
            parts, more = entries_in(path)
        except UserError as error:
            raise UserError(next(iter(problems.values()), str(error))) from error
        notes += more
        unread += lists.unread_split(path)
        if problems and len({entry.label for entry in parts[0]}) < 2:  # images/ is no class
            raise UserError(next(iter(problems.values())))
    if len(parts) == 1 and unread:
        cause = problems.get(unread[0], f"{unread[0]} cannot be read as a list of images.")
        raise UserError(
            f"{cause} It may hold the data set's own split. Give that in a CSV with the columns "
            "path, label and split, or move the file away for a split of 80/20."
        )
    notes += [f"not used: {problem.replace(f'{path}/', '')}" for problem in problems.values()]
    return from_images(path, parts, image_size, notes)


def _idx_beside(file: Path) -> list[Path]:
    return list(filter(idx.is_idx, files_in(file.parent)))
