"""Downloading files from mirrors, so that only a whole and correct file gets its final name."""

import hashlib
import http.client
import os
import time
import urllib.request
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from oddl.base.errors import UserError
from oddl.base.files import atomic_file
from oddl.base.locks import locked

_TIMEOUT_SECONDS = 20.0
_SLOWEST_BYTES_PER_SECOND = 10_000  # a mirror that trickles has stalled too
_TRIES = 3
_MOST_BYTES = 250_000_000  # the largest archive has about 170 MB


@dataclass(frozen=True)
class Download:
    folder: str  # under the data folder
    mirrors: tuple[str, ...]
    md5_by_name: Mapping[str, str]


class _MirrorFailed(Exception):
    pass


class _CutShort(_MirrorFailed):
    """The mirror has the file, so it is worth asking again."""


def is_offline() -> bool:
    return os.environ.get("ODDL_OFFLINE", "").lower() not in ("", "0", "false", "no")


def fetch(download: Download, root: Path) -> None:
    """Get the files that are missing. Of several jobs one downloads, and the others wait."""
    folder = root / download.folder
    mirrors = list(download.mirrors)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, md5 in download.md5_by_name.items():
            with locked(folder / f".{name}.lock"):
                for left_by_killed_job in folder.glob(f".{name}.*.partial"):
                    left_by_killed_job.unlink()
                if not (folder / name).exists():
                    _fetch_from_any(mirrors, folder / name, md5)
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror or error}.") from error


def _fetch_from_any(mirrors: list[str], target: Path, md5: str) -> None:
    """Mirrors that fail move to the end of the list, so that the next file need not wait."""
    failures = []
    for mirror in list(mirrors):
        try:
            _fetch_with_retries(mirror + target.name, target, md5)
        except _MirrorFailed as failure:
            failures.append(f"{mirror}{target.name}: {failure}")
            mirrors.remove(mirror)
            mirrors.append(mirror)
        else:
            return
    raise UserError(f"Every mirror failed ({'; '.join(failures)}).")


def _fetch_with_retries(url: str, target: Path, md5: str) -> None:
    for tries_left in reversed(range(_TRIES)):
        try:
            with atomic_file(target) as file:
                return file.writelines(_checked_chunks(url, md5))
        except _CutShort:
            if not tries_left:
                raise


def _checked_chunks(url: str, md5: str) -> Iterator[bytes]:
    from tqdm import tqdm

    digest, received, start = hashlib.md5(usedforsecurity=False), 0, time.monotonic()
    try:
        with (
            urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response,
            tqdm(
                desc=url.rpartition("/")[2],
                total=response.length,
                unit="B",
                unit_scale=True,
                leave=False,
                disable=None,
            ) as progress,
        ):
            while chunk := response.read1(2**16):
                received += len(chunk)
                allowed_seconds = _TIMEOUT_SECONDS + received / _SLOWEST_BYTES_PER_SECOND
                if time.monotonic() - start > allowed_seconds:
                    raise _MirrorFailed("too slow")
                if received > _MOST_BYTES:
                    raise _MirrorFailed("far longer than the file")
                digest.update(chunk)
                progress.update(len(chunk))
                yield chunk
            if response.length:  # the bytes that were promised and did not come
                raise _CutShort(f"cut short after {received:,} bytes")
    except (ConnectionResetError, http.client.IncompleteRead) as error:
        raise _CutShort(f"cut short after {received:,} bytes") from error
    except (OSError, http.client.HTTPException) as error:
        raise _MirrorFailed(str(error) or type(error).__name__) from error
    if digest.hexdigest() != md5:
        raise _MirrorFailed(f"wrong checksum after {received:,} bytes")
