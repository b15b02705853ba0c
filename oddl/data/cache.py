"""A cache on disk for decoded images, features and fingerprints. Losing it only costs time.

Each copy of a data set has one entry, which a change to its files replaces. An entry is an .npz
file, whose checksums reveal damage.
"""

import contextlib
import hashlib
import json
import os
import zipfile
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import torch

from oddl.base.errors import UserError
from oddl.base.files import atomic_file, user_path
from oddl.base.locks import locked
from oddl.data.dataset import Dataset, Split, joint_fingerprint
from oddl.data.npz import read_member

_REVISION = 5  # raise it when a reader starts to give other pixels, labels or notes
_COLUMNS = ("x", "y", "tasks", "file_order")


def store(key: str, stamp: str, dataset: Dataset, *, with_images: bool) -> None:
    splits = {"train": dataset.train, "test": dataset.test}
    summary = {
        "version": _version(stamp),
        "classes": dataset.classes,
        "notes": dataset.notes,
        "tasks": dataset.tasks,
        **{name: split.fingerprint for name, split in splits.items()},
    }
    arrays: dict[str, Any] = {"summary": json.dumps(summary)}
    if with_images:
        for name, split in splits.items():
            columns = {f"{column}_{name}": getattr(split, column) for column in _COLUMNS}
            arrays |= {key: value.numpy() for key, value in columns.items() if value is not None}
    store_arrays(key, **arrays)


def store_arrays(key: str, **arrays: Any) -> None:
    # RuntimeError: there is no home folder.
    with contextlib.suppress(UserError, RuntimeError), atomic_file(_entry(key)) as file:
        np.savez(file, **arrays)


def stored_arrays(key: str, *names: str) -> list[torch.Tensor] | None:
    with contextlib.suppress(Exception), zipfile.ZipFile(_entry(key)) as entry:
        return [torch.from_numpy(read_member(entry, f"{name}.npy")) for name in names]
    return None


def making(key: str, wait: bool = True) -> contextlib.AbstractContextManager[bool]:
    """Of several jobs that need a costly entry one makes it. False if another is at it."""
    return locked(_entry(key).with_suffix(".lock"), wait)


def stored_fingerprint(key: str, stamp: str) -> str | None:
    with contextlib.suppress(Exception), zipfile.ZipFile(_entry(key)) as entry:
        summary = _summary(entry, stamp)
        return joint_fingerprint(summary["train"], summary["test"])
    return None


def stored_dataset(key: str, stamp: str) -> Dataset | None:
    with contextlib.suppress(Exception), zipfile.ZipFile(_entry(key)) as entry:
        summary = _summary(entry, stamp)
        train, test = (_split(entry, name, summary[name]) for name in ("train", "test"))
        classes, notes, tasks = (tuple(summary[name]) for name in ("classes", "notes", "tasks"))
        return Dataset(key, train, test, classes, notes, tasks)
    return None


def _summary(entry: zipfile.ZipFile, stamp: str) -> dict[str, Any]:
    summary = json.loads(read_member(entry, "summary.npy").item())
    if summary["version"] != _version(stamp):
        raise LookupError("the files have changed")
    return summary


def _split(entry: zipfile.ZipFile, name: str, fingerprint: str) -> Split:
    members = {column: f"{column}_{name}.npy" for column in _COLUMNS}
    columns = {
        column: torch.from_numpy(read_member(entry, member))
        for column, member in members.items()
        if member in entry.namelist()
    }
    return Split(fingerprint=fingerprint, **columns)


def _version(stamp: str) -> str:
    decoders = [found.version for found in metadata.distributions(name="pillow")]
    return f"{_REVISION} {decoders[:1]} {stamp}"


def _entry(key: str) -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(
        user_path(base), "oddl", "data", f"{hashlib.sha256(os.fsencode(key)).hexdigest()[:32]}.npz"
    )
