"""Writing files so that a crash or a full disk never costs a good one."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from oddl.base.errors import UserError


def user_path(typed: str | os.PathLike[str]) -> Path:
    """With `~` for the home folder. `Path.expanduser` raises for a name such as ~backup.npz."""
    return Path(os.path.expanduser(typed))  # noqa: PTH111


@contextlib.contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` only once the block has ended without an error."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def set_aside(path: Path) -> Path:
    return path.replace(path.with_name(f"{path.name}.corrupt"))


def write_atomically(path: Path, content: str | bytes) -> None:
    with atomic_file(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
