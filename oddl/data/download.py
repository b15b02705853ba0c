"""Downloading files from mirrors, so that only a whole and correct file gets its final name."""

import os
import shutil
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oddl.base.errors import UserError
from oddl.base.files import atomic_file
from oddl.base.locks import locked

_TIMEOUT_SECONDS = 20.0
_SLOWEST_BYTES_PER_SECOND = 10_000  # a mirror that trickles has stalled too
_RETRIES = 2
_MOST_BYTES = 250_000_000  # the largest archive has about 170 MB


@dataclass(frozen=True)
class Download:
    folder: str  # under the data folder
    mirrors: tuple[str, ...]
    md5_by_name: Mapping[str, str]


def is_offline() -> bool:
    return os.environ.get("ODDL_OFFLINE", "").lower() not in ("", "0", "false", "no")


def fetch(download: Download, root: Path) -> None:
    """Get the files that are missing. Of several jobs one downloads, and the others wait."""
    folder, mirrors = root / download.folder, list(download.mirrors)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, md5 in download.md5_by_name.items():
            with locked(folder / f".{name}.lock"):
                if not (folder / name).exists():
                    _fetch_from_any(mirrors, folder / name, md5)
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror or error}.") from error


def _fetch_from_any(mirrors: list[str], target: Path, md5: str) -> None:
    """Mirrors that fail move to the end of the list, so that the next file need not wait."""
    import pooch

    # In a folder of its own, so that what a killed download left goes with it.
    partial, failures = target.with_name(f".{target.name}.partial"), []
    for mirror in list(mirrors):
        source = pooch.Pooch(partial, mirror, {target.name: f"md5:{md5}"}, retry_if_failed=_RETRIES)
        try:
            fetched = Path(source.fetch(target.name, downloader=_download_within_limits))
            with fetched.open("rb") as content, atomic_file(target) as file:
                return shutil.copyfileobj(content, file)  # only its owner can read pooch's file
        except (OSError, ValueError) as error:
            cause = error if isinstance(error, OSError) else "wrong checksum"
            failures.append(f"{mirror}{target.name}: {cause}")
            mirrors.remove(mirror)
            mirrors.append(mirror)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    raise UserError(f"Every mirror failed ({'; '.join(failures)}).")


def _download_within_limits(url: str, path: str, source: object) -> None:
    """Pooch limits neither size nor duration, but tells a progress bar of every chunk."""
    import pooch
    from tqdm import tqdm

    started = time.monotonic()

    class Bar(tqdm):
        def __bool__(self) -> bool:  # or pooch ignores it where the size is unknown
            return True

        def update(self, n: Any = 1) -> None:
            size = Path(path).stat().st_size
            if time.monotonic() - started > _TIMEOUT_SECONDS + size / _SLOWEST_BYTES_PER_SECOND:
                raise OSError("too slow")
            if size > _MOST_BYTES:
                raise OSError("far longer than the file")
            super().update(n)

    with Bar(unit="B", unit_scale=True, leave=False, disable=None) as bar:
        pooch.HTTPDownloader(progressbar=bar, timeout=_TIMEOUT_SECONDS)(url, path, source)
