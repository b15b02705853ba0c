"""Finding and loading a data set by its name, its path or the function that makes it."""

import dataclasses
import functools
import os
from pathlib import Path

from oddl.base.code import is_own
from oddl.base.errors import DataUnavailable, UserError
from oddl.base.files import user_path
from oddl.data import cache, functions, published
from oddl.data.builtin import BUILT_IN
from oddl.data.dataset import Copy, Dataset
from oddl.data.disk import is_there, stamp
from oddl.data.download import fetch, is_offline
from oddl.data.files import copy_at
from oddl.data.images import at_size
from oddl.data.published import is_torchvision

DATASETS = tuple(BUILT_IN)


def load_dataset(source: str | os.PathLike[str], image_size: int | None = None) -> Dataset:
    """Load a built-in data set, downloading it if need be, or any of those in docs/data.md."""
    source, errors = os.fspath(source), []
    if is_own(source) and is_present(source):
        return functions.read_function(source, image_size)
    for copy in _find(source) or _download(source):
        try:
            if (current := _stamp(source, copy)) is None:
                return _read(source, copy, image_size)
            return _read_cached(source, copy, current, image_size)
        except UserError as error:  # a damaged copy does not hide a good one beside it
            errors.append(error)
    raise errors[0]


def dataset_fingerprint(source: str) -> str | None:
    """`load_dataset(source).fingerprint`, at less cost. None if it depends on absent files."""
    if known := _known_fingerprint(source):
        return known
    copies = _find(source)
    for copy in copies[:1]:
        current = _stamp(source, copy)
        if current and (stored := cache.stored_fingerprint(_key(source, copy), current)):
            return stored
    return load_dataset(source).fingerprint if copies else None


def is_present(source: str) -> bool:
    """Whether the files are on disk. No code of the user's is run."""
    return bool(_find(source))


def is_at_hand(source: str) -> bool:
    """Whether a source that only a record names may be loaded: with no download and no new code."""
    return functions.was_run(source) if is_own(source) else is_present(source)


def location(source: str) -> Path | None:
    """The file or folder that `load_dataset` tries first."""
    return next((copy.path for copy in _find(source)), None)


def may_hold_photos(source: str) -> bool:
    """Then `image_size` applies while loading, as they may not fit at full size."""
    if is_torchvision(source):
        return published.has_photos(source)
    return source not in BUILT_IN and any(copy.resizes for copy in _find(source))


def can_download(source: str) -> bool:
    return source in BUILT_IN and BUILT_IN[source].download is not None and not is_offline()


def how_to_get(source: str, portable: bool = False) -> str:
    """Which file to put where. A `portable` answer names no folder of this machine."""
    if source in BUILT_IN:
        return BUILT_IN[source].advice.format(root="$ODDL_DATA" if portable else _data_folder())
    if is_torchvision(source):
        root = "$ODDL_DATA" if portable else _data_folder()
        return f"Put it in {root}, as torchvision expects to find it with that root."
    place = source if portable else _absolute(source)
    if is_own(source):
        return f"Put the file of that function at {str(place).rpartition('.py')[0]}.py."
    return (
        f"Put your data (an .npz file, an image folder or a list of images) at {place}, "
        f"or choose from: {', '.join(DATASETS)}."
    )


def _absolute(path: str) -> Path:
    return Path(os.path.abspath(user_path(path)))  # noqa: PTH100


def _data_folder() -> Path:
    return _absolute(os.environ.get("ODDL_DATA") or "data")


def _is_a_name(source: str) -> bool:
    return source in BUILT_IN or is_torchvision(source)


def _known_fingerprint(source: str) -> str | None:
    return BUILT_IN[source].fingerprint if source in BUILT_IN else None


def _find(source: str) -> list[Copy]:
    if source in BUILT_IN:
        return list(BUILT_IN[source].find(_data_folder()))
    if is_torchvision(source):
        return published.find(source, _data_folder())
    path = functions.file_of(source) if is_own(source) else _absolute(source)
    if not source or not is_there(path):
        return []
    return [Copy(path, functions.read_function) if is_own(source) else copy_at(path)]


def _download(source: str) -> list[Copy]:
    reason = ""
    download = BUILT_IN[source].download if source in BUILT_IN else None
    if download or is_torchvision(source):
        if is_offline():
            reason = " ODDL_OFFLINE forbids a download."
        else:
            try:
                if download:
                    fetch(download, _data_folder())
                else:
                    published.download(source, _data_folder())
            except UserError as error:
                reason = f" {error}"
    if copies := _find(source):
        return copies
    raise DataUnavailable(f"The data set {source} was not found.{reason} {how_to_get(source)}")


def _stamp(source: str, copy: Copy) -> str | None:
    """Checked data never goes stale: there is only one content that its name can mean."""
    if is_own(source):
        return None
    more = copy.more_files(copy.path) if copy.more_files else ()
    return _known_fingerprint(source) or stamp(copy.path, *more)


def _key(source: str, copy: Copy, side: int | None = None) -> str:
    return f"{source if _is_a_name(source) else ''} {copy.read.__name__} {side} {copy.path}"


@functools.lru_cache(maxsize=2)
def _read_cached(source: str, copy: Copy, current: str, side: int | None) -> Dataset:
    key = _key(source, copy, side)
    if copy.is_slow and (stored := cache.stored_dataset(key, current)):
        return dataclasses.replace(stored, name=_name(source, copy))
    dataset = _read(source, copy, side)
    is_worth_storing = copy.is_slow or not (
        _known_fingerprint(source) or cache.stored_fingerprint(key, current)
    )
    if is_worth_storing:
        cache.store(key, current, dataset, with_images=copy.is_slow)
    return dataset


def _read(source: str, copy: Copy, side: int | None) -> Dataset:
    dataset = copy.read(copy.path, side) if copy.resizes else copy.read(copy.path)
    dataset = _checked(source, copy, dataclasses.replace(dataset, name=_name(source, copy)))
    return at_size(copy.path, dataset, side)


def _checked(source: str, copy: Copy, dataset: Dataset) -> Dataset:
    known = _known_fingerprint(source)
    if known is None:
        return dataset
    if dataset.fingerprint != known:
        raise UserError(
            f"{copy.path} is not {source}: the fingerprint of its {len(dataset.train):,} training "
            f"and {len(dataset.test):,} test images differs, so it is damaged, altered or lossily "
            f"compressed. Move it away. {how_to_get(source)}"
        )
    # A run's record must not depend on the layout that its data came in.
    return dataclasses.replace(dataset, classes=BUILT_IN[source].class_names, notes=())


def _name(source: str, copy: Copy) -> str:
    if _is_a_name(source):
        return source
    return copy.path.name if copy.path.is_dir() else copy.path.stem
