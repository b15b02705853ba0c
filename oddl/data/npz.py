"""Reading a data set from an .npz file, without ever unpickling."""

import math
import zipfile
from pathlib import Path

import numpy as np

from oddl.base.errors import UserError
from oddl.data.dataset import Dataset
from oddl.data.disk import reading
from oddl.data.limits import check_size
from oddl.data.named_arrays import choose_arrays, from_arrays


def read_npz(path: Path) -> Dataset:
    with reading(path), zipfile.ZipFile(path) as archive:
        members = {name.removesuffix(".npy").lower(): name for name in archive.namelist()}
        choice = choose_arrays(path, members)
        arrays = _read_arrays(path, archive, {key: members[key] for key in choice.keys})
    return from_arrays(path, arrays, choice)


def read_member(archive: zipfile.ZipFile, member: str) -> np.ndarray:
    with archive.open(member) as file:
        array = np.lib.format.read_array(file, allow_pickle=False)
        # Reaching the end is what makes zipfile compare the checksum.
        if file.read(1):
            raise ValueError(f"{member} is longer than its header says")
    return array


def _read_arrays(
    path: Path, archive: zipfile.ZipFile, members: dict[str, str]
) -> dict[str, np.ndarray]:
    """Load the members, once their headers show that they are plain arrays of a bearable size."""
    size = 0
    for key, member in members.items():
        with archive.open(member) as file:
            if np.lib.format.read_magic(file) == (1, 0):
                shape, _, dtype = np.lib.format.read_array_header_1_0(file)
            else:
                shape, _, dtype = np.lib.format.read_array_header_2_0(file)
        if dtype.hasobject:
            raise UserError(
                f"Refused {key} in {path}: it holds pickled Python objects, which can run code "
                "when loaded. Save labels with .astype(str), and images as one array of numbers."
            )
        size += math.prod(shape) * max(dtype.itemsize, 1)
        check_size(path, size=size, images=max(shape[:1], default=0))
    return {key: read_member(archive, member) for key, member in members.items()}
