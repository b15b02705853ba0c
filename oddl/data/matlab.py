"""Reading arrays from MATLAB's files: one that holds a whole data set, or one for each part."""

import math
from pathlib import Path

import numpy as np

from oddl.base.errors import UserError
from oddl.data.dataset import Dataset
from oddl.data.disk import files_in, reading
from oddl.data.limits import check_size
from oddl.data.named_arrays import choose_arrays, from_arrays
from oddl.data.parts import choose_files, companions, part_in

_SVHN = "train_32x32.mat"
_BYTES = {"double": 8, "single": 4}


def mat_files(path: Path) -> list[Path]:
    """Those in a folder, or a file with the other parts of its data set."""
    folder = path if path.is_dir() else path.parent
    files = [file for file in files_in(folder) if file.suffix.lower() == ".mat"]
    return files if path.is_dir() else companions(path, files)


def read_mat(path: Path) -> Dataset:
    files, notes = choose_files(path, {file: part_in(file.name) for file in mat_files(path)})
    arrays = _read_file(files[0])
    if len(files) == 2:
        arrays = _of_part(arrays, "train") | _of_part(_read_file(files[1]), "test")
    choice = choose_arrays(path, arrays)
    for key in choice.keys:
        arrays[key] = _plain(f"{key} in {path}", arrays[key])
    for x, y in choice.pairs:
        count = arrays[y].size if 1 in arrays[y].shape else len(arrays[y])
        # MATLAB counts images along the last axis, and rows of features along the first.
        is_by_row = arrays[x].ndim == 2 and len(arrays[x]) == count
        if arrays[x].shape[-1] == count and not is_by_row:
            arrays[x] = np.moveaxis(arrays[x], -1, 0)
        if files[0].name == _SVHN and set(np.unique(arrays[y]).tolist()) == set(range(1, 11)):
            arrays[y] = arrays[y] % 10  # it writes the digit 0 as 10
    return from_arrays(path, arrays, choice._replace(notes=notes + choice.notes))


def _read_file(file: Path) -> dict[str, np.ndarray]:
    import scipy.io

    with reading(file), file.open("rb") as content:
        if scipy.io.matlab.matfile_version(content)[0] == 2:
            raise UserError(f"{file} is of MATLAB's version 7.3. Save it again with -v7.")
        headers = scipy.io.whosmat(content)
        size = sum(math.prod(shape) * _BYTES.get(kind, 1) for _, shape, kind in headers)
        check_size(file, size=size)
        variables = scipy.io.loadmat(content)
        return {name.lower(): variables[name] for name, _, _ in headers}


def _of_part(arrays: dict[str, np.ndarray], part: str) -> dict[str, np.ndarray]:
    """X in train.mat is x_train."""
    return {
        key if part_in(key) or key in ("classes", "channels") else f"{key}_{part}": array
        for key, array in arrays.items()
    }


def _plain(where: str, array: np.ndarray) -> np.ndarray:
    """Text comes in cells, or padded to one width."""
    if isinstance(array, np.ndarray) and array.dtype == object:
        cells = list(map(np.asarray, array.flat))
        if all(cell.size == 1 and cell.dtype.kind == "U" for cell in cells):
            array = np.array([cell.item() for cell in cells])
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "biufU":
        raise UserError(f"{where} must be a full array of numbers, or text.")
    return np.char.strip(array) if array.dtype.kind == "U" else array
