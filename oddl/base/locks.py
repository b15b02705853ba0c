"""File locks, which only save work: every file is written atomically in any case."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from oddl.base.errors import warn

_warned_of: set[Path] = set()


@contextlib.contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[bool]:
    """False if another process holds the lock, and this one does not `wait`."""
    lock, is_ours = FileLock(path, timeout=-1 if wait else 0), True
    try:
        lock.acquire()
    except Timeout:
        is_ours = False
    except (OSError, NotImplementedError) as error:  # NFS without its lock service, say
        if path.parent not in _warned_of:
            warn(f"Cannot lock {path} ({error}). Going on; two calls at once may do the same work.")
        _warned_of.add(path.parent)
    try:
        yield is_ours
    finally:
        lock.release()
