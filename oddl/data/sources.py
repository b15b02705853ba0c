"""Finding and loading a data set by its built-in name or its path."""

import dataclasses
import functools
import os
from pathlib import Path

from oddl.base.errors import DataUnavailable, UserError
from oddl.base.files import user_path
from oddl.data import cache
from oddl.data.builtin import BUILT_IN, Copy
from oddl.data.dataset import Dataset, Labelled, canonical_split
from oddl.data.disk import is_there, stamp
from oddl.data.download import fetch, is_offline
from oddl.data.folders import read_folder
from oddl.data.limits import check_size
from oddl.data.npz import read_npz

DATASETS = tuple(BUILT_IN)


def load_dataset(source: str | os.PathLike[str], image_size: int | None = None) -> Dataset:
    """Load a built-in data set, downloading it if need be, or a user's .npz or image folder."""
    source, errors = os.fspath(source), []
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
        current = stamp(copy.path)
        if current and (stored := cache.stored_fingerprint(_key(source, copy), current)):
            return stored
    return load_dataset(source).fingerprint if copies else None


def is_present(source: str) -> bool:
    """Whether the files are on disk. They are not opened."""
    return bool(_find(source))


def location(source: str) -> Path | None:
    """The file or folder that `load_dataset` tries first."""
    return next((copy.path for copy in _find(source)), None)


def is_own_folder(source: str) -> bool:
    return source not in BUILT_IN and is_there(_absolute(source)) and _absolute(source).is_dir()


def can_download(source: str) -> bool:
    return source in BUILT_IN and BUILT_IN[source].download is not None and not is_offline()


def how_to_get(source: str, portable: bool = False) -> str:
    """Which file to put where. A `portable` answer names no folder of this machine."""
    if source in BUILT_IN:
        return BUILT_IN[source].advice.format(root="$ODDL_DATA" if portable else _data_folder())
    return (
        f"Put an .npz file or an image folder at {source if portable else _absolute(source)}, "
        f"or choose from: {', '.join(DATASETS)}."
    )


def _absolute(path: str) -> Path:
    return Path(os.path.abspath(user_path(path)))  # noqa: PTH100


def _data_folder() -> Path:
    return _absolute(os.environ.get("ODDL_DATA") or "data")


def _known_fingerprint(source: str) -> str | None:
    return BUILT_IN[source].fingerprint if source in BUILT_IN else None


def _find(source: str) -> list[Copy]:
    if source in BUILT_IN:
        return list(BUILT_IN[source].find(_data_folder()))
    path = _absolute(source)
    if not source or not is_there(path):
        return []
    return [Copy(path, read_folder, is_slow=True) if path.is_dir() else Copy(path, read_npz)]


def _download(source: str) -> list[Copy]:
    reason = ""
    if source in BUILT_IN and (download := BUILT_IN[source].download):
        if is_offline():
            reason = " ODDL_OFFLINE forbids a download."
        else:
            try:
                fetch(download, _data_folder())
            except UserError as error:
                reason = f" {error}"
    if copies := _find(source):
        return copies
    raise DataUnavailable(f"The data set {source} was not found.{reason} {how_to_get(source)}")


def _stamp(source: str, copy: Copy) -> str | None:
    """Checked data never goes stale: there is only one content that its name can mean."""
    return _known_fingerprint(source) or stamp(copy.path)


def _key(source: str, copy: Copy, side: int | None = None) -> str:
    return f"{source if source in BUILT_IN else ''} {copy.read.__name__} {side} {copy.path}"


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
    # Photos are resized as they are decoded, since all of them would not fit at full size.
    dataset = read_folder(copy.path, side) if is_own_folder(source) else copy.read(copy.path)
    dataset = _checked(source, copy, dataclasses.replace(dataset, name=_name(source, copy)))
    if not side or dataset.train.x.shape[2:] == (side, side):
        return dataset
    if dataset.train.x.is_floating_point():
        raise UserError(f"{source} holds features, so image_size means nothing for it.")
    from oddl.data.images import resized  # needs Pillow

    splits = dataset.train, dataset.test
    check_size(copy.path, size=sum(map(len, splits)) * dataset.train.x.shape[1] * side**2)
    train, test = (
        canonical_split(Labelled(resized(s.x.numpy(), side), s.y.numpy())) for s in splits
    )
    notes = (*dataset.notes, f"images resized to {side}×{side}")
    return dataclasses.replace(dataset, train=train, test=test, notes=notes)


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
    if source in BUILT_IN:
        return source
    return copy.path.name if copy.path.is_dir() else copy.path.stem
