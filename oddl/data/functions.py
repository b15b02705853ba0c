"""Data from a user's function, named as `file.py:function`, that returns PyTorch datasets.

Nothing is cached on disk: only running the function shows what it makes today.
"""

import contextlib
import dataclasses
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch

from oddl.base.errors import UserError
from oddl.base.files import user_path
from oddl.base.imports import own_function, pointing_at_own_code
from oddl.base.randomness import borrowed_globals
from oddl.base.reads import noting_reads
from oddl.data.dataset import Dataset
from oddl.data.disk import stamp
from oddl.data.images import at_size
from oddl.data.pytorch import read_datasets

_KEPT = 2


class _Made(NamedTuple):
    files: list[Path]  # that the function read
    stamp: str | None
    data: Dataset


_made: dict[tuple[Callable[..., Any], int | None], _Made] = {}  # an edit gives a new function
_run: set[tuple[Path, str]] = set()


def file_of(typed: str) -> Path:
    return user_path(typed.rpartition(".py:")[0] + ".py" if ".py:" in typed else typed).absolute()


def was_run(typed: str) -> bool:
    return _identity(typed) in _run


def read_function(typed: str, side: int | None = None) -> Dataset:
    function, _ = own_function(typed, "dataset")
    _run.add(_identity(typed))
    made = _made.pop((function, side), None)
    if not (made and made.stamp and made.stamp == _stamp(made.files)):
        files: set[Path] = set()
        profiler = sys.getprofile()
        try:
            with (
                pointing_at_own_code(),
                borrowed_globals(0),
                noting_reads(files, file_of(typed).parent),
            ):
                datasets = _datasets(typed, function())
                sys.setprofile(profiler)  # looking out for weights would slow each sample fourfold
                data = read_datasets(Path(typed), datasets, side)
        except UserError:
            raise
        except Exception as error:  # in a library's `Dataset`, past the user's own lines
            raise UserError(f"Cannot read {typed}: {type(error).__name__}: {error}") from error
        data = dataclasses.replace(at_size(Path(typed), data, side), name=typed)
        made = _Made(sorted(files), _stamp(sorted(files)), data)
    _made[function, side] = made
    for key in list(_made)[:-_KEPT]:
        del _made[key]
    return made.data


def _identity(typed: str) -> tuple[Path, str]:
    return file_of(typed).resolve(), typed.rpartition(":")[2]


def _stamp(files: list[Path]) -> str | None:
    with contextlib.suppress(UserError):  # one is gone
        return stamp(*files)
    return None


def _datasets(typed: str, result: Any) -> list[Any]:
    if isinstance(result, Mapping) and "train" in result:
        result = [result[key] for key in ("train", "test", "val", "validation") if key in result][
            :2
        ]
    parts = list(result) if isinstance(result, tuple | list) else [result]
    is_dataset = (
        isinstance(part, torch.utils.data.Dataset)
        or (hasattr(part, "__getitem__") and not hasattr(part, "__array__"))
        for part in parts
    )
    if len(parts) not in (1, 2) or not all(is_dataset):
        found = ", ".join(type(part).__name__ for part in parts[:5]) or "nothing"
        raise UserError(f"{typed} must return a training and a test Dataset, not {found}.")
    return parts
