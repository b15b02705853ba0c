"""Looking at files: what a folder holds, whether it has changed, and why a file is unreadable."""

import contextlib
import hashlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

from oddl.base.errors import UserError
from oddl.data.limits import check_size

_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx", "__pycache__", "@eadir", "icon\r"}
_COARSEST_CLOCK_SECONDS = 2


@contextlib.contextmanager
def reading(path: Path | str) -> Iterator[None]:
    """Turn any failure of a parser into an error that names the file."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # zipfile, pickle and Pillow raise nearly anything on damaged input
        cause = getattr(error, "strerror", None)
        if not cause:
            detail = str(error)[:200].rstrip(".") or type(error).__name__
            cause = f"it is damaged, cut short or of another format ({detail})"
        raise UserError(f"Cannot read {path}: {cause}.") from error


def subfolders(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in _scan(folder) if _is_folder(entry)]


def files_in(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in _scan(folder) if not _is_folder(entry)]


def files_under(folder: Path, _above: tuple[str, ...] = ()) -> Iterator[Path]:
    """The files at any depth, by name. Links are followed, unless they lead in a circle."""
    real = os.path.realpath(folder)
    if real in _above:
        return
    for entry in _scan(folder):
        if _is_folder(entry):
            yield from files_under(folder / entry.name, (*_above, real))
        else:
            yield folder / entry.name


def is_there(path: Path) -> bool:
    """Unlike `Path.exists`, this never raises for a forbidden folder or an impossible name."""
    return os.path.exists(path)  # noqa: PTH110


def stamp(*paths: Path) -> str | None:
    """A text that changes when one of the files, or any file in one of the folders, does.

    None if a file is so new that another write could leave it with the same times.
    """
    digest, now, settled = hashlib.sha256(), time.time(), True
    files = (file for path in paths for file in (files_under(path) if path.is_dir() else [path]))
    for count, file in enumerate(files):
        if count % 1000 == 0:
            check_size(paths[0], images=count)
        with reading(file):
            status = file.stat()
        settled &= abs(now - status.st_mtime) > _COARSEST_CLOCK_SECONDS
        digest.update(ascii((str(file), status.st_size, status.st_mtime, status.st_ctime)).encode())
    return digest.hexdigest() if settled else None


def _scan(folder: Path) -> list[os.DirEntry[str]]:
    """What a folder holds, by name, without hidden files and operating systems' clutter."""
    with reading(folder), os.scandir(folder) as found:
        visible = [e for e in found if e.name[0] != "." and e.name.lower() not in _CLUTTER]
    return sorted(visible, key=lambda entry: entry.name)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link to itself: whoever opens it as a file reports it
        return False
